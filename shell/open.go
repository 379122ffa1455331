package shell

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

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
