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

// A patience keeps count of how long a server holds up a run. Requests that wait at
// once count once.
type patience struct {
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
func (p *patience) missed(began time.Time) {
	p.mu.Lock()
	p.waste(span{began, time.Now()})
	p.mu.Unlock()
	p.update(0, 0)
}

// spent reports whether no further miss can be afforded.
func (p *patience) spent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.delay >= maxDelay
}

// waste adds a span that ends after all earlier ones.
func (p *patience) waste(s span) {
	for len(p.wasted) > 0 && p.wasted[len(p.wasted)-1].to.After(s.from) {
		last := p.wasted[len(p.wasted)-1]
		p.wasted, p.delay = p.wasted[:len(p.wasted)-1], p.delay-last.to.Sub(last.from)
		if last.from.Before(s.from) {
			s.from = last.from
		}
	}
	p.wasted, p.delay = append(p.wasted, s), p.delay+s.to.Sub(s.from)
}

// wait begins a wait for the server. Call resume at its end.
func (p *patience) wait()   { p.update(1, 0) }
func (p *patience) resume() { p.update(-1, 0) }

// move is told of bytes that have come or gone.
func (p *patience) move(bytes int) { p.update(0, bytes) }

// answered is told that a request has ended.
func (p *patience) answered() { p.update(0, promptBytes) }

func (p *patience) update(waiters, bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if p.waiters > 0 {
		p.stretch += now.Sub(p.since)
	}
	p.since, p.waiters, p.moved = now, p.waiters+waiters, p.moved+bytes
	if p.moved >= promptBytes {
		if p.stretch > promptTime {
			p.waste(span{now.Add(-p.stretch), now})
		}
		p.stretch, p.moved = 0, 0
	}
	if p.timer != nil {
		p.timer.Stop()
	}
	if p.waiters > 0 {
		p.timer = time.AfterFunc(max(maxDelay-p.delay, promptTime)-p.stretch, p.exhausted)
	}
}
