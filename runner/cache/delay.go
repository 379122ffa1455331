package cache

import (
	"sync"
	"time"
)

// A server is prompt while it ends a request, or moves promptBytes, in each promptTime
// that it is waited for. That is free if it brings a hit or is for an upload. Longer waits,
// and all the time of a miss, add up to maxDelay.
const (
	promptTime  = 250 * time.Millisecond
	promptBytes = 256 << 10
	maxDelay    = 1500 * time.Millisecond
)

// A delayBudget keeps count of how long a server holds up a run. Requests that wait at
// once count once.
type delayBudget struct {
	exhausted func() // may be called more than once

	mu      sync.Mutex
	waiters int
	since   time.Time     // when stretch was last brought up to date
	stretch time.Duration // of waiting since the server last made headway
	moved   int           // in that stretch
	wasted  []span        // the misses, and the stretches that were too long; in order, and apart
	delay   time.Duration // their sum
	timer   *time.Timer
}

type span struct{ from, to time.Time }

// missed is told of a lookup that has just ended with nothing to use.
func (b *delayBudget) missed(began time.Time) {
	b.mu.Lock()
	b.waste(span{began, time.Now()})
	b.mu.Unlock()
	b.update(0, 0)
}

// spent reports whether no further miss can be afforded.
func (b *delayBudget) spent() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.delay >= maxDelay
}

// waste adds a span that ends after all earlier ones.
func (b *delayBudget) waste(s span) {
	for len(b.wasted) > 0 && b.wasted[len(b.wasted)-1].to.After(s.from) {
		last := b.wasted[len(b.wasted)-1]
		b.wasted, b.delay = b.wasted[:len(b.wasted)-1], b.delay-last.to.Sub(last.from)
		if last.from.Before(s.from) {
			s.from = last.from
		}
	}
	b.wasted, b.delay = append(b.wasted, s), b.delay+s.to.Sub(s.from)
}

// wait begins a wait for the server. Call resume at its end.
func (b *delayBudget) wait()   { b.update(1, 0) }
func (b *delayBudget) resume() { b.update(-1, 0) }

// move is told of bytes that have come or gone.
func (b *delayBudget) move(bytes int) { b.update(0, bytes) }

// answered is told that a request has ended.
func (b *delayBudget) answered() { b.update(0, promptBytes) }

func (b *delayBudget) update(waiters, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if b.waiters > 0 {
		b.stretch += now.Sub(b.since)
	}
	b.since, b.waiters, b.moved = now, b.waiters+waiters, b.moved+bytes
	if b.moved >= promptBytes {
		if b.stretch > promptTime {
			b.waste(span{now.Add(-b.stretch), now})
		}
		b.stretch, b.moved = 0, 0
	}
	if b.timer != nil {
		b.timer.Stop()
	}
	if b.waiters > 0 {
		b.timer = time.AfterFunc(max(maxDelay-b.delay, promptTime)-b.stretch, b.exhausted)
	}
}
