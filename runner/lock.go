package runner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// A heldLock is a unit's turn among the runs of its task.
type heldLock struct {
	ledger *proc.Ledger // of what the unit starts, for whoever takes the lock after a kill
	unlock func()
}

func (l heldLock) release() {
	l.ledger.Close()
	l.unlock()
}

// lockPath names a lock after what it guards. Runs that write the same outputs
// take turns even if their params or stacks differ, or one would stamp, and
// cache, the other's files as its own.
func (u *unit) lockPath() string {
	if len(u.Outputs) == 0 {
		return filepath.Join(u.stateDir(), "locks", statefile.Name(u.turn.name))
	}
	return filepath.Join(u.Storage.CheckoutDir, "locks", statefile.Name(u.Name)+"."+Digest(fmt.Sprintf("%q", u.Outputs))[:16])
}

// lock waits for any other run of the task, and ends what a killed one left
// running, which might otherwise still be writing the outputs.
func (u *unit) lock(ctx context.Context) (heldLock, error) {
	path := u.lockPath()
	unlock, err := statefile.Lock(ctx, path+".lock", func() { u.turn.Waiting("waiting for another run of it") })
	if err != nil {
		return heldLock{}, err
	}
	return u.takeOver(ctx, path, unlock)
}

// takeOver follows the taking of the lock whose files start with path. It unlocks if it fails.
func (u *unit) takeOver(ctx context.Context, path string, unlock func()) (heldLock, error) {
	ended, err := u.endLeftovers(ctx, path+".pids")
	if err != nil {
		unlock()
		return heldLock{}, fmt.Errorf("cannot end what a killed run of it left: %w", err)
	}
	if ended > 0 {
		u.turn.Warn("ended what a killed run of it had left running (processes: %d)", ended)
	}
	return heldLock{proc.NewExtraLedger(path + ".pids"), unlock}, nil
}

// endLeftovers does nothing unless the ledger is there, as only a killed run leaves it.
func (u *unit) endLeftovers(ctx context.Context, ledger string) (processes int, err error) {
	if _, err := os.Stat(ledger); err == nil && u.EndRemote != nil {
		if err := u.EndRemote(ctx); err != nil {
			return 0, err
		}
	}
	return proc.EndLeftovers(ctx, ledger)
}
