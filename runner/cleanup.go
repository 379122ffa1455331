package runner

import (
	"context"
	"io"
	"os"

	"devctl/shell"
)

// cleanUp runs the task's cleanup in place of job's command. It runs to its end
// though the run is over, the terminal has closed or the output's reader has gone.
func (u *unit) cleanUp(ctx context.Context, job shell.Job) error {
	job.Command, job.Args = u.Cleanup, nil
	if job.Stdout == os.Stdout {
		job.Stdout, job.Stderr = relays(os.Stdout, os.Stderr)
	}
	signals := u.turn.run.Signals
	job.Foreground = job.Foreground && hasTerminal()
	if job.Foreground {
		defer signals.ignoreHangups()()
	}
	return u.executor().Execute(context.WithoutCancel(ctx), job, signals)
}

// relays returns writers to two files that never fail. If the files are the same,
// so are the writers, which keeps the order of what is written to them.
func relays(stdout, stderr *os.File) (io.Writer, io.Writer) {
	if sameFile(stdout, stderr) {
		return relay{stdout}, relay{stdout}
	}
	return relay{stdout}, relay{stderr}
}

type relay struct{ file *os.File }

func (r relay) Write(p []byte) (int, error) {
	_, _ = r.file.Write(p) // nobody is left to read it
	return len(p), nil
}
