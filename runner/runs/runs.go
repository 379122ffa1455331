// Package runs accounts for the tasks that are running in a stack, so that those
// of a devctl that was killed can be ended, and the stack's data is never deleted
// or copied under one.
//
// Each run has a ledger of its processes, named after the devctl that owns it.
package runs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"devctl/sys/proc"
)

const nameFormat = "%d-%x-%x.pids"

// Begin returns the ledger for a run of this process. It writes nothing until
// Enter. Close it when the run ends.
func Begin(stackDir string) *proc.Ledger {
	self := proc.Self()
	return proc.NewLedger(filepath.Join(folder(stackDir), fmt.Sprintf(nameFormat, self.PID, self.Start, rand.Text()[:4])))
}

func folder(stackDir string) string { return filepath.Join(stackDir, "runs") }

// A Run is one that has entered, and has not closed its ledger.
type Run struct {
	Owner proc.ID
	path  string
}

func (r Run) String() string { return fmt.Sprintf("another devctl (pid %d)", r.Owner.PID) }

// List returns a stack's runs, whether or not their owners live.
func List(stackDir string) []Run {
	var runs []Run
	entries, _ := os.ReadDir(folder(stackDir)) // without the folder, there are none
	for _, entry := range entries {
		run := Run{path: filepath.Join(folder(stackDir), entry.Name())}
		var start, salt []byte
		if _, err := fmt.Sscanf(entry.Name(), nameFormat, &run.Owner.PID, &start, &salt); err == nil {
			run.Owner.Start = string(start)
			runs = append(runs, run)
		}
	}
	return runs
}

// EndAbandoned ends the tasks of runs whose owners have died, and says how many
// processes that was.
func EndAbandoned(ctx context.Context, stackDir string) (ended int, err error) {
	for _, run := range List(stackDir) {
		if !run.Owner.Alive() {
			n, failure := proc.EndLeftovers(ctx, run.path)
			ended, err = ended+n, errors.Join(err, failure)
		}
	}
	return ended, err
}
