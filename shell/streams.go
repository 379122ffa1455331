package shell

import (
	"io"
	"os"
	"reflect"
	"sync"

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
