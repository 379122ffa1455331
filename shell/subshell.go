package shell

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"devctl/shell/compat"
	"devctl/sys/proc"
)

// subshell returns a copy of s that stops when s does.
func (s *shell) subshell(streams streams) *shell { return s.fork(s.ctx, streams) }

func (s *shell) fork(ctx context.Context, streams streams) *shell {
	sub := s.child(ctx, streams)
	sub.in = s.in.Fork(sub)
	return sub
}

func (s *shell) Subshell(work compat.Work) int { return s.subshell(s.current).run(work) }

func (s *shell) Pipeline(stages []compat.Stage, lastHere bool) []int {
	statuses, last := make([]int, len(stages)), len(stages)-1
	var running sync.WaitGroup
	defer running.Wait()
	var input *os.File // the pipe from the stage before
	for i, stage := range stages {
		if i == last && lastHere {
			defer s.save(stage.Stmt)()
			s.owned = append(s.owned, input)
			_ = s.replace(0, input) // fails only for what isn't a file
			statuses[i] = stage.Work(s.in)
			break
		}
		sub := s.subshell(s.current)
		sub.only = stage.Stmt
		if input != nil {
			sub.current.stdin, sub.owned, sub.ownIn = input, []*os.File{input}, true
		}
		if i < last {
			reader, writer, err := os.Pipe()
			if err != nil {
				statuses[last] = s.fail(s.call(nil), 1, "cannot make a pipe: %v", err)
				sub.closeAll()
				break
			}
			input, sub.owned = reader, append(sub.owned, writer)
			sub.current.stdout = &pipeEnd{file: writer, stop: sub.stop}
		}
		running.Go(func() { statuses[i] = sub.run(stage.Work) })
	}
	return statuses
}

// pipeEnd is the writing end of a shell's pipe. Once nobody reads it, a
// builtin that writes to it stops that shell, as SIGPIPE would.
type pipeEnd struct {
	file *os.File
	stop context.CancelCauseFunc
	used atomic.Bool
}

func (p *pipeEnd) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	if err != nil && !proc.IsBrokenPipe(err) {
		return n, err
	}
	// In bash the first write nearly always beats the reader's exit, and `echo y | true` succeeds.
	if first := !p.used.Swap(true); err == nil || first {
		return len(data), nil
	}
	p.stop(interruption(syscall.SIGPIPE))
	return n, err
}

// Capture reads until nothing holds the output open.
func (s *shell) Capture(work compat.Work) (string, int) {
	var text capture
	captured := &output{to: &text}
	sub := s.subshell(s.current)
	sub.current.stdout = captured
	status := sub.run(work)
	captured.closeAtEOF(s.ctx)
	return string(text.bytes()), status
}
