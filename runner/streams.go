package runner

import (
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/term"

	"devctl/shell"
	"devctl/sys/proc"
)

// streams are where one attempt of a task writes.
type streams struct {
	flush func() // after each script
	close func()
	// failed gives the error of a write to this process's own stdout or stderr.
	failed func() error
}

// connect gives a job its streams. A task that no other can overlap writes to this
// process's own, byte for byte; the others' lines go to the observer. The history
// has a copy, unless that would come between a task and its user and no cache needs one. If this process's
// output fails, connect calls cancel.
func (u *unit) connect(job *shell.Job, cancel func(error)) streams {
	run, name := u.turn.run, u.turn.name
	s := streams{flush: func() {}, close: func() {}, failed: func() error { return nil }}
	if run.Terminal && (u.Interactive || run.Jobs == 1 || u.file == "" && run.alone[u.turn.node]) {
		s.close = run.Observer.Lend(name)
		Connect(job)
		copied := u.log != nil || u.replaying
		if run.History == nil && !copied {
			return s
		}
		if !copied && (u.Interactive || isTerminal(os.Stdout) || isTerminal(os.Stderr)) {
			run.History.Terminal(name)
			return s
		}
		own := &ownOutput{cancel: cancel}
		job.Stdout, job.Stderr, s.failed = ownStream{own, os.Stdout}, ownStream{own, os.Stderr}, own.failure
		if sameFile(os.Stdout, os.Stderr) {
			job.Stderr = job.Stdout
		}
	} else {
		stdout := &lineWriter{observer: run.Observer, unfinished: run.Unfinished, node: name}
		stderr := &lineWriter{observer: run.Observer, unfinished: run.Unfinished, node: name, stderr: true}
		job.Stdout, job.Stderr = stdout, stderr
		if run.OneStream {
			job.Stderr = stdout
		}
		s.flush = func() { stdout.flush(); stderr.flush() }
	}
	if run.History != nil {
		transcript, giveBack := run.History.Transcript(name, u.Redact), s.close
		if u.replaying {
			transcript.Note("replayed from the cache")
		}
		stdout, stderr := transcript.Streams()
		copyStreams(job, stdout, stderr)
		s.close = func() { transcript.Close(); giveBack() }
	}
	return s
}

// copyStreams sends a copy of what a job prints to two writers that never fail. If
// its streams are one, they stay so, which keeps their order.
func copyStreams(job *shell.Job, stdout, stderr io.Writer) {
	same := job.Stdout == job.Stderr
	job.Stdout, job.Stderr = io.MultiWriter(stdout, job.Stdout), io.MultiWriter(stderr, job.Stderr)
	if same {
		job.Stderr = job.Stdout
	}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func sameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, err := b.Stat()
	if firstErr != nil || err != nil {
		return false
	}
	if runtime.GOOS == "windows" && !first.Mode().IsRegular() { // where SameFile takes any two pipes for one
		return a.Fd() == b.Fd()
	}
	return os.SameFile(first, second)
}

// ownOutput ends a task whose output has nowhere to go, as writing to it directly would.
type ownOutput struct {
	cancel func(error)
	mu     sync.Mutex
	err    error
}

func (o *ownOutput) failure() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.err
}

// An ownStream never fails, so that a cleanup runs to its end.
type ownStream struct {
	*ownOutput
	file *os.File
}

func (s ownStream) Write(p []byte) (int, error) {
	_, err := s.file.Write(p)
	if proc.IsBrokenPipe(err) {
		err = ExitError(128 + syscall.SIGPIPE)
	}
	if err != nil {
		s.mu.Lock()
		s.err = err
		s.mu.Unlock()
		s.cancel(err)
	}
	return len(p), nil
}
