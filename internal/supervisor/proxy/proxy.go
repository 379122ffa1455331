// Package proxy is a stack's reverse proxy: one loopback port, at which every
// service answers by name and routes by host and path.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/slots/ports"
)

// Services is what the proxy asks about a stack, for each request and from many
// goroutines at once.
type Services interface {
	// Lookup returns the service with a port whose Label is label.
	Lookup(label string) (service string, ok bool)
	// Await returns a service's port once it is ready, waiting while it starts
	// or restarts, until ctx ends. The error says why it is down.
	Await(ctx context.Context, service, portName string) (port int, err error)
	// Visit counts a request as open until leave. A service that is asleep is lazy,
	// and has yet to be ready.
	Visit(service string) (asleep bool, leave func())
	// Wake returns once a lazy service is ready, or has failed to be. Without start it
	// only follows a start that is under way. The error may quote the log.
	Wake(ctx context.Context, service string, start bool) error
	// Progress says how a Wake is going, and may quote the log.
	Progress(service string) string
}

// A Proxy serves the last Table applied to it. It is safe for concurrent use.
type Proxy struct {
	services   Services
	broker     *recipes.Broker
	transports *transports
	peerOf     func(net.Conn) ports.Peer
	buffers    bufferPool
	routing    atomic.Pointer[routing]

	// life is the parent of every request's context, so that Close also ends
	// WebSockets, which http.Server has let go of.
	life    context.Context
	end     context.CancelFunc
	serving sync.WaitGroup

	mu      sync.Mutex // orders Apply and Close
	binding *binding   // nil while there is no port
}

// A binding is a server on one port of both loopback addresses.
type binding struct {
	port      int
	listeners []net.Listener
	server    *http.Server
}

// A ListenError is Apply's error for a port that it can't have.
type ListenError struct {
	Port  int
	Cause error
}

func (e ListenError) Error() string {
	return fmt.Sprintf("cannot listen on port %d: %v", e.Port, e.Cause)
}

// New returns a Proxy that doesn't listen yet.
func New(services Services, broker *recipes.Broker) *Proxy {
	p := &Proxy{services: services, broker: broker, transports: newTransports(recipes.NewTransport()), peerOf: ports.PeerOf}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Apply swaps the table in place; a request in progress finishes under the one
// that it began with. It rebinds only if the port changed, and then lets the
// old port's requests finish. After an error, the proxy is as it was.
func (p *Proxy) Apply(table resolve.ProxyTable) error {
	next, err := compile(table)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return errors.New("the proxy is closed")
	}
	if p.binding != nil && p.binding.port == table.Port {
		p.routing.Store(next)
		return nil
	}
	var listeners []net.Listener
	if table.Port != 0 {
		listeners, err = Listen(table.Port)
		if err != nil {
			return ListenError{table.Port, errors.Unwrap(err)}
		}
	}
	p.routing.Store(next)
	p.drain()
	if table.Port != 0 {
		p.bind(table.Port, listeners)
	}
	return nil
}

// Port is the one that it listens on, or 0.
func (p *Proxy) Port() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.binding == nil {
		return 0
	}
	return p.binding.port
}

// Close frees the port and ends every connection.
func (p *Proxy) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
	p.drain()
	p.serving.Wait()
	p.transports.closeIdle()
}

func (p *Proxy) bind(port int, listeners []net.Listener) {
	server := NewServer(p.serve)
	server.BaseContext = func(net.Listener) context.Context { return p.life }
	for _, listener := range listeners {
		p.serving.Go(func() { _ = server.Serve(listener) }) // until drain closes it
	}
	p.binding = &binding{port, listeners, server}
}

// drain frees the port at once, and leaves its requests until Close to finish.
func (p *Proxy) drain() {
	old := p.binding
	if old == nil {
		return
	}
	p.binding = nil
	for _, listener := range old.listeners {
		listener.Close()
	}
	p.serving.Go(func() {
		_ = old.server.Shutdown(p.life) // Close cuts it short
		old.server.Close()
	})
}

// Listen binds 127.0.0.1 and, where it exists, ::1. It insists on both, since
// browsers would send localhost's requests to whoever holds the other.
func Listen(port int) ([]net.Listener, error) {
	v4, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return nil, err
	}
	v6, err := net.Listen("tcp6", "[::1]:"+strconv.Itoa(port))
	if err == nil {
		return []net.Listener{v4, v6}, nil
	}
	probe, absent := net.Listen("tcp6", "[::1]:0")
	if absent != nil {
		return []net.Listener{v4}, nil
	}
	probe.Close()
	v4.Close()
	return nil, err
}
