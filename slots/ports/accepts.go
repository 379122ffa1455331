package ports

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// Accepts returns nil if port accepts a connection on 127.0.0.1 or ::1.
func Accepts(ctx context.Context, port int) error {
	conn, err := connectLoopback(ctx, port)
	if err == nil {
		conn.Close()
	}
	return err
}

// acceptWait is how long a listener that takes no connection must last to count.
const acceptWait = 400 * time.Millisecond

// Serves is Accepts for a program that is starting. Vite and others first open their port
// only to see that it is free, and the system lets a client in meanwhile. It resets that
// client when the port closes, whereas a server answers or hangs up.
func Serves(ctx context.Context, port int) error {
	wait := acceptWait
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	return serves(ctx, port, wait)
}

func serves(ctx context.Context, port int, wait time.Duration) error {
	const mostResets = 3 // after which that is taken for the server's way of hanging up
	for range mostResets {
		conn, err := connectLoopback(ctx, port)
		if err != nil || !isReset(conn, wait) {
			return err
		}
	}
	return Accepts(ctx, port)
}

// isReset says goodbye, waits for the answer, and closes conn.
func isReset(conn *net.TCPConn, wait time.Duration) bool {
	defer conn.Close()
	err := errors.Join(conn.CloseWrite(), conn.SetReadDeadline(time.Now().Add(wait)))
	if err == nil {
		_, err = conn.Read(make([]byte, 1024))
	}
	return err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded)
}

func connectLoopback(ctx context.Context, port int) (*net.TCPConn, error) {
	conn, err := connect(ctx, netip.AddrFrom4([4]byte{127, 0, 0, 1}), port)
	if err == nil {
		return conn, nil
	}
	if conn, err := connect(ctx, netip.IPv6Loopback(), port); err == nil {
		return conn, nil
	}
	return nil, fmt.Errorf("port %d accepts no connection: %w", port, err)
}

// connect guards against TCP's self-connect: with nobody listening, the OS may
// pick port itself as the source. That is no listener, and only an abortive
// close keeps it from blocking the port for a minute. A real server gets an
// orderly close, since a reset crashes some.
func connect(ctx context.Context, address netip.Addr, port int) (*net.TCPConn, error) {
	dialer := net.Dialer{KeepAlive: -1, Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptLinger(socket(fd), syscall.SOL_SOCKET, syscall.SO_LINGER, &syscall.Linger{Onoff: 1})
		})
	}}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.String(), fmt.Sprint(port)))
	if err != nil {
		return nil, err
	}
	if conn.LocalAddr().String() == conn.RemoteAddr().String() {
		conn.Close()
		return nil, errors.New("connection refused")
	}
	tcp := conn.(*net.TCPConn)
	_ = tcp.SetLinger(-1)
	return tcp, nil
}
