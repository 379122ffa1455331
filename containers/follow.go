package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"devctl/containers/internal/api"
)

const (
	retryDelay = 100 * time.Millisecond
	// exitLag is how long an engine may take to admit an exit that has ended the output.
	exitLag = 500 * time.Millisecond
)

// errOutOfMemory comes from Follow together with the true exit status.
var errOutOfMemory = errors.New("the container was killed for lack of memory")

// Follow copies all of the container's output from the beginning, and returns
// its exit status. If the engine restarts, it resumes at the byte where it was,
// if the engine's capped log still has that.
// It waits for an engine that stays away only while the container is seen to run.
// With an error the status is unknown, and is -1, unless memory ran out.
func (c *Container) Follow(ctx context.Context, stdout, stderr io.Writer) (status int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go c.watchEngine(ctx, cancel)
	f := follower{c, &resumer{to: stdout, fail: cancel}, &resumer{to: stderr, fail: cancel}}
	info, err := f.follow(ctx)
	switch {
	case err != nil:
		return -1, cmp.Or(context.Cause(ctx), err)
	case info.State.Status == "created" || info.State.Status == "configured":
		return -1, errors.New("the container engine was reset, and does not know how the container ended")
	case info.State.OOMKilled && info.State.ExitCode != 0:
		return info.State.ExitCode, errOutOfMemory
	}
	return info.State.ExitCode, nil
}

// watchEngine detects a frozen engine, which never closes its connections. It takes
// two missed pings, because the machine may have been asleep during one.
func (c *Container) watchEngine(ctx context.Context, fail context.CancelCauseFunc) {
	e := c.engine
	for missed := 0; pause(ctx, e.maxOutage/2) == nil; {
		bounded, cancel := context.WithTimeout(ctx, e.maxOutage)
		err := e.client.Ping(bounded)
		silent := err != nil && bounded.Err() != nil
		cancel()
		if !silent {
			missed = 0
			continue
		}
		missed++
		if missed >= 2 && !c.runsLocally() {
			fail(fmt.Errorf("%w at %s: it keeps its connections open, but says nothing", api.ErrAway, e.address.URL))
		}
	}
}

type follower struct {
	*Container
	stdout, stderr *resumer
}

func (f follower) follow(ctx context.Context) (*containerInfo, error) {
	if live := f.attached.Swap(nil); live != nil && f.copy(ctx, live, live.tty) == nil {
		if info, err := f.awaitExit(ctx); info != nil || errors.Is(err, errRemoved) {
			return info, err
		}
	}
	for heard, away := time.Now(), false; ; {
		info, err := f.inspect(ctx)
		if errors.Is(err, api.ErrAway) != away && ctx.Err() == nil {
			away = !away
			f.reportOutage(away, err)
		}
		if err == nil {
			err = f.realign(ctx, info.Config.Tty)
		}
		if err == nil {
			// A followed log may end early, so the last reading is of a finished one.
			var log io.ReadCloser
			log, err = f.openLog(ctx, info.alive())
			if err == nil {
				err = f.copy(ctx, log, info.Config.Tty)
				if info.alive() {
					heard = time.Now()
				} else if err == nil {
					return info, nil
				}
			}
		}
		if errors.Is(err, errRemoved) || err != nil && time.Since(heard) > f.engine.maxOutage && !f.runsLocally() {
			return nil, err
		}
		if err := pause(ctx, retryDelay); err != nil {
			return nil, err
		}
	}
}

func (f follower) openLog(ctx context.Context, follow bool) (io.ReadCloser, error) {
	return f.engine.client.Open(ctx, api.Get(f.path("/logs")).With("stdout", "true", "stderr", "true", "follow", strconv.FormatBool(follow)))
}

// realign finds how far the streams had got in the engine's log, which drops its
// oldest part at the cap.
func (f follower) realign(ctx context.Context, tty bool) error {
	if f.stdout.passed.text+f.stderr.passed.text == 0 {
		return nil
	}
	log, err := f.openLog(ctx, false)
	if err != nil {
		return err
	}
	defer log.Close()
	stdout, stderr := &survey{of: f.stdout}, &survey{of: f.stderr}
	if err := api.Split(log, tty, stdout, stderr); err != nil {
		return err
	}
	if realign(stdout, stderr) && f.Tell != nil {
		f.Tell("some output may be missing here: the engine's own log has dropped it")
	}
	return nil
}

func (f follower) reportOutage(away bool, err error) {
	switch {
	case f.Tell == nil:
	case away:
		f.Tell(err.Error() + "; the log goes on when it does")
	default:
		f.Tell("the container engine answers again")
	}
}

// awaitExit returns nil if it was not an exit that ended the output.
func (f follower) awaitExit(ctx context.Context) (*containerInfo, error) {
	for delay := time.Millisecond; delay < exitLag/2; delay *= 2 {
		info, err := f.inspect(ctx)
		if err != nil || !info.alive() {
			return info, err
		}
		if err := pause(ctx, delay); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// copy reads output that starts at the container's first byte.
func (f follower) copy(ctx context.Context, output io.ReadCloser, tty bool) error {
	defer output.Close()
	defer context.AfterFunc(ctx, func() { output.Close() })()
	f.stdout.rewind()
	f.stderr.rewind()
	return api.Split(output, tty, f.stdout, f.stderr)
}
