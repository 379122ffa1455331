package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/internal/testenv"
	"devctl/slots"
	"devctl/sys/ipc"
)

// behindGateway returns a proxy with no port of its own, whose client comes by a Handoff.
func behindGateway(t *testing.T, services Services, own bool, routes ...resolve.Route) *running {
	p := New(services, recipes.NewBroker())
	t.Cleanup(p.Close)
	testenv.Must(t, p.Apply(resolve.ProxyTable{Instance: "default", Name: slots.Name{Label: "fix", Project: "shop"}, Routes: routes}))
	path := filepath.Join(t.TempDir(), "proxy")
	listener, err := ipc.Listen(path)
	testenv.Must(t, err)
	p.ServeGateway(listener)

	handoff := NewHandoff(func(string) (net.Conn, error) { return ipc.Dial(path) }, func(net.Conn) bool { return own })
	front := httptest.NewUnstartedServer(nil)
	front.Config = NewServer(func(w http.ResponseWriter, r *http.Request) {
		handoff.Pass(w, r, "fix.shop", func(err error) { Refuse(w, http.StatusBadGateway, "%v", err) })
	})
	front.Start()
	t.Cleanup(front.Close)
	return &running{p, resolve.ProxyTable{Port: portOf(front.Listener)}, front.Client()}
}

func TestTheGatewayKeepsTheProxysChecks(t *testing.T) {
	services := stack{"api": at(backend(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["Authorization"], r.Header["X-Forwarded-For"], r.Header[clientHeader], r.RequestURI)
	}))}
	paid := resolve.Route{Path: "/paid", Service: "api", Headers: map[string]recipes.Text{"Authorization": literal("token")}}
	p := behindGateway(t, services, true, paid)
	origin := func(host string) string { return fmt.Sprintf("Origin: http://%s:%d", host, p.table.Port) }
	const served = "200 [token] [127.0.0.1] []/paid"
	p.want(t, "api.fix.shop.localhost/a%2Fb?x=1;y=%zz", "200 [] [127.0.0.1] []/a%2Fb?x=1;y=%zz", clientHeader+": 10.0.0.1:1")
	p.want(t, "fix.shop.localhost/paid", served)
	p.want(t, "api.fix.shop.localhost/paid", served, origin("api.fix.shop.localhost"))
	for _, neighbour := range []string{"api.other.shop.localhost", "api.fix.localhost", "localhost"} {
		p.want(t, "api.fix.shop.localhost/paid", "403", origin(neighbour))
	}
	p.want(t, "api.localhost/", "403")

	stranger := behindGateway(t, services, false, paid)
	stranger.want(t, "api.fix.shop.localhost/", "200 [] [127.0.0.1] []/")
	stranger.want(t, "api.fix.shop.localhost/paid", "403")
	stranger.want(t, "api.fix.shop.localhost/paid", "403", "Connection: "+strangerHeader)
}

func TestGRPCStreamsBothWaysWithItsTrailers(t *testing.T) {
	onlyHTTP2 := new(http.Protocols)
	onlyHTTP2.SetUnencryptedHTTP2(true)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for lines := bufio.NewScanner(r.Body); lines.Scan(); {
			fmt.Fprintln(w, lines.Text(), r.Header.Get("Te"))
			w.(http.Flusher).Flush()
		}
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
	}))
	server.Config.Protocols = onlyHTTP2
	server.Start()
	defer server.Close()
	p := behindGateway(t, stack{"api": at(portOf(server.Listener))}, true)
	transport := &http.Transport{Protocols: onlyHTTP2}
	defer transport.CloseIdleConnections()

	body, send := io.Pipe()
	go fmt.Fprintln(send, "one")
	reply, err := transport.RoundTrip(p.request(http.MethodPost, "api.fix.shop.localhost/shop.Cart/Watch", body, "Content-Type: application/grpc", "Te: trailers"))
	testenv.Must(t, err)
	defer reply.Body.Close()
	replies := bufio.NewReader(reply.Body)
	first, _ := replies.ReadString('\n')
	fmt.Fprintln(send, "two")
	send.Close()
	rest, _ := io.ReadAll(replies)
	if got := first + string(rest) + reply.Trailer.Get("Grpc-Status"); got != "one trailers\ntwo trailers\n0" {
		t.Errorf("got %q", got)
	}
}

// A sleeper is a stack whose services are all asleep, and whose starts end as wake says.
type sleeper struct {
	stack
	wake   func(ctx context.Context) error
	starts atomic.Int32
}

func (*sleeper) Visit(string) (bool, func()) { return true, func() {} }
func (*sleeper) Progress(string) string      { return "compiling <main>" }

func (s *sleeper) Wake(ctx context.Context, _ string, start bool) error {
	if start {
		s.starts.Add(1)
	}
	return s.wake(ctx)
}

func TestWhoSeesWhatOfAWake(t *testing.T) {
	ready := func(context.Context) error { return nil }
	failed := func(context.Context) error { return errors.New("log <line>") }
	slow := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	const browser, poll, program = "Accept: text/html", pollHeader + ": 1", "Accept: */*"
	for _, c := range []struct {
		name, header  string
		own           bool
		wake          func(context.Context) error
		status, shown string
		starts        int32
	}{
		{"a program", program, true, ready, "200", "web /", 1},
		{"a program, on failure", program, true, failed, "502", "devctl: log <line>", 1},
		{"a browser", browser, true, ready, "200", "web /", 1},
		{"a browser, meanwhile", browser, true, slow, "503", "compiling &lt;main&gt;", 1},
		{"a browser, on failure", browser, true, failed, "502", "log &lt;line&gt;", 1},
		{"a poll", poll, true, ready, "204", "", 0},
		{"a poll, meanwhile", poll, true, slow, "503", "devctl: compiling <main>", 0},
		{"another user", browser, false, failed, "403", "only the user who started the stack can wake it", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			services := &sleeper{stack: stack{"web": at(backend(t, echo("web")))}, wake: c.wake}
			p := behindGateway(t, services, c.own)
			got := p.do(p.request(http.MethodGet, "web.fix.shop.localhost/", nil, c.header))
			if !strings.HasPrefix(got, c.status) || !strings.Contains(got, c.shown) || services.starts.Load() != c.starts {
				t.Errorf("%d starts, and %q", services.starts.Load(), got)
			}
		})
	}
}
