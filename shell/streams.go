package shell

import (
	"errors"
	"io"
	"maps"
	"os"
	"reflect"
	"sync"
)

// streams are a command's open descriptors.
type streams struct {
	stdin          *os.File // nil for the null device
	stdout, stderr io.Writer
	extra          map[int]io.Writer // 3 and up; never changed, since subshells share it
}

// jobStreams returns a job's streams, and a function that ends their use.
func jobStreams(job Job) (st streams, flush func()) {
	var outputs []*output
	wrap := func(w io.Writer) io.Writer {
		if w == nil {
			return io.Discard
		}
		if _, isFile := w.(*os.File); isFile || w == io.Discard {
			return w
		}
		if len(outputs) == 0 || !reflect.ValueOf(w).Comparable() || outputs[0].to != w {
			outputs = append(outputs, &output{to: w})
		}
		return outputs[len(outputs)-1]
	}
	return streams{stdin: job.Stdin, stdout: wrap(job.Stdout), stderr: wrap(job.Stderr)}, func() {
		for _, o := range outputs {
			o.close()
		}
	}
}

var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_RDWR, 0) })

// A standard stream that the script has closed is the null device opened the
// wrong way, so that using it fails as it should, in programs too.
var (
	closedInput  = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(os.DevNull, os.O_WRONLY, 0) })
	closedOutput = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })
)

var errClosed = errors.New("bad file descriptor")

type closedWriter struct{}

func (closedWriter) Write([]byte) (int, error) { return 0, errClosed }

// get returns what a descriptor is open on, or nil.
func (st streams) get(fd int) io.Writer {
	w := st.extra[fd]
	switch fd {
	case 0:
		if st.stdin == nil {
			return io.Discard
		} else if closed, _ := closedInput(); st.stdin != closed {
			return st.stdin
		}
	case 1:
		w = st.stdout
	case 2:
		w = st.stderr
	}
	if w == (closedWriter{}) {
		return nil
	}
	return w
}

// set closes the descriptor if w is nil.
func (st *streams) set(fd int, w io.Writer) (err error) {
	if w == nil && fd <= 2 {
		w = closedWriter{}
	}
	switch {
	case fd == 0 && w == (closedWriter{}):
		st.stdin, err = closedInput()
	case fd == 0:
		st.stdin, err = fileOf(w)
	case fd == 1:
		st.stdout = w
	case fd == 2:
		st.stderr = w
	default:
		extra := map[int]io.Writer{}
		maps.Copy(extra, st.extra)
		extra[fd], st.extra = w, extra
		if w == nil {
			delete(extra, fd)
		}
	}
	return err
}

func (st streams) file(fd int) (*os.File, error) {
	w := st.get(fd)
	if w == nil {
		return nil, errClosed
	}
	return fileOf(w)
}

// uses reports whether any descriptor is open on file.
func (st streams) uses(file *os.File) bool {
	for _, w := range st.extra {
		if isOn(w, file) {
			return true
		}
	}
	return st.stdin == file || isOn(st.stdout, file) || isOn(st.stderr, file)
}

func isOn(w io.Writer, file *os.File) bool {
	pipe, isPipe := w.(*pipeEnd)
	return w == io.Writer(file) || isPipe && pipe.file == file
}

// files returns the streams as a program gets them.
func (st streams) files() (stdio [3]*os.File, extra []*os.File, err error) {
	stdio[0] = st.stdin
	if st.stdin == nil {
		stdio[0], err = nullDevice()
	}
	for i, w := range []io.Writer{st.stdout, st.stderr} {
		if err == nil {
			stdio[i+1], err = fileOf(w)
		}
	}
	for fd, w := range st.extra {
		extra = append(extra, make([]*os.File, max(0, fd-2-len(extra)))...)
		if err == nil {
			extra[fd-3], err = fileOf(w)
		}
	}
	return stdio, extra, err
}

func fileOf(w io.Writer) (*os.File, error) {
	switch w := w.(type) {
	case *os.File:
		return w, nil
	case *pipeEnd:
		return w.file, nil
	case *output:
		return w.file()
	case closedWriter:
		return closedOutput()
	}
	return nullDevice()
}
