package tasks

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// A watcher is a `run --watch` in progress.
type watcher struct {
	t    *testing.T
	cmd  *exec.Cmd
	log  string
	seen int // bytes of the log
}

func startWatching(t *testing.T, p *testenv.Project, args ...string) *watcher {
	w := &watcher{t: t, cmd: p.Command(append([]string{"run", "--watch"}, args...)...), log: filepath.Join(t.TempDir(), "log")}
	file, err := os.Create(w.log)
	testenv.Must(t, err)
	defer file.Close()
	w.cmd.Stdout, w.cmd.Stderr = file, file
	testenv.Must(t, w.cmd.Start())
	t.Cleanup(func() { _, _ = w.cmd.Process.Kill(), w.cmd.Wait() })
	return w
}

// round waits for the next round to end, which must have said all of want.
func (w *watcher) round(want ...string) (said string) {
	w.t.Helper()
	if !testenv.Await(func() (ended bool) {
		text, _ := os.ReadFile(w.log)
		said, _, ended = strings.Cut(string(text[w.seen:]), "\nwatching ")
		return ended
	}) {
		w.t.Fatalf("the round never ended:\n%s", said)
	}
	w.seen += len(said) + 1
	for _, text := range want {
		if !strings.Contains(said, text) {
			w.t.Fatalf("want %q in this round:\n%s", text, said)
		}
	}
	return said
}

func TestRunWatch(t *testing.T) {
	t.Parallel()
	const config = `
[tasks.build]
sources = ["code"]
outputs = ["built"]
command = "cp code built; cat built >> builds; fixture await go; grep -qv broken built"

[services.db]
command = "fixture idle"
health.log = "start"

[services.api]
dependencies = ["build", "db"]
command = 'VERSION=$(cat built) fixture serve'
ports = { http = @P0@ }

[tasks.test]
dependencies = ["api"]
sources = ["tests"]
command = 'echo "tested $(fixture get ${services.api.url}/env/VERSION)"'
`
	p := testenv.NewProject(t, config)
	p.Write("go", "")
	p.Write("code", "one\n")
	p.Write("tests/a", "")
	w := startWatching(t, p, "test", "--force")
	w.round("tested one")
	db, api := p.Status().Service("db").PID, p.Status().Service("api").PID

	p.Write("tests/a", "edited")
	w.round("tests/a changed", "build: up to date", "api: already up", "tested one")

	p.Write("code", "broken\n")
	if w.round("build failed"); p.Status().Service("api").PID != api {
		t.Fatal("a failed build disturbed api")
	}
	p.Write("code", "two\n")
	w.round("code changed", "restarted", "tested two")

	// Saves during a round cause one more, and the round after that is the next save's.
	remove(t, p, "go")
	p.Write("code", "three\n")
	testenv.Eventually(t, "the build has begun", func() bool { return strings.HasSuffix(p.Read("builds"), "three\n") })
	p.Write("code", "four\n")
	p.Write("code", "five\n")
	p.Write("go", "")
	w.round("tested three")
	w.round("tested five")
	p.Write("tests/b", "")
	w.round("tests/b changed", "tested five")

	// It follows the config, and outlasts a broken one.
	p.Write("devctl.toml", config+"oops")
	w.round("devctl.toml:")
	p.Write("devctl.toml", strings.Replace(config, "tested", "checked", 1))
	w.round("checked five")

	if now := p.Status().Service("db").PID; now != db || db == 0 {
		t.Fatalf("db went from pid %d to %d between rounds", db, now)
	}
	if runtime.GOOS == "windows" {
		return
	}
	testenv.Must(t, w.cmd.Process.Signal(os.Interrupt))
	if _ = w.cmd.Wait(); w.cmd.ProcessState.ExitCode() != 130 || p.Status().Service("db").State != "stopped" {
		t.Fatalf("after Ctrl-C: %v, and %+v", w.cmd.ProcessState, p.Status())
	}
}

