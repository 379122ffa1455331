package ipc

import (
	"errors"
	"net"
	"time"
)

// retryPause is the wait after a failed Accept, as when the process or the
// machine is out of descriptors.
const retryPause = 50 * time.Millisecond

// Serve calls handle, in a goroutine of its own, for each connection. It returns
// only once the listener is closed: any other failure may pass.
func Serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			go handle(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(retryPause)
		}
	}
}
