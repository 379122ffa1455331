// Package board is the view model that the dashboards share: the live state of one
// stack, its output, its runs, and the operations started from a dashboard, all with
// secrets masked. It only calls package stack, and makes no decisions about services.
package board

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/runner"
	"devctl/slots"
	"devctl/sys/redact"
)

const (
	// FrameInterval is the shortest time between two Snapshots, so a burst of output costs
	// a dashboard at most one frame per interval.
	FrameInterval = 80 * time.Millisecond

	// statusInterval is how often the stack's status is polled when nothing suggests that
	// it has changed.
	statusInterval = time.Second

	// secretsInterval is the same for secrets, which cost more to find.
	secretsInterval = 10 * time.Second

	// pollTimeout bounds a poll, so that output keeps coming while a supervisor doesn't
	// answer.
	pollTimeout = 5 * time.Second
)

// Options vary a Board.
type Options struct {
	Reveal  bool            // don't mask secrets
	Signals *runner.Signals // may be nil
}

// A Board watches a stack. It is safe for concurrent use.
type Board struct {
	stack    *stack.Stack
	signals  *runner.Signals
	inbox    inbox
	log      operationLog
	latest   atomic.Pointer[Snapshot]
	stop     context.CancelFunc
	watching sync.WaitGroup

	// secrets has replaced ones too, since old log lines may hold them.
	secrets redact.Known
	// lastRead is the finished run whose lines were last asked for, or nil.
	lastRead atomic.Pointer[runLines]

	// These belong to the goroutine that calls publish.
	state      stackState
	follower   follower
	masker     masker
	secretsAt  time.Time // when the stack was last asked for them
	editsDue   time.Time // when to look at the tasks' sources again
	scrollback scrollback
}

// Open starts watching a stack, and starts no service. A broken config is not an
// error: it shows in the Snapshot's Problems.
func Open(s *stack.Stack, options Options) (*Board, error) {
	ctx, stop := context.WithCancel(context.Background())
	b := &Board{stack: s.AtRoot().Polled(), signals: options.Signals, stop: stop, masker: masker{off: options.Reveal}}
	b.secrets.Limit = secretBytes
	b.follower = follower{store: s.History(), reader: s.History().Reader(), inbox: &b.inbox, isOwn: b.log.owns}
	follow, err := b.readBacklog(ctx)
	if err == nil {
		b.readRuns()
		err = b.poll(ctx, true)
	}
	if err != nil {
		stop()
		return nil, err
	}
	arrived, _ := b.inbox.take()
	b.publish(arrived)
	b.watching.Go(follow)
	b.watching.Go(func() { b.watch(ctx) })
	return b, nil
}

// Snapshot returns the latest state.
func (b *Board) Snapshot() *Snapshot { return b.latest.Load() }

// Close cancels the operations in progress and waits for them. What is up stays up.
func (b *Board) Close() {
	b.log.close()
	b.stop()
	b.watching.Wait()
}

func (b *Board) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(FrameInterval):
		}
		// Operations and runs are read before the status, so that none shows as done before its
		// effect does. So are the lines, so that the secrets of a service that has just been
		// launched are known when its first lines are shown.
		edits := b.state.log.edits
		b.state.log = b.log.copy()
		ran, milestone := b.readRuns()
		arrived, changed := b.inbox.take()
		changed = changed || milestone || b.state.log.edits != edits
		if changed || time.Since(b.state.at) >= statusInterval {
			b.state.err = b.poll(ctx, changed || b.state.err != nil || time.Since(b.secretsAt) >= secretsInterval)
		} else if len(arrived) == 0 && !ran {
			continue
		}
		b.publish(arrived)
	}
}

// readRuns updates b.state from the history. A milestone is the beginning or end of a run.
func (b *Board) readRuns() (changed, milestone bool) {
	changed, milestone, b.state.recordsErr = b.follower.advance()
	if changed {
		b.state.records, b.state.verdicts = b.follower.records, verdictsOf(b.follower.records)
	}
	return changed, milestone
}

// poll updates b.state from the stack. What it can't read keeps its last value.
// What costs more to find is left out unless it is due, or the poll is thorough.
func (b *Board) poll(ctx context.Context, thorough bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pollTimeout, errors.New("the supervisor doesn't answer"))
	defer cancel()
	var secretsErr error
	if thorough && !b.masker.off {
		var hidden []string
		hidden, secretsErr = b.stack.Hidden(ctx)
		b.secrets.Add(hidden...)
		b.secretsAt = time.Now()
	}
	asked := time.Now()
	status, err := b.stack.Status(ctx)
	b.state.at = time.Now()
	if err != nil || secretsErr != nil {
		return cmp.Or(err, secretsErr)
	}
	b.state.setStatus(status)
	b.state.noteStale(asked)
	b.state.branch = slots.Inspect(b.stack.Root).Branch
	if cfg, err := b.stack.Config(); err == nil {
		b.state.config = cfg
	}
	if listing, err := b.stack.List(); err == nil {
		b.state.tasks = listing.Tasks
	}
	if thorough || time.Now().After(b.editsDue) {
		b.readEdits(ctx)
	}
	return nil
}

// readEdits looks at the config's files, and the sources of the tasks that have run.
// Unless something prompts it, that takes at most a twentieth of the time.
func (b *Board) readEdits(ctx context.Context) {
	began := time.Now()
	if edits, err := b.stack.Edits(ctx, config.Keys(b.state.verdicts)); err == nil {
		b.state.edits, b.state.editsAt = edits, began
	}
	if file, at, err := b.stack.ConfigSaved(); err == nil {
		b.state.saved = upset{at: at, what: file + " has been saved since"}
	}
	b.editsDue = began.Add(20 * time.Since(began))
}

func (b *Board) publish(arrived []entry) {
	b.masker = b.masker.with(b.secrets.Values())
	b.scrollback.add(arrived, b.masker)
	snapshot := b.state.snapshot(b.masker)
	snapshot.Lines = b.scrollback.lines
	b.latest.Store(snapshot)
}
