package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"devctl/runner/runs"
	"devctl/slots"
	"devctl/sys/fault"
	"devctl/sys/proc"
)

// taskWait is how long deleting or copying a stack's data waits for its tasks to end.
const taskWait = 10 * time.Second

// enterRun keeps the stack's data from being deleted or copied until ledger is closed.
func (s *Stack) enterRun(ctx context.Context, ledger *proc.Ledger, console Console) error {
	// Runs that begin together wait for each other too, but only for an instant.
	var notice *time.Timer
	err := runs.Enter(ctx, s.Dir(), ledger, func() {
		notice = time.AfterFunc(time.Second, func() { console.note("waiting while the stack's data is copied or deleted") })
	})
	if notice != nil {
		notice.Stop()
	}
	if _, missing := os.Stat(s.DataDir()); err == nil && missing != nil {
		return s.Create()
	}
	return err
}

// excludeRuns returns once none of a stack's tasks runs, and keeps any from starting until unlock.
func excludeRuns(ctx context.Context, stack slots.Stack, console Console) (unlock func(), err error) {
	unlock, err = runs.Exclude(ctx, stack.Dir(), taskWait, func(run runs.Run) {
		console.note(fmt.Sprintf("waiting for the tasks of %s, which may be writing the data of %s", run, stack.Instance))
	})
	if _, busy := errors.AsType[runs.BusyError](err); busy {
		return nil, fault.New("let it finish or interrupt it, and try again", "%w in instance %s", err, stack.Instance)
	}
	return unlock, err
}
