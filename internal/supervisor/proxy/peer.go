package proxy

import (
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"

	"devctl/slots/ports"
)

// strangerHeader marks a request that the gateway or a proxy has passed on, to this machine, for
// another user. The next proxy would otherwise take it for the first one's own.
const strangerHeader = "X-Devctl-Other-User"

// A peer is the other end of a client's connection.
type peer struct {
	conn    net.Conn
	gateway bool // it came by the stack's private endpoint
	proven  atomic.Bool
}

type peerKey struct{}

func fromGateway(r *http.Request) bool {
	client, _ := r.Context().Value(peerKey{}).(*peer)
	return client != nil && client.gateway
}

func (p *Proxy) fromOwnUser(r *http.Request) bool {
	return ProvenBy(func(conn net.Conn) bool { return p.peerOf(conn) == ports.OwnProgram }, r)
}

// fromOwnContainer reports whether a request has the name that only the stack's containers
// know. It must also come through a process of this user's, since a command line may show the name.
func (p *Proxy) fromOwnContainer(t *routing, r *http.Request, host string) bool {
	named := t.containerHost != "" && subtle.ConstantTimeCompare([]byte(host), []byte(t.containerHost)) == 1
	return named && ProvenBy(func(conn net.Conn) bool { return p.peerOf(conn) != ports.Stranger }, r)
}

// ProvenBy reports whether a request to a NewServer provably comes from this user. A
// connection needs its proof only once.
func ProvenBy(isOwn func(net.Conn) bool, r *http.Request) bool {
	client := r.Context().Value(peerKey{}).(*peer)
	if !client.proven.Load() && (client.gateway || isOwn(client.conn)) {
		client.proven.Store(true)
	}
	return client.proven.Load() && r.Header.Get(strangerHeader) == ""
}

// isLocal reports whether a host is this machine's loopback.
func isLocal(host string) bool {
	address, _ := netip.ParseAddr(host)
	return ports.IsLocalhost(host) || address.IsLoopback() || address.IsUnspecified()
}
