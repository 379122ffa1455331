package ipc

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"time"

	"devctl/sys/statefile"
)

const (
	endpointVersion  = 1
	handshakeTimeout = 5 * time.Second
	acceptPause      = 10 * time.Millisecond
)

// An endpointFile is the private file behind a TCP endpoint. Each side proves that it
// has read the file, because another program may have taken a dead listener's port,
// and must not be sent anyone's environment.
type endpointFile struct {
	Port        int    `json:"port"`
	ClientToken string `json:"client_token"`
	ServerToken string `json:"server_token"`
}

// tcpListener is Windows' transport. It builds everywhere so that it is tested
// everywhere.
type tcpListener struct {
	net.Listener
	endpointFile endpointFile
	admitted     chan net.Conn
	open         context.Context
	close        func() error
}

func listenTCP(path string) (net.Listener, error) {
	inner, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	t := endpointFile{Port: inner.Addr().(*net.TCPAddr).Port, ClientToken: rand.Text(), ServerToken: rand.Text()}
	if err := statefile.Save(path, endpointVersion, t); err != nil {
		inner.Close()
		return nil, err
	}
	open, cancel := context.WithCancel(context.Background())
	l := &tcpListener{Listener: inner, endpointFile: t, admitted: make(chan net.Conn), open: open}
	l.close = sync.OnceValue(func() error {
		cancel()
		return errors.Join(statefile.RemoveAll(path), inner.Close())
	})
	go l.serve()
	return l, nil
}

func (l *tcpListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.admitted:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *tcpListener) Close() error { return l.close() }

func (l *tcpListener) serve() {
	for l.open.Err() == nil {
		conn, err := l.Listener.Accept()
		if err != nil {
			time.Sleep(acceptPause) // out of handles until a handshake times out
			continue
		}
		go l.authenticate(conn)
	}
}

func (l *tcpListener) authenticate(conn net.Conn) {
	keep := context.AfterFunc(l.open, func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	proven := receive(conn, l.endpointFile.ClientToken) && send(conn, l.endpointFile.ServerToken)
	_ = conn.SetDeadline(time.Time{})
	if keep() && proven {
		select {
		case l.admitted <- conn:
			return
		case <-l.open.Done():
		}
	}
	conn.Close()
}

func dialTCP(path string) (net.Conn, error) {
	t, err := statefile.Load[endpointFile](path, endpointVersion)
	if err != nil {
		return nil, err
	}
	conn, err := net.DialTimeout("tcp4", "127.0.0.1:"+strconv.Itoa(t.Port), handshakeTimeout)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if !send(conn, t.ClientToken) || !receive(conn, t.ServerToken) {
		conn.Close()
		return nil, fmt.Errorf("nobody listens at %s: what holds port %d doesn't know its token", path, t.Port)
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, nil
}

func send(conn net.Conn, token string) bool {
	_, err := io.WriteString(conn, token)
	return err == nil
}

func receive(conn net.Conn, token string) bool {
	got := make([]byte, len(token))
	_, err := io.ReadFull(conn, got)
	return err == nil && token != "" && subtle.ConstantTimeCompare(got, []byte(token)) == 1
}
