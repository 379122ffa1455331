package core

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// together starts devctl once for each list of arguments, all at once. Each must succeed.
func together(t *testing.T, p *testenv.Project, count int, args func(i int) []string) (results []testenv.Result) {
	t.Helper()
	var waits []func() testenv.Result
	for i := range count {
		_, wait := p.Start(args(i)...)
		waits = append(waits, wait)
	}
	for i, wait := range waits {
		if results = append(results, wait()); results[i].Code != 0 {
			t.Errorf("devctl %q: %v", args(i), results[i])
		}
	}
	return results
}

func TestTenUpsStartEachServiceOnce(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
[env]
JOURNAL = "journal"

[services.db]
command = "fixture serve -delay 50ms"
ports = { http = "auto" }
hooks = { pre_start = "echo pre db >> journal", post_start = "echo post db >> journal" }

[tasks.seed]
dependencies = ["db"]
command = "echo seed >> journal"

[services.api]
dependencies = ["seed"]
command = "fixture serve -delay 50ms"
ports = { http = @P0@ }
hooks = { pre_start = "echo pre api >> journal", post_start = "echo post api >> journal" }
`)
	together(t, p, 10, func(int) []string { return []string{"up"} })
	if got, want := p.Read("journal"), "pre db\nstart db\npost db\nseed\npre api\nstart api\npost api\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

const twoPorts = `
[services.api]
command = "fixture serve"
ports = { http = @P0@, debug = "auto" }

[tasks.test]
dependencies = ["api"]
command = "fixture get ${services.api.url}"

[tasks.hang]
dependencies = ["api"]
command = "echo $DEVCTL_INSTANCE > hanging; fixture await release"
`

func TestTwentyStacksNeverMeet(t *testing.T) {
	const stacks = 20
	p := testenv.NewProjectWithSlots(t, twoPorts, stacks+1)
	in := func(i int, args ...string) []string { return append(args, "--instance", fmt.Sprint("s", i)) }
	together(t, p, stacks, func(i int) []string { return in(i, "up") })
	for i, result := range together(t, p, stacks, func(i int) []string { return in(i, "run", "test") }) {
		if want := fmt.Sprintf("api of s%d\n", i); result.Stdout != want {
			t.Errorf("got %q, want %q", result.Stdout, want)
		}
	}
	var main, all []int
	for i := range stacks {
		ports := p.Status(in(i)...).Service("api").Ports
		main, all = append(main, ports["http"]), append(all, ports["http"], ports["debug"])
	}
	if slices.Sort(all); len(slices.Compact(all)) != 2*stacks {
		t.Errorf("ports overlap: %v", all)
	}
	p.OK(in(7, "down")...)
	for i, port := range main {
		if reached := testenv.Get(port, "/") == fmt.Sprintf("api of s%d", i); reached == (i == 7) {
			t.Errorf("after s7 went down, s%d answers: %t", i, reached)
		}
	}
}

func TestPruneCollectsAKilledIsolatedRun(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, twoPorts)
	client, wait := p.Start("run", "--isolated", "hang")
	p.AwaitFile("hanging", "\n")
	if got := p.OK("instances", "prune"); !strings.Contains(got, "no stale") {
		t.Errorf("a run in progress was pruned: %s", got)
	}
	_ = client.Kill()
	wait()
	p.Write("release", "")
	if got := p.OK("instances", "prune"); !strings.Contains(got, "removed "+strings.TrimSpace(p.Read("hanging"))) {
		t.Errorf("prune said: %s", got)
	}
	if got := p.OK("instances", "--json"); got != "[]\n" {
		t.Errorf("left: %s", got)
	}
}

func TestAnInterruptedIsolatedRunLeavesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it sends a signal")
	}
	t.Parallel()
	p := testenv.NewProject(t, twoPorts)
	client, wait := p.Start("run", "--isolated", "hang")
	p.AwaitFile("hanging", "\n")
	testenv.Must(t, client.Signal(os.Interrupt))
	if result := wait(); result.Code != 130 || testenv.Listening(p.Port+100) {
		t.Errorf("want status 130, and api stopped: %v", result)
	}
	state, _ := filepath.Glob(filepath.Join(p.Home, "stacks", "*"))
	if listed := p.OK("instances", "--json"); listed != "[]\n" || len(state) > 0 {
		t.Errorf("left: %s %q", listed, state)
	}
}

func TestALongPathWorks(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, "")
	deep := filepath.Join(strings.Repeat("d", 100), strings.Repeat("e", 100))
	p.Write(filepath.Join(deep, "devctl.toml"), twoPorts)
	p.Home = filepath.Join(filepath.Dir(p.Home), strings.Repeat("h", 150))
	p.Env = append(slices.DeleteFunc(p.Env, func(pair string) bool { return strings.HasPrefix(pair, "DEVCTL_HOME=") }), "DEVCTL_HOME="+p.Home)
	if got := p.OK("-C", deep, "run", "test"); got != "api of default\n" {
		t.Errorf("got %q", got)
	}
	if entries, _ := os.ReadDir(filepath.Join(p.Dir, deep)); len(entries) != 1 {
		t.Errorf("devctl wrote into the checkout: %v", entries)
	}
}

func TestAStaleServiceWaitsForTheTaskThatUsesIt(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, twoPorts)
	_, waitForTask := p.Start("run", "hang")
	p.AwaitFile("hanging", "\n")
	before := testenv.Get(p.Port, "/pid")
	p.Write("devctl.local.toml", `services.api.env.NEW = "1"`)

	up := p.Command("up")
	progress, err := os.Create(filepath.Join(p.Dir, "progress"))
	testenv.Must(t, err)
	defer progress.Close()
	if up.Stderr = progress; up.Start() != nil {
		t.Fatal("cannot start up")
	}
	p.AwaitFile("progress", "waiting for hang")
	if now := testenv.Get(p.Port, "/pid"); now != before {
		t.Errorf("the service was restarted under the task: %s, then %s", before, now)
	}
	p.Write("release", "")
	if result := waitForTask(); result.Code != 0 {
		t.Error(result)
	}
	if err := up.Wait(); err != nil || testenv.Get(p.Port, "/env/NEW") != "1" {
		t.Errorf("up: %v\n%s", err, p.Read("progress"))
	}
}
