package proxy

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	"devctl/slots/ports"
)

// strangerHeader marks a request that a proxy has passed on, to this machine, for
// another user. The next proxy would otherwise take it for the first one's own.
const strangerHeader = "X-Devctl-Other-User"

// A peer is the other end of a client's connection.
type peer struct {
	conn   net.Conn
	proven atomic.Bool
}

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerKey{}, &peer{conn: conn})
}

// fromOwnUser reports whether a request provably comes from the user whose stack
// this is. A connection needs its proof only once.
func (p *Proxy) fromOwnUser(r *http.Request) bool {
	client := r.Context().Value(peerKey{}).(*peer)
	if !client.proven.Load() && p.peerIsOwn(client.conn) {
		client.proven.Store(true)
	}
	return client.proven.Load() && r.Header.Get(strangerHeader) == ""
}

// isLocal reports whether a host is this machine's loopback.
func isLocal(host string) bool {
	address, _ := netip.ParseAddr(host)
	return ports.IsLocalhost(host) || address.IsLoopback() || address.IsUnspecified()
}
