package runner

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// interruptLag is the longest wait for our own copy of a Ctrl-C that a program has had.
const interruptLag = 100 * time.Millisecond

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
	ctrlC  chan os.Signal // never read: it holds the first INT
	acted  chan struct{}  // closed once the first signal has cancelled the context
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
	s := &Signals{Cancel: cancel, ctrlC: make(chan os.Signal, 1), acted: make(chan struct{})}
	s.next.Store(new(make(chan struct{})))
	s.arming.Add(1)
	go func() {
		caught := make(chan os.Signal, 4)
		signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
		signal.Notify(s.ctrlC, syscall.SIGINT)
		if !signal.Ignored(syscall.SIGHUP) { // as under nohup
			signal.Notify(caught, syscall.SIGHUP)
		}
		s.arming.Done()
		cancel(Interrupt{(<-caught).(syscall.Signal)})
		close(s.acted)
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

// catchUp is for when a program on our terminal has ended. Ctrl-C goes to it and to
// us alike, and it can catch that and exit 0 before we have heard. On return, such
// a Ctrl-C has cancelled the context.
func (s *Signals) catchUp(status int, ran time.Duration) {
	lag := flushSignals(ran)
	if status == (Interrupt{syscall.SIGINT}).Status() {
		lag = interruptLag
	}
	if len(s.ctrlC) > 0 {
		<-s.acted
	} else if lag > 0 {
		select {
		case <-s.acted:
		case <-time.After(lag):
		}
	}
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
