//go:build unix

package shell

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"devctl/shell/compat"
)

// openFIFO opens a named pipe. That blocks until its other end is open, or ctx ends.
func openFIFO(ctx context.Context, path string, flag int) (*os.File, error) {
	opened := make(chan struct{})
	defer close(opened)
	defer context.AfterFunc(ctx, func() {
		for {
			// Being both ends for a moment lets the blocked open through, once it has begun.
			if both, err := os.OpenFile(path, os.O_RDWR|syscall.O_NONBLOCK, 0); err == nil {
				both.Close()
			}
			select {
			case <-opened:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})()
	return os.OpenFile(path, flag, 0)
}

// substitutions has nothing to keep: each job removes its own pipe.
type substitutions struct{}

func (substitutions) removeFiles() {}

// Substitute starts the body of <(...) or >(...) on a named pipe.
func (s *shell) Substitute(work compat.Work, writes bool) (string, error) {
	dir, err := os.MkdirTemp("", "devctl-pipe-")
	if err != nil {
		return "", fmt.Errorf("cannot make a pipe: %w", err)
	}
	path, flag := filepath.Join(dir, "pipe"), os.O_RDONLY
	if writes {
		flag = os.O_WRONLY
	}
	opening, giveUp := context.WithCancel(s.life)
	finish := func() {
		giveUp()
		_ = os.RemoveAll(dir)
	}
	var job *backgroundJob
	if err = syscall.Mkfifo(path, 0o600); err == nil {
		job, err = s.startJob(s.current, giveUp, func(sub *shell) int {
			defer finish()
			return sub.run(func(in *compat.Interpreter) int {
				pipe, err := openFIFO(opening, path, flag)
				if err != nil {
					return sub.fail(sub.call(nil), 1, "%v", err)
				}
				sub.owned = append(sub.owned, pipe)
				if writes {
					sub.current.stdout = &pipeEnd{file: pipe, stop: sub.stop}
				} else {
					sub.current.stdin = pipe
				}
				sub.closeUnused()
				return work(in)
			})
		})
	}
	if err != nil {
		finish()
		return "", fmt.Errorf("cannot make a pipe: %w", err)
	}
	job.announce(job.standInPID)
	s.remember(job)
	return path, nil
}
