package relay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"sync"
)

const (
	socketType = "unix"
	socketName = "relay.sock"
)

// A Relay is the host's side.
type Relay struct {
	folder   *os.File
	listener *net.UnixListener
	life     context.Context
	end      context.CancelFunc
	serving  sync.WaitGroup
}

// A Network is the stack's, as the helper has it.
type Network struct {
	Subnet  netip.Prefix
	Gateway netip.Addr
}

// admits reports whether an address is that of one of the stack's containers. The
// host's own programs come from the gateway, and so does whatever it masquerades.
func (n Network) admits(peer netip.AddrPort) bool {
	address := peer.Addr().Unmap()
	return n.Subnet.Contains(address) && address != n.Gateway
}

// Listen opens the socket for a helper, in a private folder under dir. Close the result.
func Listen(dir string) (*Relay, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(dir, "relay-")
	if err != nil {
		return nil, err
	}
	r := &Relay{}
	r.life, r.end = context.WithCancel(context.Background())
	if r.folder, err = os.Open(path); err != nil {
		return nil, err
	}
	// By its descriptor, the folder's path is short enough for a socket's address.
	r.listener, err = net.ListenUnix(socketType, &net.UnixAddr{Name: fmt.Sprintf("/proc/self/fd/%d/%s", r.folder.Fd(), socketName)})
	if err == nil {
		r.listener.SetUnlinkOnClose(false)
		err = os.Chmod(r.Socket(), 0o666) // for the helper, whoever it is to the host
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Socket is the path to mount in the helper.
func (r *Relay) Socket() string { return filepath.Join(r.folder.Name(), socketName) }

// Serve takes the ports' sockets from the helper, and relays them until Close. ctx
// bounds only the wait for the helper.
func (r *Relay) Serve(ctx context.Context, ports []Port, network Network) error {
	defer context.AfterFunc(ctx, r.stopListening)()
	helper, err := r.listener.AcceptUnix()
	r.stopListening()
	if err != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	context.AfterFunc(r.life, func() { helper.Close() })
	defer context.AfterFunc(ctx, func() { helper.Close() })()
	for _, port := range ports {
		socket, err := receive(helper)
		if err == nil {
			err = errors.Join(r.forward(socket, port, network), socket.Close())
		}
		if err != nil {
			return fmt.Errorf("port %s: %w", port, err)
		}
	}
	return nil
}

func (r *Relay) forward(socket *os.File, port Port, network Network) error {
	if port.UDP {
		conn, err := net.FilePacketConn(socket)
		if err != nil {
			return err
		}
		r.serving.Go(func() { forwardDatagrams(r.life, conn.(*net.UDPConn), port.Number, network) })
		return nil
	}
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	r.serving.Go(func() { forwardStreams(r.life, listener, port.Number, network) })
	return nil
}

func (r *Relay) stopListening() {
	if r.listener != nil {
		r.listener.Close()
	}
	os.RemoveAll(r.folder.Name())
}

// Close ends every connection, and with that the helper.
func (r *Relay) Close() {
	r.stopListening()
	r.folder.Close()
	r.end()
	r.serving.Wait()
}
