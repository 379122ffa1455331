package runner

import (
	"context"
	"os"
	"os/signal"
	"runtime"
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

// Signals handles the signals that would end this process.
type Signals struct {
	// Cancel ends the context for another cause than a signal.
	Cancel context.CancelCauseFunc

	caught chan os.Signal
	ctrlC  chan os.Signal // never read: it holds the first INT
	acted  chan struct{}  // closed once the first signal has cancelled the context
	nohup  bool           // HUP was ignored from the start
	next   atomic.Pointer[chan struct{}]
}

// CatchSignals returns a context that the first INT, TERM or HUP cancels, with
// an Interrupt as its cause.
func CatchSignals() (context.Context, *Signals) {
	ctx, cancel := context.WithCancelCause(context.Background())
	s := &Signals{Cancel: cancel, ctrlC: make(chan os.Signal, 1), acted: make(chan struct{})}
	s.next.Store(new(make(chan struct{})))
	caught := make(chan os.Signal, 4)
	s.caught = caught
	signal.Notify(caught, syscall.SIGINT, syscall.SIGTERM)
	signal.Notify(s.ctrlC, syscall.SIGINT)
	s.nohup = signal.Ignored(syscall.SIGHUP)
	if !s.nohup {
		signal.Notify(caught, syscall.SIGHUP)
	}
	go func() {
		cancel(Interrupt{(<-caught).(syscall.Signal)})
		close(s.acted)
		for sig := range caught {
			if sig != syscall.SIGHUP { // a closing terminal sends several, and none means impatience
				close(*s.next.Swap(new(make(chan struct{}))))
			}
		}
	}()
	return ctx, s
}

// Survive makes a signal harmless to this process, but not to its children.
func (s *Signals) Survive(sig os.Signal) {
	signal.Notify(make(chan os.Signal, 1), sig)
}

// ignoreHangups makes this process, and the programs that it starts, deaf to HUP
// until restore. If the terminal has closed by then, that counts as a HUP.
func (s *Signals) ignoreHangups() (restore func()) {
	if s == nil || s.nohup || runtime.GOOS == "windows" {
		return func() {}
	}
	signal.Ignore(syscall.SIGHUP)
	return func() {
		signal.Notify(s.caught, syscall.SIGHUP)
		if !hasTerminal() {
			s.Cancel(Interrupt{syscall.SIGHUP})
		}
	}
}

// catchUp is called after a program on our terminal has ended. Ctrl-C goes to both
// processes, and the program may exit 0 before we receive ours. When catchUp
// returns, any such Ctrl-C has cancelled the context.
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

// Repeated returns a channel that is closed at the next INT or TERM, not counting the
// process's first signal. If s is nil, it is never closed.
func (s *Signals) Repeated() <-chan struct{} {
	if s == nil {
		return nil
	}
	return *s.next.Load()
}