func TestAFormattersOutputsAreStillWatched(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks]
format = { sources = ["src/*.{c,h}"], outputs = ["src/*.{c,h}"], command = "true" }
lint = { sources = ["src"], command = "true" }
`)
	p.Write("src/a.c", "one")
	w := startWatching(t, p, "lint")
	w.round()
	p.Write("src/a.c", "two")
	w.round("src/a.c changed", "lint: running")
}

func TestWatchedPatternsTakeTheirValues(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks.unrelated]
params = { into = "dist" }
outputs = ["$into/**"]
command = "true"

[tasks.strip]
params = { header = "none" }
each = "pages/**/*.in"
sources = ["$header"]
outputs = ["${each.dir}/${each.stem}"]
command = 'cat "$header" ${each.path} > ${each.dir}/${each.stem}'
`)
	p.Write("top", "top ")
	p.Write("pages/a.in", "a")
	w := startWatching(t, p, "strip", "header=top")
	w.round()
	p.Write("pages/new/b.in", "b")
	w.round("pages/new/b.in changed", "up to date for 1 of 2")
	p.Write("top", "TOP ")
	if w.round("\ntop changed"); p.Read("pages/a")+p.Read("pages/new/b") != "TOP aTOP b" {
		t.Fatalf("the pages are %q and %q", p.Read("pages/a"), p.Read("pages/new/b"))
	}
}

func TestWatchSeesABranchSwitch(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `tasks.show = "cat src/*/name"`)
	p.Git("init")
	for _, branch := range []string{"first", "second"} {
		p.Git("switch", "-c", branch)
		remove(t, p, "src")
		p.Write("src/"+branch+"/name", "on "+branch+"\n")
		p.Git("add", ".")
		p.Git("commit", "-m", branch)
	}
	w := startWatching(t, p, "show")
	w.round("on second")
	until := func(text string) {
		for !strings.Contains(w.round(), text) { // a slow switch may take two rounds
		}
	}
	p.Git("switch", "first")
	until("on first")
	p.Write("src/first/name", "edited\n")
	until("edited")
}

// limited is devctl in a user namespace of its own, with only so many inotify watches.
func limited(t *testing.T, p *testenv.Project, watches int, args ...string) *exec.Cmd {
	unshare, limit := testenv.Program(t, "unshare"), fmt.Sprintf("echo %d > /proc/sys/user/max_inotify_watches", watches)
	if output, err := exec.Command(unshare, "-Uc", "--keep-caps", "sh", "-c", limit).CombinedOutput(); err != nil {
		t.Skipf("this system gives no user namespace with limits of its own: %s", output)
	}
	cmd := p.Command(args...)
	cmd.Path, cmd.Args = unshare, append([]string{unshare, "-Uc", "--keep-caps", "sh", "-c", limit + ` && exec "$@"`, "sh"}, cmd.Args...)
	return cmd
}

func TestInotifyWatchesAreSparedAndTheirLimitIsNamed(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("inotify is Linux's")
	}
	t.Parallel()
	p := testenv.NewProject(t, `
[tasks.build]
outputs = ["dist"]
command = "true"

[services.frugal]
command = "fixture idle"
watch = { enabled = true, ignore = ["vendor"] }

[services.greedy]
command = "fixture idle"
watch.enabled = true
`)
	for i := range 40 {
		for _, folder := range []string{"dist", ".git", "node_modules", "vendor"} {
			p.Write(fmt.Sprintf("%s/%d/file", folder, i), "")
		}
	}
	if output, err := limited(t, p, 20, "up", "frugal").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	p.Write("code", "")
	testenv.Eventually(t, "the save is seen", func() bool { return strings.Contains(p.OK("logs", "frugal"), "code changed") })

	const advice = "inotify watches are used up"
	p.OK("up", "greedy")
	testenv.Eventually(t, "status names the limit", func() bool { return strings.Contains(p.OK("status"), advice) })
	if output, err := limited(t, p, 20, "run", "--watch", "build").CombinedOutput(); err == nil || !strings.Contains(string(output), advice) {
		t.Fatalf("run --watch: %v\n%s", err, output)
	}
}
