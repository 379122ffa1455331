package runs

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// poll is how often Exclude looks whether the runs have ended.
const poll = 20 * time.Millisecond

// gatePath is the lock that a run passes through, and that Exclude holds.
func gatePath(stackDir string) string { return filepath.Join(stackDir, "runs.lock") }

// Enter puts a run on record before it looks at the stack's data. If that is being
// deleted or copied, it calls waiting, and waits. Its error is only ctx's: a run that
// can't be recorded, as on a full disk, goes ahead.
func Enter(ctx context.Context, stackDir string, ledger *proc.Ledger, waiting func()) error {
	unlock, err := statefile.Lock(ctx, gatePath(stackDir), waiting)
	if err != nil {
		return context.Cause(ctx)
	}
	defer unlock()
	ledger.Env() // which writes its file
	return nil
}

// A BusyError names a run that outlasted Exclude's timeout.
type BusyError struct{ Run }

func (e BusyError) Error() string { return fmt.Sprintf("%s is still running tasks", e.Run) }

// Exclude returns once no task of the stack runs, and keeps any from starting until
// unlock. It ends those of killed runs, and gives the others until the timeout,
// calling waiting once if there are any. A run whose task started this process
// doesn't count, since it is waiting for this one.
func Exclude(ctx context.Context, stackDir string, timeout time.Duration, waiting func(Run)) (unlock func(), err error) {
	self, deadline := proc.Self(), time.Now().Add(timeout)
	for told := false; ; told = true {
		unlock, err := statefile.Lock(ctx, gatePath(stackDir), nil)
		if err != nil {
			return nil, err
		}
		_, err = EndAbandoned(ctx, stackDir)
		others := slices.DeleteFunc(List(stackDir), func(run Run) bool { return run.Owner != self && self.Descends(run.Owner) })
		if err == nil && len(others) == 0 {
			return unlock, nil
		}
		unlock() // a task may need to start another run before it can end
		switch {
		case err != nil:
			return nil, err
		case time.Now().After(deadline):
			return nil, BusyError{others[0]}
		case !told:
			waiting(others[0])
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
