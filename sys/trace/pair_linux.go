//go:build amd64 || arm64

package trace

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Pair returns the two ends of a connection that can carry files as well as bytes.
func Pair() (tracer, traced *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "tracer"), os.NewFile(uintptr(fds[1]), "traced"), nil
}

// Send gives the other end of a Pair a copy of a file, which may be nil.
func Send(end, file *os.File) error {
	var rights []byte
	if file != nil {
		rights = unix.UnixRights(int(file.Fd()))
	}
	return restarting(func() error { return unix.Sendmsg(int(end.Fd()), []byte{0}, rights, nil, unix.MSG_NOSIGNAL) })
}

// Receive waits for what Send has sent.
func Receive(end *os.File) (*os.File, error) {
	control := make([]byte, unix.CmsgSpace(4))
	var n, size int
	err := restarting(func() (err error) {
		n, size, _, _, err = unix.Recvmsg(int(end.Fd()), make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err != nil {
		return nil, err
	} else if n == 0 {
		return nil, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "received"), nil
}

func restarting(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
