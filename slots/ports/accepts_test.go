package ports

import (
	"io"
	"net"
	"runtime"
	"testing"
	"time"
)

func TestServes(t *testing.T) {
	for name, answer := range map[string]func(*net.TCPConn){
		"hangs up": func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn); conn.Close() },
		"greets":   func(conn *net.TCPConn) { _, _ = io.WriteString(conn, "hello\n"); conn.Close() },
		"resets":   func(conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn); _ = conn.SetLinger(0); conn.Close() },
		"is busy":  nil,
	} {
		listener, port := listenOnLoopback(t)
		go func() {
			for answer != nil {
				conn, err := listener.AcceptTCP()
				if err != nil {
					return
				}
				answer(conn)
			}
		}()
		if err := Serves(t.Context(), port); err != nil {
			t.Errorf("a server that %s: %v", name, err)
		}
	}
}

func TestAPortThatIsOnlyTriedResetsItsClient(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Wine reports an orderly end")
	}
	listener, port := listenOnLoopback(t)
	conn, err := connectLoopback(t.Context(), port)
	if err != nil {
		t.Fatal(err)
	}
	listener.Close()
	if !isReset(conn, time.Minute) {
		t.Error("a connection that nobody took passes for answered")
	}
}

// As a loop around `nc -l` does.
func TestAServerThatListensAnewForEachClientServes(t *testing.T) {
	listener, port := listenOnLoopback(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			listener.Close()
			conn.Close()
		}
	}()
	if err := serves(t.Context(), port, time.Minute); err != nil {
		t.Error(err)
	}
}

func listenOnLoopback(t *testing.T) (*net.TCPListener, int) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}
