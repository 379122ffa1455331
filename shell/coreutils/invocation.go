package coreutils

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"devctl/sys/proc"
)

// The statuses that a shell gives to what it can't run, and to death by SIGINT and by SIGPIPE.
const (
	statusCannotRun  = 126
	statusNotFound   = 127
	statusCancelled  = 130
	statusBrokenPipe = 141
)

// invocation is a utility at work on a call.
type invocation struct {
	*Call
	options
	tool     *tool
	operands []string
	status   int

	// ctx also ends when writing to out fails, so a utility needs no other check.
	ctx  context.Context
	stop context.CancelCauseFunc
	// out is flushed before every read, so a pipeline never waits on it.
	out *bufio.Writer
}

func (t *tool) invoke(parent context.Context, c *Call) int {
	if parent.Err() != nil {
		return statusCancelled
	}
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	inv := &invocation{Call: c, tool: t, ctx: ctx, stop: stop}
	inv.out = bufio.NewWriterSize(&output{ctx: parent, to: c.Stdout, failed: stop}, chunkSize)

	given, operands, err := t.parse(c.Args)
	if err != nil {
		inv.fail("%s", err)
		return inv.status
	}
	inv.options = given
	for _, i := range operands {
		inv.operands = append(inv.operands, c.Args[i])
	}
	t.run(inv)
	inv.flush()

	switch cause := context.Cause(ctx); {
	case parent.Err() != nil:
		return statusCancelled
	case cause == nil || errors.Is(cause, errAborted):
		return inv.status
	case proc.IsBrokenPipe(cause):
		return statusBrokenPipe
	default:
		fmt.Fprintf(c.Stderr, "%s: cannot write the output: %s\n", t.name, reason(cause))
		return t.trouble
	}
}

func (inv *invocation) stopped() bool { return inv.ctx.Err() != nil }

// The writes to out drop their errors, which invoke reports.

func (inv *invocation) flush()         { _ = inv.out.Flush() }
func (inv *invocation) write(p []byte) { _, _ = inv.out.Write(p) }
func (inv *invocation) print(s string) { _, _ = inv.out.WriteString(s) }

// announce prints a line under --verbose.
func (inv *invocation) announce(format string, args ...any) {
	if inv.has("verbose") {
		fmt.Fprintf(inv.out, format+"\n", args...)
	}
}

// warn prints a line on stderr, unless it is only a consequence of stopping.
func (inv *invocation) warn(format string, args ...any) {
	inv.flush()
	if !inv.stopped() {
		fmt.Fprintf(inv.Stderr, "%s: %s\n", inv.tool.name, fmt.Sprintf(format, args...))
	}
}

// fail reports a failure. The utility may go on with its other operands.
func (inv *invocation) fail(format string, args ...any) {
	inv.warn(format, args...)
	inv.status = inv.tool.trouble
}

var errAborted = errors.New("aborted")

// abort is fail for what the utility can't go on from.
func (inv *invocation) abort(format string, args ...any) {
	inv.fail(format, args...)
	inv.stop(errAborted)
}

// check reports whether err is nil, and otherwise fails with "cannot verb 'name'".
func (inv *invocation) check(err error, verb, name string) bool {
	if err != nil {
		inv.fail("cannot %s '%s': %s", verb, name, reason(err))
	}
	return err == nil
}

// need reports whether there are n operands or more, and otherwise fails.
func (inv *invocation) need(n int, usage string) bool {
	if len(inv.operands) < n {
		inv.fail("missing operand; usage: %s %s", inv.tool.name, usage)
	}
	return len(inv.operands) >= n
}

// reason is err without the system call and the absolute path, which the user didn't write.
func reason(err error) string {
	if errors.Is(err, fs.ErrNotExist) {
		return "no such file or directory"
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err.Error()
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err.Error()
	}
	return err.Error()
}
