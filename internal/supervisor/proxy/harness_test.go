package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
)

// A stack gives each service's answer to Await.
type stack map[string]func(ctx context.Context, portName string) (int, error)

func (s stack) Lookup(label string) (string, bool) {
	for name := range s {
		if config.HostLabel(name) == label {
			return name, true
		}
	}
	return "", false
}

func (s stack) Await(ctx context.Context, service, portName string) (int, error) {
	return s[service](ctx, portName)
}

func (stack) Visit(string) (bool, func())              { return false, func() {} }
func (stack) Wake(context.Context, string, bool) error { return nil }
func (stack) Progress(string) string                   { return "" }

func at(port int) func(context.Context, string) (int, error) {
	return func(context.Context, string) (int, error) { return port, nil }
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }

// backend starts a server and returns its port.
func backend(t testing.TB, handler http.HandlerFunc) int {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return portOf(server.Listener)
}

// echo answers with its name, the request's target and its body.
func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, name, " ", r.RequestURI, string(body))
	}
}

// A running proxy, with a client for it.
type running struct {
	*Proxy
	table  resolve.ProxyTable
	client *http.Client
}

func start(t testing.TB, services stack, table resolve.ProxyTable) *running {
	transport := recipes.NewTransport()
	transport.DisableCompression = true
	transport.MaxIdleConnsPerHost = 16
	p := &running{New(services, recipes.NewBroker()), table, &http.Client{Transport: transport}}
	t.Cleanup(p.Close)
	t.Cleanup(transport.CloseIdleConnections)
	p.move(t)
	return p
}

// move applies the table at a free port. Another program may take a port
// between our finding it free and the proxy's binding it.
func (p *running) move(t testing.TB) {
	var err error
	for range 10 {
		p.table.Port = unusedPort(t)
		if err = p.Apply(p.table); err == nil {
			return
		}
	}
	t.Fatal(err)
}

func unusedPort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return portOf(listener)
}

// request is for a target such as "api.localhost/path". It goes to the proxy's
// own address, whatever the host.
func (p *running) request(method, target string, body io.Reader, headers ...string) *http.Request {
	host, path, _ := strings.Cut(target, "/")
	r, err := http.NewRequest(method, fmt.Sprintf("http://127.0.0.1:%d/%s", p.table.Port, path), body)
	if err != nil {
		panic(err)
	}
	r.Host = fmt.Sprint(host, ":", p.table.Port)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	return r
}

// do returns the reply's status and body, or else the error.
func (p *running) do(r *http.Request) string {
	reply, err := p.client.Do(r)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(reply.StatusCode, " ", string(body))
}

// want checks a GET's whole reply, or the start of a refusal.
func (p *running) want(t *testing.T, target, want string, headers ...string) {
	t.Helper()
	got := p.do(p.request(http.MethodGet, target, nil, headers...))
	if got != want && (strings.HasPrefix(want, "200") || !strings.HasPrefix(got, want)) {
		t.Errorf("%s %q: got %q, want %q", target, headers, got, want)
	}
}

func literal(parts ...any) recipes.Text { return recipes.Text{{Literal: fmt.Sprint(parts...)}} }
