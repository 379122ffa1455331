package ipc

import (
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"devctl/sys/statefile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempDir(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() { check(t, Clear(dir)) })
	return dir
}

// converse checks that the next connection accepted is the one dialled here.
func converse(t *testing.T, listener net.Listener, dial func(string) (net.Conn, error), path string) {
	t.Helper()
	client, err := dial(path)
	check(t, err)
	fmt.Fprint(client, "hello")
	client.Close()
	server, err := listener.Accept()
	check(t, err)
	defer server.Close()
	if got, err := io.ReadAll(server); string(got) != "hello" {
		t.Errorf("received %q, %v", got, err)
	}
}

func TestLifecycle(t *testing.T) {
	for name, c := range map[string]struct {
		path   string
		listen func(string) (net.Listener, error)
		dial   func(string) (net.Conn, error)
	}{
		"short": {"run/s", Listen, Dial},
		"long":  {strings.Repeat("long", 30), Listen, Dial},
		"tcp":   {"s", listenTCP, dialTCP},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(tempDir(t), c.path)
			for range 2 {
				if _, err := c.dial(path); err == nil {
					t.Fatal("dialled nobody")
				}
				listener, err := c.listen(path)
				check(t, err)
				converse(t, listener, c.dial, path)
				check(t, listener.Close())
				if _, err := listener.Accept(); !errors.Is(err, net.ErrClosed) {
					t.Errorf("Accept after Close gave %v", err)
				}
			}
		})
	}
}

func TestOnlyTokenHoldersAreAccepted(t *testing.T) {
	path := filepath.Join(tempDir(t), "s")
	listener, err := listenTCP(path)
	check(t, err)
	defer listener.Close()
	silent, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer silent.Close()
	wrong, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer wrong.Close()
	fmt.Fprint(wrong, strings.Repeat("A", 99))
	if reply, _ := io.ReadAll(wrong); len(reply) > 0 {
		t.Errorf("a wrong token was answered with %q", reply)
	}
	converse(t, listener, dialTCP, path)
}

func TestDialRefusesAStrangerOnAStalePort(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			conn.Close()
		}
	}()
	path := filepath.Join(tempDir(t), "s")
	check(t, statefile.Save(path, endpointVersion, endpointFile{echo.Addr().(*net.TCPAddr).Port, "client", "server"}))
	if _, err := dialTCP(path); err == nil || !strings.Contains(err.Error(), "nobody listens") {
		t.Errorf("got %v", err)
	}
}
