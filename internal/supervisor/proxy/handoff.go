package proxy

import (
	"context"
	"net"
	"net/http"
	"net/http/httputil"
	"time"
)

// clientHeader carries the address of the gateway's client to the stack's proxy.
const clientHeader = "X-Devctl-Client"

// A Handoff is the gateway's side of the way to stacks' proxies. It adds to a request
// only what the proxy can't see for itself: where it came from, and whose it is.
type Handoff struct {
	transports *transports
	buffers    bufferPool
	peerIsOwn  func(net.Conn) bool
}

// NewHandoff takes the function that connects to a stack's ServeGateway, by the stack's name.
func NewHandoff(dial func(stack string) (net.Conn, error), peerIsOwn func(net.Conn) bool) *Handoff {
	return &Handoff{peerIsOwn: peerIsOwn, transports: newTransports(&http.Transport{
		IdleConnTimeout: 90 * time.Second,
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			stack, _, _ := net.SplitHostPort(address)
			return dial(stack)
		},
	})}
}

// Pass hands a request for a NewServer to a stack's proxy. If that gives no answer it
// calls failed, with dial's error if that is the cause.
func (h *Handoff) Pass(w http.ResponseWriter, r *http.Request, stack string, failed func(error)) {
	rewrite := func(request *httputil.ProxyRequest) {
		out := request.Out
		out.URL.Scheme, out.URL.Host, out.URL.RawQuery = "http", stack, r.URL.RawQuery
		out.Header.Set(clientHeader, r.RemoteAddr)
		if !ProvenBy(h.peerIsOwn, r) {
			out.Header.Set(strangerHeader, "1")
		}
	}
	relay(w, r, rewrite, h.transports, &h.buffers, failed)
}

// ServeGateway serves a Handoff's requests, until Close or the listener's end. Only this
// user may be able to connect to the listener, and a table must have been applied.
func (p *Proxy) ServeGateway(listener net.Listener) {
	server := NewServer(func(w http.ResponseWriter, r *http.Request) {
		r.RemoteAddr = r.Header.Get(clientHeader)
		r.Header.Del(clientHeader)
		p.serve(w, r)
	})
	server.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, peerKey{}, &peer{conn: conn, gateway: true})
	}
	server.BaseContext = func(net.Listener) context.Context { return p.life }
	p.serving.Go(func() { _ = server.Serve(listener) })
	p.serving.Go(func() {
		<-p.life.Done()
		server.Close()
	})
}
