package coreutils

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
)

const chunkSize = 64 << 10

// IsDevice reports whether name is one of the /dev files that the utilities
// provide on every system.
func IsDevice(name string) bool {
	return name == "/dev/null" || name == "/dev/stdin" || name == "/dev/stdout" || name == "/dev/stderr"
}

// await returns the result of a call that may block for ever, or abandons it when ctx ends.
func await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	var value, zero T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return zero, ctx.Err()
	}
}

// regular returns the regular file behind a stream, or nils.
func regular[Stream any](stream Stream) (*os.File, fs.FileInfo) {
	if f, ok := any(stream).(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return f, info
		}
	}
	return nil, nil
}

// input is a stream that an invocation reads until it is stopped.
type input struct {
	inv   *invocation
	from  io.Reader
	owned io.Closer   // nil for the caller's stream
	file  *os.File    // set only for a regular file
	info  fs.FileInfo // likewise
	spare []byte      // an abandoned read may yet fill it
}

func (in *input) Read(p []byte) (int, error) {
	in.inv.flush()
	if err := in.inv.ctx.Err(); err != nil {
		return 0, err
	}
	if in.file != nil {
		return in.file.Read(p)
	}
	if in.spare == nil {
		in.spare = make([]byte, chunkSize)
	}
	spare := in.spare[:min(len(p), chunkSize)]
	n, err := await(in.inv.ctx, func() (int, error) { return in.from.Read(spare) })
	return copy(p, spare[:n]), err
}

func (in *input) Close() {
	if in.owned != nil {
		// Closing a pipe can wait for an abandoned read.
		_, _ = await(in.inv.ctx, func() (struct{}, error) { return struct{}{}, in.owned.Close() })
	}
}

// isOutput reports whether copying in to stdout would feed on itself.
func (in *input) isOutput() bool {
	_, out := regular(in.inv.Stdout)
	return in.file != nil && out != nil && in.info.Size() > 0 && os.SameFile(in.info, out)
}

var (
	errIsDir    = errors.New("is a directory")
	errIsOutput = errors.New("it is also the output")
	errDevice   = errors.New("it is a device")
)

// open opens an operand for reading; "-" is stdin.
func (inv *invocation) open(name string) (*input, error) {
	in := &input{inv: inv, from: strings.NewReader("")}
	switch {
	case name == "-" || name == "/dev/stdin":
		if inv.Stdin != nil {
			in.from = inv.Stdin
		}
	case !IsDevice(name):
		f, err := inv.openFile(name, os.O_RDONLY, 0)
		if err != nil {
			return nil, err
		}
		in.from, in.owned = f, f
	}
	in.file, in.info = regular(in.from)
	return in, nil
}

// openFile is os.OpenFile, but can be stopped while a named pipe waits for its other end.
func (inv *invocation) openFile(name string, flags int, perm fs.FileMode) (*os.File, error) {
	if err := inv.ctx.Err(); err != nil {
		return nil, err
	}
	open := func() (*os.File, error) { return os.OpenFile(inv.path(name), flags, perm) }
	switch info, err := inv.stat(name); {
	case err != nil || info.Mode().IsRegular():
		return open()
	case info.IsDir():
		return nil, errIsDir
	}
	return await(inv.ctx, open)
}

// inputs are the operands, or stdin if there are none.
func (inv *invocation) inputs() []string {
	if len(inv.operands) == 0 {
		return []string{"-"}
	}
	return inv.operands
}

// read passes the named input to use, and reports either's failure.
func (inv *invocation) read(name string, use func(*input) error) bool {
	in, err := inv.open(name)
	if err == nil {
		defer in.Close()
		err = use(in)
	}
	return inv.check(err, "read", name)
}

// copyOut copies from to stdout.
func (inv *invocation) copyOut(from io.Reader) error {
	// Hide ReadFrom, which would read into the buffer that reading flushes.
	_, err := io.Copy(struct{ io.Writer }{inv.out}, from)
	return err
}

// output is a stream that is written until ctx ends.
type output struct {
	ctx    context.Context
	to     io.Writer
	owned  io.Closer   // nil for the caller's stream
	failed func(error) // may be nil
}

func (o *output) Write(p []byte) (n int, err error) {
	if err := o.ctx.Err(); err != nil {
		return 0, err
	}
	// Only a file may be left with a write in progress: the caller could be
	// about to look at any other writer.
	if _, isFile := o.to.(*os.File); isFile {
		own := bytes.Clone(p)
		n, err = await(o.ctx, func() (int, error) { return o.to.Write(own) })
	} else {
		n, err = o.to.Write(p)
	}
	if err != nil && o.failed != nil {
		o.failed(err)
	}
	return n, err
}

func (o *output) Close() error {
	if o.owned == nil {
		return nil
	}
	return o.owned.Close()
}

// create opens an operand for writing, with os.O_TRUNC or os.O_APPEND.
func (inv *invocation) create(name string, how int, perm fs.FileMode) (*output, error) {
	o := &output{ctx: inv.ctx}
	switch name {
	case "/dev/null":
		o.to = io.Discard
	case "/dev/stdout":
		o.to = inv.out
	case "/dev/stderr":
		o.to = inv.Stderr
	case "/dev/stdin":
		return nil, errors.New("it is the input")
	default:
		_, statErr := inv.stat(name)
		f, err := inv.openFile(name, os.O_WRONLY|os.O_CREATE|how, inv.masked(perm))
		if err != nil {
			return nil, err
		}
		if isMissing(statErr) {
			_ = inv.unmask(name, inv.masked(perm)) // some file systems have no modes
		}
		o.to, o.owned = f, f
	}
	return o, nil
}
