package builds

import (
	"testing"
	"time"

	"devctl/containers"
	"devctl/internal/testenv"
	"devctl/sys/statefile"
)

func noEngine() *containers.Engine { return nil }

func TestOnlyABuildersNewestImageCounts(t *testing.T) {
	home := t.TempDir()
	step := func(task string, builds bool, at int64) Step {
		s := Step{Home: home, Scope: "checkout", Image: "localhost/shop:dev", Task: task, Node: task}
		testenv.Must(t, statefile.Save(s.rolePath(), version, role{builds}))
		testenv.Must(t, statefile.Save(s.recordPath(), version, record{Build: Build{Name: task, At: time.Unix(at, 0)}}))
		return s
	}
	steps := []Step{step("base", true, 1), step("image", true, 2), step("seed", false, 3)}
	if got := Newest(steps).Name; got != "image" {
		t.Errorf("got %q", got)
	}
	elsewhere := steps[1]
	elsewhere.Scope = "worktree"
	if got := Newest([]Step{elsewhere}).Name; got != "" {
		t.Errorf("another checkout got %q", got)
	}
}

func TestABuilderIsDemandedUntilItHasRunHere(t *testing.T) {
	s := Step{Home: t.TempDir(), Scope: "checkout", Image: "shop", Task: "image", Node: "image"}
	demand := func(dry bool) string {
		value, err := s.Demand(t.Context(), noEngine, dry)
		testenv.Must(t, err)
		return value
	}
	if got := demand(false); got != "" {
		t.Errorf("a task that builds nothing has %q", got)
	}
	testenv.Must(t, statefile.Save(s.rolePath(), version, role{Builds: true}))
	if demand(true) == "" || s.record().Demand != "" {
		t.Error("a preview must show a demand, and store none")
	}
	first, second := demand(false), demand(false)
	testenv.Must(t, statefile.Save(s.recordPath(), version, record{Build: Build{Name: "own", At: time.Now()}, Demand: second}))
	if first == second || demand(false) != second {
		t.Errorf("got %q and %q, and after the build %q", first, second, demand(false))
	}
}
