package relay

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync"
	"time"

	"devctl/sys/ipc"
)

const (
	// flowTimeout is how long a sender of datagrams is remembered, for the answers to it.
	flowTimeout = time.Minute
	maxDatagram = 64 << 10
)

func forwardStreams(life context.Context, listener net.Listener, port int, network Network) {
	defer context.AfterFunc(life, func() { listener.Close() })()
	ipc.Serve(listener, func(conn net.Conn) { forwardStream(life, conn.(*net.TCPConn), port, network) })
}

func forwardStream(life context.Context, client *net.TCPConn, port int, network Network) {
	defer client.Close()
	var server *net.TCPConn
	if network.admits(client.RemoteAddr().(*net.TCPAddr).AddrPort()) {
		server = dialLoopback(life, port)
	}
	if server == nil {
		_ = client.SetLinger(0) // a reset is the nearest thing to a refusal
		return
	}
	defer server.Close()
	defer context.AfterFunc(life, func() { client.Close(); server.Close() })()
	var upload sync.WaitGroup
	upload.Go(func() { copyStream(server, client) })
	copyStream(client, server)
	upload.Wait()
}

// dialLoopback returns nil if nothing listens on either loopback address.
func dialLoopback(ctx context.Context, port int) *net.TCPConn {
	for _, host := range []string{"127.0.0.1", "::1"} {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(port))); err == nil {
			return conn.(*net.TCPConn)
		}
	}
	return nil
}

// copyStream passes on the end of a stream as what it was: orderly, or a reset.
func copyStream(to, from *net.TCPConn) {
	if _, err := io.Copy(to, from); err == nil {
		_ = to.CloseWrite()
		return
	}
	_ = to.SetLinger(0)
	to.Close()
}

// forwardDatagrams gives each sender a socket of its own on the host.
func forwardDatagrams(life context.Context, inside *net.UDPConn, port int, network Network) {
	defer context.AfterFunc(life, func() { inside.Close() })()
	var flows sync.Map // netip.AddrPort to *net.UDPConn
	for buffer := make([]byte, maxDatagram); life.Err() == nil; {
		n, sender, err := inside.ReadFromUDPAddrPort(buffer)
		if err != nil || !network.admits(sender) {
			continue
		}
		flow, known := flows.Load(sender)
		if !known {
			server, err := net.DialUDP("udp4", nil, &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
			if err != nil {
				continue
			}
			flow = server
			flows.Store(sender, server)
			go func() {
				defer server.Close()
				defer flows.Delete(sender)
				defer context.AfterFunc(life, func() { server.Close() })()
				forwardAnswers(server, inside, sender)
			}()
		}
		server := flow.(*net.UDPConn)
		_ = server.SetReadDeadline(time.Now().Add(flowTimeout))
		_, _ = server.Write(buffer[:n]) // a datagram may be lost
	}
}

func forwardAnswers(server, inside *net.UDPConn, sender netip.AddrPort) {
	for buffer := make([]byte, maxDatagram); ; {
		n, err := server.Read(buffer)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			_, _ = inside.WriteToUDPAddrPort(buffer[:n], sender)
		}
	}
}
