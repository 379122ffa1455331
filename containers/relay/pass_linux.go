package relay

import (
	"errors"
	"net"
	"os"
	"syscall"
)

func send(to *net.UnixConn, socket *os.File) error {
	raw, err := socket.SyscallConn() // unlike Fd, it leaves the socket non-blocking
	if err != nil {
		return err
	}
	var sending error
	err = raw.Control(func(fd uintptr) { _, _, sending = to.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(fd)), nil) })
	return errors.Join(err, sending)
}

func receive(from *net.UnixConn) (*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, length, _, _, err := from.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:length])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("its helper sent no socket")
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fds[0]), "relay"), nil
}
