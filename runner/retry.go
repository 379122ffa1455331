package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"devctl/sys/proc"
)

// A timeout is the cause of an attempt that took too long.
type timeout time.Duration

func (t timeout) Error() string {
	return fmt.Sprintf("timed out after %v (timeout_seconds)", time.Duration(t))
}

// execute runs a task's command until an attempt succeeds, or its retries are
// spent. Only the command's own failures are worth another.
func (u *unit) execute(ctx context.Context, reason string, ledger *proc.Ledger) error {
	attempts := 1 + u.Retries
	for n := 1; ; n++ {
		err := u.attempt(ctx, reason, ledger)
		_, exited := errors.AsType[ExitError](err)
		_, late := errors.AsType[timeout](err)
		switch {
		case err == nil && n > 1:
			u.remark = fmt.Sprintf("it needed %d attempts", n)
			return nil
		case !exited && !late || ctx.Err() != nil || attempts == 1:
			return err
		case n == attempts:
			return fmt.Errorf("%w, in each of %d attempts", err, n)
		}
		u.turn.Warn("attempt %d of %d failed: %v", n, attempts, err)
		reason = fmt.Sprintf("attempt %d of %d", n+1, attempts)
	}
}
