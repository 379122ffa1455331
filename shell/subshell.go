package shell

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"devctl/sys/proc"
)

// subshell returns a copy of s that stops when s does.
func (s *shell) subshell(streams streams) *shell { return s.fork(s.ctx, streams) }

func (s *shell) fork(ctx context.Context, streams streams) *shell {
	s.errState.commandRan()
	sub := s.child(ctx)
	sub.runner = s.runner.Subshell()
	sub.tested, sub.inFunc = s.inCondition(), s.inFunc || s.canReturn()
	_ = streams.attach(sub.runner) // fails only for a stdin that isn't a file
	return sub
}

// pipeline runs every stage in a subshell of its own, as bash does.
func (s *shell) pipeline(c call, stages []stage, setPipeStatus bool) int {
	statuses := make([]int, len(stages))
	var running sync.WaitGroup
	stdin := c.stdin
	for i, stage := range stages {
		streams := streams{stdin, c.stdout, c.stderr}
		var output *pipeEnd
		if i < len(stages)-1 {
			reader, writer, err := os.Pipe()
			if err != nil {
				statuses[len(stages)-1] = s.fail(c, 1, "cannot make a pipe: %v", err)
				if i > 0 {
					stdin.Close()
				}
				break
			}
			stdin, output = reader, &pipeEnd{file: writer}
			if streams.stdout = output; stage.withStderr {
				streams.stderr = output
			}
		}
		sub := s.subshell(streams)
		if output != nil {
			output.stop = sub.stop
		}
		running.Go(func() {
			statuses[i] = sub.run(stage.body)
			if i > 0 {
				streams.stdin.Close()
			}
			if output != nil {
				output.file.Close()
			}
		})
	}
	running.Wait()

	result := 0
	var texts []string
	for _, status := range statuses {
		if status != 0 || !s.options.pipefail {
			result = status
		}
		texts = append(texts, strconv.Itoa(status))
	}
	if setPipeStatus {
		s.assign(arrayAssignment("PIPESTATUS", texts))
	}
	return result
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

// substitute runs the body of $(...), until nothing holds its output open.
func (s *shell) substitute(c call, body []*syntax.Stmt) int {
	var text capture
	captured := &output{to: &text}
	sub := s.subshell(streams{c.stdin, captured, c.stderr})
	if !s.options.inheritErrexit {
		_ = interp.Params("+e")(sub.runner)
	}
	status := sub.run(body)
	captured.closeAtEOF(s.ctx)
	_, _ = c.stdout.Write(text.bytes())
	return status
}

// timed is the time keyword. The interpreter's own reports on stdout.
func (s *shell) timed(c call, body []*syntax.Stmt) int {
	start := time.Now()
	status := s.evaluate(body)
	elapsed := time.Since(start)
	fmt.Fprintf(c.stderr, "\nreal\t%dm%.3fs\n", elapsed/time.Minute, (elapsed % time.Minute).Seconds())
	return status
}
