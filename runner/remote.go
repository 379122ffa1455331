package runner

import (
	"errors"
	"syscall"
	"time"
)

// Ending gives the signal with which to end a job for a cause, and a channel for when
// its time is up. That is nil after Ctrl-C, which can be pressed again.
func Ending(cause error) (syscall.Signal, <-chan time.Time) {
	interrupt, ok := errors.AsType[Interrupt](cause)
	switch {
	case !ok:
		return syscall.SIGTERM, time.After(abortGrace)
	case interrupt.Signal != syscall.SIGINT:
		return interrupt.Signal, time.After(signalGrace)
	}
	return syscall.SIGINT, nil
}

// InBackground reports whether this process would be stopped for reading its terminal.
func InBackground() bool { return hasTerminal() && !inForeground() }
