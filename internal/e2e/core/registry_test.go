package core

import (
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"devctl/internal/testenv"
	"devctl/sys/statefile"
)

func TestOnlyWhatNeedsTheRegistryWaitsForItsLock(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `[services]
a = { command = "fixture serve", ports = { http = @P0@ } }
b = { command = "fixture serve", ports = { http = @P1@ } }`)
	p.OK("up", "a")
	unlock, err := statefile.Lock(t.Context(), filepath.Join(p.Home, "instances.lock"), nil)
	testenv.Must(t, err)
	unlock = sync.OnceFunc(unlock)
	defer unlock()

	_, wait := p.Start("up", "b")
	testenv.Eventually(t, "the up has begun", func() bool { return strings.Contains(p.OK("status", "--json"), `"leased_by"`) })
	// None of these could end while it waited for the lock, which outlasts them.
	testenv.Lacks(t, p.OK("status", "--json"), "gave no answer", `"supervisor": null`)
	testenv.Eventually(t, "the log shows the start", func() bool { return strings.Contains(p.OK("logs", "a"), "start a") })
	p.OK("stop", "a")
	if testenv.Listening(p.Port) || testenv.Listening(p.Port+1) {
		t.Error("a must have stopped, and b must be waiting")
	}

	unlock()
	if result := wait(); result.Code != 0 || !testenv.Listening(p.Port+1) {
		t.Errorf("with the lock free: %v", result)
	}
}
