package runner

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
)

// An Interrupt is the cause of a context that a signal has cancelled.
type Interrupt struct{ Signal syscall.Signal }

func (i Interrupt) Error() string {
	if i.Signal == syscall.SIGINT {
		return "interrupted"
	}
	return "stopped by a signal (" + i.Signal.String() + ")"
}

// Status is the exit code that a shell would give.
func (i Interrupt) Status() int { return 128 + int(i.Signal) }

// Signals is a process's handling of those that would end it.
type Signals struct {
	// Cancel ends the context for another cause than a signal.
	Cancel context.CancelCauseFunc

	arming sync.WaitGroup
	next   atomic.Pointer[chan struct{}]
}

// CatchSignals returns a context that the first INT, TERM or HUP cancels, with
// an Interrupt as its cause.
//
// The handlers take three new threads, so they are set up while the caller reads
// its config. Whoever first looks at the context waits for them; until then
// nothing has been started, and a signal may as well end the process.
func CatchSignals() (context.Context, *Signals) {
	ctx, cancel := context.WithCancelCause(context.Background())
	s := &Signals{Cancel: cancel}
	s.next.Store(new(make(chan struct{})))
	s.arming.Add(1)
	go func() {
		caught := make(chan os.Signal, 4)
		signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
		if !signal.Ignored(syscall.SIGHUP) { // as under nohup
			signal.Notify(caught, syscall.SIGHUP)
		}
		s.arming.Done()
		cancel(Interrupt{(<-caught).(syscall.Signal)})
		for range caught {
			close(*s.next.Swap(new(make(chan struct{}))))
		}
	}()
	return armedContext{ctx, &s.arming}, s
}

// Survive makes a signal harmless to this process, but not to its children. Call
// it before the context is shared.
func (s *Signals) Survive(sig os.Signal) {
	s.arming.Go(func() { signal.Notify(make(chan os.Signal, 1), sig) })
}

// An armedContext answers only once the handlers are in place.
type armedContext struct {
	context.Context
	arming *sync.WaitGroup
}

func (c armedContext) Done() <-chan struct{} {
	c.arming.Wait()
	return c.Context.Done()
}

func (c armedContext) Err() error {
	c.arming.Wait()
	return c.Context.Err()
}

// Repeated returns a channel that is closed when another signal comes, other
// than the very first. On nil it never is.
func (s *Signals) Repeated() <-chan struct{} {
	if s == nil {
		return nil
	}
	return *s.next.Load()
}
