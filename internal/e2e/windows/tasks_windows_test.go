package windows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

const build = `
[tasks.build]
sources = ["src/**/*.txt", "!src/skip/**"]
outputs = ["out dir/**"]
cache = true
command = 'echo ran >> "$JOURNAL"; mkdir -p "out dir/deep"; cat src/*/a.txt > "out dir/deep/all"'
`

func TestFreshnessAndCache(t *testing.T) {
	p := newProject(t, build)
	builds := func(runs int, output string, flags ...string) {
		t.Helper()
		p.OK(append([]string{"run", "build"}, flags...)...)
		if got := strings.Count(p.Read("journal"), "ran"); got != runs || p.Read("out dir/deep/all") != output {
			t.Fatalf("it ran %d times and made %q, want %d and %q", got, p.Read("out dir/deep/all"), runs, output)
		}
	}
	p.Write("src/x y/a.txt", "one")
	builds(1, "one")
	p.Write("src/skip/b.txt", "ignored")
	builds(1, "one")

	// Windows spells one folder in many ways, and all are one checkout.
	for _, dir := range []string{strings.ToUpper(p.Dir), strings.ToLower(p.Dir), filepath.ToSlash(p.Dir) + "/src/"} {
		if p.Status("-C", dir).Instance.ID != p.Status().Instance.ID {
			t.Errorf("%s is another stack", dir)
		}
	}
	builds(1, "one", "-C", strings.ToLower(p.Dir))

	p.Write("src/x y/a.txt", "two")
	p.holds(p.OK("why", "build"), "src/x y/a.txt")
	builds(2, "two")
	p.Write("src/x y/a.txt", "one")
	builds(2, "one")
	testenv.Must(t, os.RemoveAll(filepath.Join(p.Dir, "out dir")))
	builds(2, "one")
}

func TestEachNamesFilesWithSlashes(t *testing.T) {
	p := newProject(t, `
[tasks.show]
each = "src/**/*.c"
command = 'fixture args "$DEVCTL_FILE" ${each.dir} ${each.stem}'
`)
	p.Write("src/a b/main.c", "")
	p.holds(p.OK("run", "show"), `"src/a b/main.c"\n.*"src/a b"\n.*"main"\n`)
}

func TestWatchRebuildsAndRestarts(t *testing.T) {
	p := newProject(t, build+`
[services.api]
dependencies = ["build"]
command = 'export BUILT=$(cat "out dir/deep/all"); fixture serve'
ports = { http = @P0@ }
watch = { enabled = true, debounce_ms = 10 }
`)
	serves := func(text string) {
		t.Helper()
		testenv.Eventually(t, "it serves "+text, func() bool { return testenv.Get(p.Port, "/env/BUILT") == text })
	}
	p.Write("src/x y/a.txt", "one")
	p.OK("up")
	serves("one")
	p.Write("src/x y/a.txt", "two")
	serves("two")
	p.Write("src/z new/a.txt", "three")
	serves("twothree")
}

func TestStopEndsARebuildsTree(t *testing.T) {
	p := newProject(t, `
[tasks.build]
sources = ["source"]
command = 'if grep -q hang source; then fixture idle -name build -pid build.pid; fi'
cleanup = "echo cleanup >> journal"

[services.api]
dependencies = ["build"]
command = "fixture serve"
env.JOURNAL = ""
ports = { http = @P0@ }
watch = { enabled = true, debounce_ms = 10 }
`)
	p.Write("source", "fine")
	p.OK("up")
	p.Write("source", "hang")
	build := p.fixture("build.pid")
	p.OK("down")
	p.gone(build)
	p.holds(p.Read("journal"), "int build\n.*cleanup\n")
}
