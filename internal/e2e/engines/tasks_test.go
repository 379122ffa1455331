package engines

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"devctl/internal/testenv"
)

func containerTask(r *rig) {
	r.engine.Import(r, "tool", r.engine.Root(), "ENV PATH=/bin:/app", `CMD ["echo", "its own"]`)
	r.Write("in.txt", "one")
	r.config(`
[tasks.args]
params.who = "world"
command = 'fixture args $who "$@"'
container = { image = "box", network = "none" }

[tasks.fail]
command = ["sh", "-c", "cat; echo err >&2; exit 9"]
cleanup = "touch /src/cleaned"
container = { image = "box", volumes = [".:/src"] }

[tasks.copy]
sources = ["in.txt"]
outputs = ["out.txt"]
cache = true
command = "cp in.txt out.txt"
container = { image = "tool", volumes = [".:/src"], workdir = "/src", network = "none" }

[tasks.bare]
container = { image = "tool", network = "none" }

[tasks.stepped]
steps = [{ command = "echo step" }]
cleanup = "echo cleanup"
container = { image = "tool", network = "none" }

[tasks.every]
each = "in.*"
command = "echo $DEVCTL_FILE ${each.stem}"
container = { image = "tool", network = "none" }

[tasks.halted]
steps = [{ command = "false" }]
command = "echo command"
cleanup = "hostname"
container = { image = "tool", network = "none" }

[tasks.slow]
timeout_seconds = 1
command = "sleep 1000"
container = { image = "box", network = "none" }
`)
	same(r.T, r.OK("run", "-q", "args", "who=you", "--", "a b", "$c"), "\"you\"\n\"a b\"\n\"$c\"\n")
	same(r.T, r.OK("run", "-q", "bare"), "its own\n")
	same(r.T, r.OK("run", "-q", "stepped"), "step\ncleanup\n")
	r.ok("run every", "in.txt in\n")
	halted := r.Project.Run("run", "-q", "halted")
	same(r.T, halted.Code, 1)
	same(r.T, halted.Stdout, "halted#cleanup | halted\n")
	fail := r.Command("run", "-q", "fail")
	fail.Stdin = strings.NewReader("\x00\xffpiped")
	output, _ := fail.Output()
	same(r.T, string(output), "\x00\xffpiped")
	same(r.T, fail.ProcessState.ExitCode(), 9)
	_, err := os.Stat(filepath.Join(r.Dir, "cleaned"))
	testenv.Must(r.T, err)
	r.says(1, "run slow", "timed out")
	same(r.T, inventory(r.T, r.engine), "")

	r.ok("run copy")
	r.ok("run copy", "up to date")
	testenv.Must(r.T, os.Remove(filepath.Join(r.Dir, "out.txt")))
	r.ok("run copy", "restored from the cache")
	same(r.T, r.Read("out.txt"), "one")
	r.engine.Import(r, "tool", r.engine.Root(), "ENV PATH=/bin:/app")
	r.ok("why copy", "its image")
	if runtime.GOOS == "linux" {
		r.says(1, "run --audit copy", "the audit of copy is incomplete: it runs in a container")
	}
}

// endedTask ends a task in each way, beside another run that comes and goes.
func endedTask(r *rig) {
	r.Write("journal", "")
	r.config(`
[services.api]
command = "fixture serve"
ports.http = @P0@

[tasks.wait]
params.name = "task"
locks = ["journal"]
env.JOURNAL = "/src/journal"
command = "fixture idle -name $name -stubborn"
container = { image = "box", volumes = [".:/src"] }

[tasks.next]
locks = ["journal"]
command = "true"

[tasks.other]
dependencies = ["api"]
command = "fixture get ${services.api.url}"
container.image = "box"
`)
	process, wait := r.Start("run", "wait")
	r.AwaitFile("journal", "start task")
	r.ok("run other", "api of default")
	same(r.T, strings.Count(r.cli("ps --format {{.Names}}"), "devctl-shop"), 1)
	testenv.Must(r.T, process.Signal(os.Interrupt))
	r.AwaitFile("journal", "int task")
	testenv.Must(r.T, process.Signal(os.Interrupt))
	same(r.T, wait().Code, 130)
	same(r.T, r.Read("journal"), "start task\nint task\n")
	same(r.T, inventory(r.T, r.engine), "")

	kill := func(name string) {
		process, wait := r.Start("run", "wait", "name="+name, "--instance", "b")
		r.AwaitFile("journal", "start "+name)
		testenv.Must(r.T, process.Kill())
		wait()
	}
	kill("holder")
	r.ok("run next") // which has its lock, in another stack
	testenv.Lacks(r.T, inventory(r.T, r.engine), ".task-")
	kill("last")
	r.ok("down --instance b")
	same(r.T, inventory(r.T, r.engine), "")
}
