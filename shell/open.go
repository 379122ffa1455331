package shell

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
)

// descriptorNamed reads a path such as /dev/stdout or /dev/fd/3. The system's
// own would be devctl's and not the script's, and Windows has none.
func descriptorNamed(path string) (fd int, ok bool) {
	switch path {
	case "/dev/stdin":
		return 0, true
	case "/dev/stdout":
		return 1, true
	case "/dev/stderr":
		return 2, true
	}
	number, ok := strings.CutPrefix(strings.Replace(path, "/proc/self/fd/", "/dev/fd/", 1), "/dev/fd/")
	fd, err := strconv.Atoi(number)
	return fd, ok && err == nil
}

// openFor opens the target of a redirection: a name, or the text of a document. The shell then owns the file.
func (s *shell) openFor(op syntax.RedirOperator, target string) (io.Writer, error) {
	var file *os.File
	var err error
	if strings.HasPrefix(op.String(), "<<") {
		if file, err = pipeFrom(target); err != nil {
			return nil, fmt.Errorf("cannot make a pipe: %w", err)
		}
	} else if fd, ok := descriptorNamed(target); ok {
		return s.copyOf(strconv.Itoa(fd))
	} else if file, err = s.openNamed(target, s.openFlag(op, target)); errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("%s exists, and noclobber is on; use >| to replace it", target)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", target, rootCause(err))
	}
	s.owned = append(s.owned, file)
	return file, nil
}

func (s *shell) openFlag(op syntax.RedirOperator, name string) int {
	switch op {
	case syntax.RdrIn:
		return os.O_RDONLY
	case syntax.RdrInOut:
		return os.O_RDWR | os.O_CREATE
	case syntax.AppOut, syntax.AppAll:
		return os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	if op != syntax.RdrClob && s.in.Has(compat.NoClobber) {
		if info, err := os.Stat(absolute(s.in.Dir, name)); err != nil || info.Mode().IsRegular() {
			return os.O_WRONLY | os.O_CREATE | os.O_EXCL
		}
	}
	return os.O_WRONLY | os.O_CREATE | os.O_TRUNC
}

func (s *shell) openNamed(name string, flag int) (*os.File, error) {
	if name == "/dev/null" {
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	}
	if parts := strings.Split(name, "/"); len(parts) == 5 && (strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/")) {
		return s.connect(parts[2], net.JoinHostPort(parts[3], parts[4]))
	}
	return s.open(absolute(s.in.Dir, name), flag)
}

// connect opens /dev/tcp/HOST/PORT or /dev/udp/HOST/PORT.
func (s *shell) connect(network, address string) (*os.File, error) {
	conn, err := new(net.Dialer).DialContext(s.ctx, network, address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.(interface{ File() (*os.File, error) }).File()
}

// pipeFrom returns a pipe that gives text.
func pipeFrom(text string) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fill := func() {
		_, _ = writer.WriteString(text) // the reader may not want it all
		writer.Close()
	}
	const fitsInAnyPipe = 512
	if len(text) <= fitsInAnyPipe {
		fill()
	} else {
		go fill()
	}
	return reader, nil
}

// rootCause drops the operation and path from an error, for a message that names them itself.
func rootCause(err error) error {
	if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // only the outermost says them
		return pathErr.Err
	}
	return err
}

func absolute(dir, path string) string { return compat.Absolute(dir, path) }
