//go:build unix

package dashboards

import (
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
	"devctl/internal/testenv/terminal"
)

const detach = "\x1d" // Ctrl-]

// prompter answers each line, and has a few commands.
const prompter = `
[services.repl]
tty = true
health.log = "^ready$"
command = ["sh", "-c", '''
[ -t 0 ] && [ -t 1 ] && echo ready > /dev/tty
printf '\033[6n'
while printf 'ask> '; read -r line; do
  case $line in
    size) stty size ;;
    full) printf '\033[?1049h\033[?25lfull screen\n' ;;
    bye) fixture lines 500 60; echo last words; exit ;;
    *) echo "got $line" ;;
  esac
done''']
`

func TestAttachTypesAndDetaches(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, prompter)
	p.OK("up")
	pid := p.Status().Service("repl").PID
	first := terminal.Start(t, p.Command("attach", "repl"))
	first.Shows(`^ask>`) // which was printed before
	first.Press("héllo" + terminal.Enter + "size" + terminal.Enter)
	first.Shows(`got héllo *$`, `24 80`) // with no answer to the old question about the cursor
	first.Resize(100, 30)
	testenv.Eventually(t, "the service sees the new size", func() bool {
		first.Press("size" + terminal.Enter)
		return strings.Contains(first.Screen(), "30 100")
	})

	p.Kill(p.Status().Supervisor.PID)
	second := terminal.Start(t, p.Command("attach", "repl"))
	second.Shows(`attached to repl|ask>`)
	second.Press("both" + terminal.Enter)
	first.Shows(`got both`)
	second.Shows(`got both`)
	second.Press("\x1b[93;5u") // Ctrl-], with kitty's keys
	second.Exits(0)

	first.Press("full" + terminal.Enter)
	first.Shows(`full screen`)
	first.Press(detach)
	first.Exits(0)
	first.Shows(`detached; repl is still running`)
	if now := p.Status().Service("repl"); now.PID != pid || now.State != "running" {
		t.Errorf("after detaching from pid %d: %+v", pid, now)
	}
	if log := p.OK("logs", "--grep", "got héllo$"); log == "" {
		t.Errorf("the answer is not in the log:\n%s", p.OK("logs"))
	}
}

func TestAttachEndsWithTheService(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]struct{ keys, last string }{
		"exit":      {"bye" + terminal.Enter, `last words`},
		"interrupt": {terminal.CtrlC, `ask>`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := testenv.NewProject(t, prompter)
			p.OK("up")
			tty := terminal.Start(t, p.Command("attach", "repl"))
			tty.Shows(`^ask>`)
			tty.Press(ending.keys)
			tty.Exits(0)
			tty.Shows(ending.last, `repl has ended`)
		})
	}
}

func TestAScriptOnATerminalHasATermAndHearsCtrlC(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[services.loop]
tty = true
command = 'echo "on $TERM"; while read -r line; do echo "got $line"; done'
`)
	p.Env = slices.DeleteFunc(p.Env, func(pair string) bool { return strings.HasPrefix(pair, "TERM=") })
	p.OK("up")
	tty := terminal.Start(t, p.Command("attach", "loop"))
	tty.Shows(`on xterm-256color`)
	tty.Press("hi" + terminal.Enter)
	tty.Shows(`got hi`)
	tty.Press(terminal.CtrlC)
	tty.Exits(0)
}

func TestAttachSaysWhyItCannot(t *testing.T) {
	t.Parallel()
	const plain = "[services.plain]\ncommand = 'fixture idle'\n"
	p := testenv.NewProject(t, prompter+plain)
	refused := func(service string, code int, why string) {
		t.Helper()
		if result := p.Run("attach", service); result.Code != code || !strings.Contains(result.Stderr, why) {
			t.Errorf("want status %d and %q: %v", code, why, result)
		}
	}
	refused("repl", 1, "repl is not running")
	p.OK("up")
	refused("repl", 2, "attach needs a terminal")
	refused("rpel", 2, `did you mean "repl"`)
	refused("plain", 2, "set tty = true")
	p.Write("devctl.toml", prompter+plain+"tty = true")
	refused("plain", 1, "was started without tty = true")
}
