package proc

import (
	"context"
	"time"
)

// Empty reports whether no descendant of this process is left.
func (c *Container) Empty() bool {
	for {
		if live, settled := c.members(); len(live) > 0 || settled {
			return len(live) == 0
		}
		time.Sleep(settleTime)
	}
}

// settleTime is the pause before another look, when the last one met only
// processes on their way out, which may have left children that it missed.
const settleTime = time.Millisecond

// WaitEmpty blocks until no descendant of this process is left.
func (c *Container) WaitEmpty(ctx context.Context) error {
	return c.untilEmpty(ctx, func(live []ID) error { return live[0].Wait(ctx) })
}

// KillAll kills every descendant of this process, until none is left.
func (c *Container) KillAll(ctx context.Context) error {
	return c.untilEmpty(ctx, func(live []ID) error {
		_, err := killAndWait(ctx, live)
		return err
	})
}

func (c *Container) untilEmpty(ctx context.Context, reduce func(live []ID) error) error {
	for {
		var err error
		switch live, settled := c.members(); {
		case len(live) > 0:
			err = reduce(live)
		case settled:
			return nil
		default:
			err = pause(ctx, settleTime)
		}
		if err != nil {
			return err
		}
	}
}

func liveIDs(entries []entry) []ID {
	var ids []ID
	for _, e := range entries {
		if !e.dead {
			ids = append(ids, e.ID)
		}
	}
	return ids
}
