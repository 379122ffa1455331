//go:build unix

package engines

import "devctl/internal/testenv/terminal"

func taskTerminal(r *rig) {
	r.config(`
[tasks.ask]
interactive = true
command = ["sh", "-c", "echo first?; read a; echo got $a at $(stty size)"]
container = { image = "box", network = "none" }

[tasks.then]
interactive = true
dependencies = ["ask"]
command = "echo second?; read a; echo host got $a"

[tasks.graceful]
command = "fixture idle -name it"
container = { image = "box", network = "none" }
`)
	tty := terminal.Start(r, r.Command("run", "then"))
	tty.Shows(`first\?`)
	tty.Press("one" + terminal.Enter)
	tty.Shows("got one at 24 80", `second\?`)
	tty.Press("two" + terminal.Enter)
	tty.Shows("host got two")
	tty.Exits(0)

	// It exits with 0, which is no success.
	tty = terminal.Start(r, r.Command("run", "graceful"))
	tty.Shows("start it")
	tty.Press(terminal.CtrlC)
	tty.Shows("int it")
	tty.Exits(130)
}
