//go:build unix

package shell

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"devctl/sys/proc"
)

func unixSignals() []namedSignal {
	return []namedSignal{
		{"USR1", syscall.SIGUSR1}, {"USR2", syscall.SIGUSR2}, {"CHLD", syscall.SIGCHLD}, {"CONT", syscall.SIGCONT},
		{"STOP", syscall.SIGSTOP}, {"TSTP", syscall.SIGTSTP}, {"TTIN", syscall.SIGTTIN}, {"TTOU", syscall.SIGTTOU},
		{"WINCH", syscall.SIGWINCH}, {"URG", syscall.SIGURG}, {"XCPU", syscall.SIGXCPU}, {"XFSZ", syscall.SIGXFSZ},
		{"VTALRM", syscall.SIGVTALRM}, {"PROF", syscall.SIGPROF}, {"IO", syscall.SIGIO}, {"SYS", syscall.SIGSYS},
	}
}

func findProgram(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", rootCause(err)
	case info.IsDir():
		return "", errFolder
	case unix.Access(path, unix.X_OK) != nil:
		return "", errNotExecutable
	case strings.Contains(path, "/../"): // which may lead through a link
		return path, nil
	}
	return filepath.Clean(path), nil
}

var errNotExecutable = errors.New("not executable; try chmod +x")

// What only Windows needs.

func isBatchFile(string) bool                   { return false }
func (*shell) adaptProgram(*proc.Program) error { return nil }

func duplicate(file *os.File) (*os.File, error) {
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, &fs.PathError{Op: "dup", Path: file.Name(), Err: err}
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

// open opens a file under the shell's umask.
func (s *shell) open(path string, flag int) (*os.File, error) {
	info, statErr := os.Stat(path)
	if statErr == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		s.InProcess()
		return openFIFO(s.ctx, path, flag)
	}
	if statErr == nil || s.limits.Umask == nil {
		return os.OpenFile(path, flag, 0o666)
	}
	mode := 0o666 &^ fs.FileMode(*s.limits.Umask)
	file, err := os.OpenFile(path, flag, mode)
	if err == nil {
		_ = file.Chmod(mode) // devctl's own umask may have taken more
	}
	return file, err
}

// readUntilDone reads only once that won't block, so that giving up takes nothing
// from the file. Once ctx has ended, the file may be closed under it.
func readUntilDone(ctx context.Context, file *os.File, buffer []byte) (int, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	if closed := raw.Control(func(fd uintptr) { err = awaitReadable(ctx, fd) }); closed != nil || err != nil {
		return 0, cmp.Or(closed, err)
	}
	return file.Read(buffer)
}

func awaitReadable(ctx context.Context, fd uintptr) error {
	watched := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
	if ready, _ := poll(watched, 0); ready > 0 {
		return nil
	}
	cancelled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer cancelled.Close()
	defer cancel.Close()
	defer context.AfterFunc(ctx, func() { cancel.Close() })()
	watched = append(watched, unix.PollFd{Fd: int32(cancelled.Fd()), Events: unix.POLLIN})
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = poll(watched, -1)
	}
	return ctx.Err()
}

// setTerminal turns echo or line editing off, and returns a function that undoes it.
func setTerminal(terminal *os.File, echo, lines bool) (restore func()) {
	fd := int(terminal.Fd())
	before, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return func() {}
	}
	mode := *before
	if !echo {
		mode.Lflag &^= unix.ECHO
	}
	if !lines {
		mode.Lflag &^= unix.ICANON
		mode.Cc[unix.VMIN], mode.Cc[unix.VTIME] = 1, 0
	}
	_ = unix.IoctlSetTermios(fd, setTermios, &mode)
	return func() { _ = unix.IoctlSetTermios(fd, setTermios, before) }
}
