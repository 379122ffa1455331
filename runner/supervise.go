package runner

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"devctl/shell"
	"devctl/sys/redact"
)

const (
	// abortGrace is how long a task gets between TERM and KILL when it has timed
	// out, or something else has failed.
	abortGrace = 2 * time.Second

	// signalGrace is the same when devctl itself was sent TERM or HUP. Ctrl-C has
	// no limit: whoever pressed it can press it again.
	signalGrace = 10 * time.Second
)

// Connect gives a job this process's stdin, stdout and stderr. If there is a
// terminal, the job stays in this process's group, which is the only way for it
// to read from it.
func Connect(job *shell.Job) {
	job.Stdin, job.Stdout, job.Stderr, job.Foreground = os.Stdin, os.Stdout, os.Stderr, hasTerminal()
}

// Supervise runs a job to its end. If ctx ends first, it ends the job's whole
// tree, as gently as the cause allows, and returns that cause. An Interrupt
// reaches the job exactly once, and the signal after it kills.
func Supervise(ctx context.Context, job shell.Job, signals *Signals) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	repeated := signals.Repeated()
	if job.Foreground && signals != nil {
		job.Interrupted = func(status int, ran time.Duration) bool {
			signals.catchUp(status, ran)
			return errors.Is(context.Cause(ctx), Interrupt{syscall.SIGINT}) && inForeground()
		}
	}
	process, err := shell.Start(job)
	if err != nil {
		return redact.Error(err, job.Redact)
	}
	select {
	case <-process.Done():
		if ctx.Err() == nil {
			return statusError(process.Wait())
		}
	case <-repeated:
		process.Kill()
		process.Wait()
		return errors.New("killed")
	case <-ctx.Done():
		select {
		case <-process.Done():
		case <-signalJob(process, job, context.Cause(ctx)):
		case <-repeated:
		}
	}
	process.Kill() // whatever is left of its tree
	process.Wait()
	return context.Cause(ctx)
}

func statusError(status int) error {
	if status != 0 {
		return ExitError(status)
	}
	return nil
}

// signalJob asks a job to end, and returns a channel for when its time is up.
func signalJob(process *shell.Process, job shell.Job, cause error) <-chan time.Time {
	signal, expired := Ending(cause)
	if signal == syscall.SIGINT && job.Foreground && inForeground() {
		process.Halt() // the terminal has signalled the whole group
	} else {
		process.Signal(signal, false)
	}
	return expired
}
