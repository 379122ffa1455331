package ipc

import (
	"net"
	"syscall"
	"testing"
	"testing/synctest"
)

// A scriptedListener gives each of its errors in turn, and a connection for nil.
type scriptedListener struct {
	net.Listener
	errs []error
}

func (l *scriptedListener) Accept() (net.Conn, error) {
	err := l.errs[0]
	l.errs = l.errs[1:]
	return nil, err
}

func TestServeOutlivesAFailedAccept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handled := make(chan bool, 3)
		closed := &net.OpError{Op: "accept", Err: net.ErrClosed}
		Serve(&scriptedListener{errs: []error{nil, syscall.EMFILE, syscall.ENOMEM, nil, closed, nil}}, func(net.Conn) { handled <- true })
		synctest.Wait()
		if len(handled) != 2 {
			t.Errorf("it handled %d connections, want 2", len(handled))
		}
	})
}
