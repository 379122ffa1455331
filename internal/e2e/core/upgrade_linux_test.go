package core

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// lastRelease is the commit whose running stacks this one must take over.
const lastRelease = "460c12a"

// buildLastRelease builds it from the repository's history.
func buildLastRelease(t *testing.T) (program string) {
	dir := t.TempDir()
	archive := filepath.Join(dir, "source.tar")
	if exec.Command(testenv.Program(t, "git"), "-C", testenv.Root(), "archive", "-o", archive, lastRelease).Run() != nil {
		testenv.Missing(t, "the repository's history")
	}
	for _, args := range [][]string{{testenv.Program(t, "tar"), "xf", archive}, {"go", "build", "-trimpath", "-buildvcs=false", "-o", "old/devctl", "."}} {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", args, err, output)
		}
	}
	return filepath.Join(dir, "old", "devctl")
}

const upgraded = `
env.JOURNAL = "journal"
[services.db]
command = "fixture serve"
ports = { http = @P0@ }
shutdown.signal = "INT"
hooks.pre_stop = "echo pre_stop db $MODE >> journal"
[services.api]
command = "fixture serve"
ports = { http = @P1@ }
dependencies = ["db", "seed"]
[services.mail]
command = "fixture idle"
[tasks.seed]
command = 'echo row >> "$DEVCTL_DATA_DIR/rows"'
once = true
[tasks.rows]
command = 'cat "$DEVCTL_DATA_DIR/rows"'
dependencies = ["db"]
[profiles.backend]
env = { MODE = "back" }
`

func TestAStackThatTheLastReleaseLeftRunning(t *testing.T) {
	t.Parallel()
	old := buildLastRelease(t)
	runOld := func(p *testenv.Project, args ...string) (string, error) {
		cmd := exec.Command(old, args...)
		cmd.Dir, cmd.Env = p.Dir, p.Env
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	start := func(t *testing.T) (*testenv.Project, testenv.Status) {
		p := testenv.NewProject(t, upgraded)
		if output, err := runOld(p, "up", "--profile", "backend"); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		p.AwaitFile("journal", "start mail\n") // it has no check
		p.Write("journal", "")
		testenv.Eventually(t, "status shows it whole", func() bool { return strings.Count(p.OK("status", "--json"), `"state": "running"`) == 3 })
		return p, p.Status()
	}

	t.Run("status only looks and down stops it in order", func(t *testing.T) {
		p, before := start(t)
		testenv.Has(t, p.OK("status", "--json"), "an older devctl started this stack", `"profile": "backend"`)
		if before.Supervisor == nil || !p.Alive(before.Supervisor.PID) {
			t.Fatalf("the old supervisor is not shown, or is gone: %+v", before)
		}
		testenv.Has(t, strings.Join(strings.Fields(p.OK("down", "--json")), ""), `"stopped":["api","db","mail"]`)
		testenv.Has(t, strings.ReplaceAll(p.Read("journal"), "term mail\n", ""), "term api\npre_stop db back\nint db\n")
		if left := p.Processes(); len(left) > 0 {
			t.Errorf("down left %v", left)
		}
	})

	t.Run("a command replaces only what it needs", func(t *testing.T) {
		p, before := start(t)
		testenv.Has(t, p.OK("run", "rows"), "row\n")
		after := p.Status()
		if p.Alive(before.Supervisor.PID) || after.Service("db").PID == before.Service("db").PID || after.Service("api").PID != before.Service("api").PID {
			t.Errorf("before: %+v\nafter: %+v", before, after)
		}
		testenv.Has(t, p.OK("status", "--json"), "api, mail: not checked")
		output, _ := runOld(p, "down")
		testenv.Has(t, output, "a newer devctl")

		p.Kill(after.Supervisor.PID) // its successor must know which keepers are old
		p.OK("stop", "mail")
		testenv.Has(t, p.Read("journal"), "term mail")
		testenv.Has(t, p.Run("up").Stderr, "db: already up", "restarted: devctl's version changed")
		status := p.OK("status", "--json")
		testenv.Has(t, status, `"profile": "backend"`)
		testenv.Lacks(t, status, "older devctl started this", "not checked", `"pinned": false`)
		if rows, logged := p.OK("run", "rows"), p.OK("logs", "--raw", "db"); rows != "row\n" || strings.Count(logged, "start db") != 2 {
			t.Errorf("the data is %q, and the log:\n%s", rows, logged)
		}
		if slices.ContainsFunc(p.Processes(), func(process testenv.Process) bool { return process.Args[0] == old }) {
			t.Errorf("something of the old version runs on: %v", p.Processes())
		}
	})
}
