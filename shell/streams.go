package shell

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	"mvdan.cc/sh/v3/interp"
)

// streams are a command's standard input, output and error.
type streams struct {
	stdin          *os.File // nil for the null device
	stdout, stderr io.Writer
}

func (st streams) attach(runner *interp.Runner) error {
	return interp.StdIO(st.stdin, st.stdout, st.stderr)(runner)
}

func (st streams) orDiscard() streams {
	if st.stdout == nil {
		st.stdout = io.Discard
	}
	if st.stderr == nil {
		st.stderr = io.Discard
	}
	return st
}

// jobStreams returns a job's streams, and a function that ends their use.
func jobStreams(job Job) (st streams, flush func()) {
	var outputs []*output
	wrap := func(w io.Writer) io.Writer {
		if _, isFile := w.(*os.File); isFile || w == io.Discard {
			return w
		}
		if len(outputs) == 0 || !reflect.ValueOf(w).Comparable() || outputs[0].to != w {
			outputs = append(outputs, &output{to: w})
		}
		return outputs[len(outputs)-1]
	}
	st = streams{job.Stdin, job.Stdout, job.Stderr}.orDiscard()
	st.stdout, st.stderr = wrap(st.stdout), wrap(st.stderr)
	return st, func() {
		for _, o := range outputs {
			o.close()
		}
	}
}

var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) })

// files returns the streams as a program gets them.
func (st streams) files() (files [3]*os.File, err error) {
	if files[0] = st.stdin; st.stdin == nil {
		files[0], err = nullDevice()
	}
	for i, w := range []io.Writer{st.stdout, st.stderr} {
		if err == nil {
			files[i+1], err = fileOf(w)
		}
	}
	return files, err
}

func fileOf(w io.Writer) (*os.File, error) {
	switch w := w.(type) {
	case *os.File:
		return w, nil
	case *pipeEnd:
		return w.file, nil
	case *output:
		return w.file()
	case borrowed:
		return fileOf(w.Writer)
	}
	return nullDevice()
}

// output lets builtins and programs share a writer that isn't a file. It makes
// a pipe only when a program needs one, and from then on sends everything
// through it, to keep the order.
type output struct {
	to io.Writer

	mu      sync.Mutex
	pipe    *os.File
	closed  bool
	closing atomic.Bool
	copied  chan struct{} // closed once to is no longer used
}

// endMark follows the last of the script's own output in the pipe. The end of
// file is no use for that, since a daemon may hold the pipe for ever.
const endMark = "\x00\xff\x93devctl\xc1end\xf5\x1b\x07\xfe\x00"

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed:
		return 0, os.ErrClosed
	case o.pipe != nil:
		return o.pipe.Write(data)
	}
	return o.to.Write(data)
}

func (o *output) file() (*os.File, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return nullDevice()
	}
	if o.pipe == nil {
		reader, writer, err := outputPipe()
		if err != nil {
			return nil, err
		}
		o.pipe, o.copied = writer, make(chan struct{})
		go o.copy(reader)
	}
	return o.pipe, nil
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// copy keeps reading if the writer fails, and after the mark: a program must
// neither block on its output nor die of it.
func (o *output) copy(reader *os.File) {
	defer reader.Close()
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
	var held []byte // may be the start of the mark
	for done := false; !done; {
		n, err := reader.Read(buffer[:])
		data := buffer[:n]
		if done = err != nil; o.closing.Load() {
			var found bool
			data, _, found = bytes.Cut(append(held, data...), []byte(endMark))
			if done = done || found; !done {
				safe := max(0, len(data)-len(endMark))
				data, held = data[:safe], data[safe:]
			}
		}
		if len(data) > 0 {
			_, _ = o.to.Write(data)
		}
	}
	close(o.copied)
	for err := error(nil); err == nil; {
		_, err = reader.Read(buffer[:])
	}
}

// shut refuses further writes, and returns the pipe if there is one.
func (o *output) shut() *os.File {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	return o.pipe
}

// close returns once all that was written so far has been copied.
func (o *output) close() {
	if pipe := o.shut(); pipe != nil {
		o.closing.Store(true)
		_, _ = pipe.WriteString(endMark)
		pipe.Close()
		<-o.copied
	}
}

// capture collects the output of $(...).
type capture struct {
	mu   sync.Mutex
	text []byte
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.text = append(c.text, data...)
	return len(data), nil
}

func (c *capture) bytes() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.text
}

// closeAtEOF returns once no program holds the pipe, or ctx has ended.
func (o *output) closeAtEOF(ctx context.Context) {
	if pipe := o.shut(); pipe != nil {
		pipe.Close()
		select {
		case <-o.copied:
		case <-ctx.Done():
		}
	}
}

// borrowed is one of the shell's outputs, opened again by its name under /dev.
type borrowed struct{ io.Writer }

func (borrowed) Read([]byte) (int, error) { return 0, io.EOF }
func (borrowed) Close() error             { return nil }

// handleOpen opens the files of redirections and of source.
func handleOpen(ctx context.Context, path string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	s, hc := shellOf(ctx), interp.HandlerCtx(ctx)
	// The system's /dev/stdout is devctl's, not the script's, and Windows has none.
	switch path {
	case "/dev/stdout", "/dev/fd/1":
		return borrowed{hc.Stdout}, nil
	case "/dev/stderr", "/dev/fd/2":
		return borrowed{hc.Stderr}, nil
	case "/dev/stdin", "/dev/fd/0":
		if stdin, ok := hc.Stdin.(*os.File); ok {
			return duplicate(stdin)
		}
		return os.Open(os.DevNull)
	case "/dev/null":
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	case sourcedFile:
		return scriptText{strings.NewReader(builtinCommand + " " + sourcedFile)}, nil
	}
	file, err := s.open(absolute(hc.Dir, path), flag)
	if err != nil {
		return nil, &fs.PathError{Op: s.name + ": cannot open", Path: s.redact(path), Err: rootCause(err)}
	}
	return file, nil
}

type scriptText struct{ io.Reader }

func (scriptText) Write([]byte) (int, error) { return 0, fs.ErrInvalid }
func (scriptText) Close() error              { return nil }

// rootCause drops the operation and path from an error, for a message that names them itself.
func rootCause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost says them
		return pathErr.Err
	}
	return err
}

// absolute doesn't clean the path, since link/.. is not the folder that holds link.
func absolute(dir, path string) string {
	switch {
	case path == "" || filepath.IsAbs(path) || filepath.VolumeName(path) != "":
		return path
	case os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + path
}
