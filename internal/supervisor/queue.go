package supervisor

import "sync"

// A queue runs functions one at a time, in the order that they were added. The
// zero value is ready, and has no goroutine while it is empty.
type queue struct {
	mu      sync.Mutex
	work    []func()
	running bool
}

// add never waits.
func (q *queue) add(f func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.work = append(q.work, f)
	if !q.running {
		q.running = true
		go q.drain()
	}
}

// do adds f, and waits until it has run. Work on the same queue must not call it.
func (q *queue) do(f func()) {
	done := make(chan struct{})
	q.add(func() {
		defer close(done)
		f()
	})
	<-done
}

// flush waits for what has been added so far.
func (q *queue) flush() { q.do(func() {}) }

func (q *queue) drain() {
	for {
		q.mu.Lock()
		batch := q.work
		q.work, q.running = nil, len(batch) > 0
		q.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, f := range batch {
			f()
		}
	}
}
