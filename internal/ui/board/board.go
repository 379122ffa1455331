// Package board is what the dashboards share: a live picture of one stack, its
// recent output, and the operations begun from it, all with secrets masked. It
// only calls package stack, and decides nothing about any service's life.
package board

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"devctl/internal/stack"
	"devctl/runner"
)

const (
	// Beat is how often a new Snapshot may come. A burst of output costs a
	// dashboard no more than one frame for each.
	Beat = 80 * time.Millisecond

	// lookEvery is how often the stack is asked for its status when nothing
	// suggests that it has changed.
	lookEvery = time.Second

	// secretsEvery is the same for secrets, which cost more to find.
	secretsEvery = 10 * time.Second

	// lookTimeout keeps output coming while a supervisor doesn't answer.
	lookTimeout = 5 * time.Second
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
	work     work
	latest   atomic.Pointer[Snapshot]
	stop     context.CancelFunc
	watching sync.WaitGroup

	// These belong to the goroutine that calls publish.
	sight   sight
	masker  masker
	history history
}

// Open begins to watch. It starts nothing, and a broken config is part of the
// picture, not an error.
func Open(s *stack.Stack, options Options) (*Board, error) {
	ctx, stop := context.WithCancel(context.Background())
	b := &Board{stack: s, signals: options.Signals, stop: stop, masker: masker{off: options.Reveal}}
	b.masker.known.Limit = secretBytes
	follow, err := b.readBacklog(ctx)
	if err == nil {
		err = b.look(ctx, true)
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

// Snapshot returns the latest picture.
func (b *Board) Snapshot() *Snapshot { return b.latest.Load() }

// Close cancels the operations in progress and waits for them. What is up stays up.
func (b *Board) Close() {
	b.work.close()
	b.stop()
	b.watching.Wait()
}

func (b *Board) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(Beat):
		}
		// The lines are taken before the look, so that the secrets of a service
		// that has just been launched are known when its first lines are shown.
		arrived, news := b.inbox.take()
		if news || time.Since(b.sight.at) >= lookEvery {
			b.sight.err = b.look(ctx, news || b.sight.err != nil || time.Since(b.masker.asked) >= secretsEvery)
		} else if len(arrived) == 0 {
			continue
		}
		b.publish(arrived)
	}
}

// look keeps what it last saw of whatever it can't see now.
func (b *Board) look(ctx context.Context, forSecrets bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lookTimeout, errors.New("the supervisor doesn't answer"))
	defer cancel()
	// Work is read first, so that an operation never shows as done before its effect.
	b.sight.work = b.work.report()
	var unsure error
	if forSecrets && !b.masker.off {
		var hidden []string
		hidden, unsure = b.stack.Hidden(ctx)
		b.masker.known.Add(hidden...)
		b.masker.asked = time.Now()
	}
	status, err := b.stack.Status(ctx)
	if b.sight.at = time.Now(); err != nil || unsure != nil {
		return cmp.Or(err, unsure)
	}
	b.sight.status = status
	b.sight.measure()
	if cfg, err := b.stack.Config(); err == nil {
		b.sight.config = cfg
	}
	if listing, err := b.stack.List(); err == nil {
		b.sight.tasks = listing.Tasks
	}
	return nil
}

func (b *Board) publish(arrived []entry) {
	b.masker.refresh()
	b.history.add(arrived, &b.masker)
	snapshot := b.sight.snapshot(b.stack, &b.masker)
	snapshot.Lines = b.history.lines
	b.latest.Store(snapshot)
}
