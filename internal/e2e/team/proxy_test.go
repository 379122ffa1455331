package team

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"devctl/internal/testenv"
)

const proxied = `
[services]
web = { command = "fixture serve", ports = { http = @P1@ } }
api = { command = "fixture serve -gate open", ports = { http = "auto" } }

[proxy]
port = @P0@
routes = [
  { path = "/", service = "web" },
  { path = "/api", service = "api", strip_prefix = true },
  { path = "/api/legacy", service = "web" },
  { host = "admin.test", service = "api" },
]
`

func upBehindProxy(t *testing.T) *testenv.Project {
	p := testenv.NewProject(t, proxied)
	p.Write("open", "")
	p.OK("up")
	return p
}

// through asks the proxy at a port for a host's path.
func through(p *testenv.Project, port, host, path string, headers ...string) testenv.Reply {
	return get(p.Expand("http://127.0.0.1:"+port+path), append(headers, "Host", p.Expand(host+":"+port))...)
}

func TestTheProxyRoutesByHostAndPath(t *testing.T) {
	t.Parallel()
	p := upBehindProxy(t)
	p.OK("up", "--instance", "b")
	for _, c := range [][4]string{
		{"@P0@", "localhost", "/", "web of default"},
		{"@P0@", "localhost", "/api/x", "api of default"},
		{"@P0@", "localhost", "/api/env/DEVCTL_SERVICE", "api"},
		{"@P0@", "localhost", "/apiary", "web of default"},
		{"@P0@", "localhost", "/api/legacy/x", "web of default"},
		{"@P0@", "admin.test", "/", "api of default"},
		{"@P0@", "api.localhost", "/", "api of default"},
		{"@P0@", "api.default.localhost", "/", "api of default"},
		{"@P0+100@", "web.localhost", "/", "web of b"},
		{"@P0+100@", "api.b.localhost", "/", "api of b"},
	} {
		equal(t, c[1]+c[2], through(p, c[0], c[1], c[2]), testenv.Reply{Status: 200, Body: c[3]})
	}
	for _, host := range []string{"site.example", "api.b.localhost", "other.localhost"} {
		equal(t, host, through(p, "@P0@", host, "/").Status, 403)
	}
	testenv.Has(t, p.OK("status", "--instance", "b"), p.Expand("http://localhost:@P0+100@"))

	p.Write("devctl.local.toml", `services.other = { command = "fixture serve", ports = { http = "auto" } }`)
	p.OK("up", "other")
	equal(t, "a service that was added", through(p, "@P0@", "other.localhost", "/").Body, "other of default")
	p.OK("down")
	equal(t, "the port is open after down", testenv.Listening(p.Port), false)
}

func TestTheProxyWaitsForARestartAndExplainsAStop(t *testing.T) {
	t.Parallel()
	p := upBehindProxy(t)
	old := p.Status().Service("api").PID
	testenv.Must(t, os.Remove(filepath.Join(p.Dir, "open")))
	_, restarted := p.Start("restart", "api")
	testenv.Eventually(t, "api is starting", func() bool { return p.Status().Service("api").State == "starting" })
	answered := make(chan testenv.Reply)
	go func() { answered <- through(p, "@P0@", "api.localhost", "/pid") }()
	equal(t, "another service meanwhile", through(p, "@P0@", "web.localhost", "/").Status, 200)
	p.Write("open", "")
	equal(t, "the restart's exit code", restarted().Code, 0)
	now := p.Status().Service("api").PID
	equal(t, "the held request", <-answered, testenv.Reply{Status: 200, Body: fmt.Sprint(now)})
	equal(t, "the pid has changed", now != old, true)

	defer underLoad(t, func() testenv.Reply { return through(p, "@P0@", "web.localhost", "/") }, "web of default")()
	p.OK("restart", "web")
	p.Write("devctl.local.toml", "services.web.env.STALE = 'yes'")
	p.OK("up", "web")

	through(p, "@P0@", "api.localhost", "/exit/3")
	testenv.Eventually(t, "api has failed", func() bool { return p.Status().Service("api").State == "failed" })
	testenv.Has(t, fmt.Sprint(through(p, "@P0@", "api.localhost", "/")), "502", "status 3", "devctl logs api")
	p.OK("up", "api")
	p.OK("stop", "api")
	testenv.Has(t, fmt.Sprint(through(p, "@P0@", "api.localhost", "/")), "502", "stopped", "devctl up api")
}

func TestTheProxyExplainsAServiceWithNoMainPort(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t, `
proxy.port = @P0@
services.pair = { command = "PORT=@P2@ fixture serve", ports = { a = @P1@, b = @P2@ } }
`)
	p.OK("up")
	testenv.Has(t, fmt.Sprint(through(p, "@P0@", "pair.localhost", "/")), "502", "no main port", "name one of its ports http")
}

// underLoad asks again and again until stop, and each answer must be among those wanted.
func underLoad(t *testing.T, ask func() testenv.Reply, wanted ...string) (stop func()) {
	var done atomic.Bool
	var asking sync.WaitGroup
	for range 2 {
		asking.Go(func() {
			for pace := time.Tick(2 * time.Millisecond); !done.Load(); <-pace {
				if got := ask(); !slices.Contains(wanted, got.Body) {
					t.Errorf("under load: %v", got)
					return
				}
			}
		})
	}
	return func() { done.Store(true); asking.Wait() }
}

func TestAReloadSwapsTheProxysTableInPlace(t *testing.T) {
	t.Parallel()
	p := upBehindProxy(t)
	conn := dial(t, p)
	stop := underLoad(t, func() testenv.Reply { return through(p, "@P0@", "localhost", "/") }, "web of default", "api of default")
	for _, service := range []string{"api", "web", "api", "web", "api"} {
		p.Write("devctl.local.toml", "proxy.routes = [{ service = '"+service+"' }]")
		p.OK("reload")
		page, _ := io.ReadAll(conn.ask(t, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n").Body) //nolint:bodyclose // read to its end
		equal(t, "on the first connection", string(page), service+" of default\n")
	}
	p.Write("devctl.local.toml", "proxy.routes = [{ service = 'nothing' }]")
	fails(t, p, 2, "reload")
	equal(t, "under a broken config", through(p, "@P0@", "localhost", "/").Body, "api of default")

	holder, err := net.Listen("tcp", p.Expand("127.0.0.1:@P3@"))
	testenv.Must(t, err)
	defer holder.Close()
	p.Write("devctl.local.toml", "proxy.port = @P3@")
	said := p.Run("reload").String()
	testenv.Has(t, said, "the proxy is not serving all of this config")
	testenv.Lacks(t, said, p.Expand("http://localhost:@P3@"))
	stop()

	p.Write("devctl.local.toml", "proxy.port = @P2@")
	testenv.Eventually(t, "the proxy has moved, unasked", func() bool { return through(p, "@P2@", "localhost", "/").Status == 200 })
	testenv.Eventually(t, "the old port is free", func() bool { return !testenv.Listening(p.Port) })
}

type connection struct {
	net.Conn
	*bufio.Reader
}

func dial(t *testing.T, p *testenv.Project) connection {
	conn, err := net.Dial("tcp", p.Expand("127.0.0.1:@P0@"))
	testenv.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testenv.Must(t, conn.SetDeadline(time.Now().Add(testenv.Patience)))
	return connection{conn, bufio.NewReader(conn)}
}

func (c connection) ask(t *testing.T, request string) *http.Response {
	t.Helper()
	_, err := io.WriteString(c.Conn, request)
	testenv.Must(t, err)
	response, err := http.ReadResponse(c.Reader, nil)
	testenv.Must(t, err)
	return response
}

func TestStreamsPassThroughTheProxy(t *testing.T) {
	t.Parallel()
	p, remote := withIssuer(t, `
services.idle.command = "fixture idle"
proxy = { port = @P0@, routes = [{ url = "@IDP@" }] }
`)
	remote.HandleFunc("/socket", func(w http.ResponseWriter, _ *http.Request) {
		if conn, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
			_, _ = io.Copy(conn, buffered)
		}
	})
	remote.HandleFunc("/events", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "data: first\n\n")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	remote.HandleFunc("/sum", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, sum(r.Body)) })
	p.OK("up")

	socket := dial(t, p)
	equal(t, "the upgrade", socket.ask(t, "GET /socket HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n").StatusCode, 101) //nolint:bodyclose // dial closes it
	event, _ := bufio.NewReader(dial(t, p).ask(t, "GET /events HTTP/1.1\r\nHost: localhost\r\n\r\n").Body).ReadString('\n')                                //nolint:bodyclose // dial closes it
	equal(t, "an event of a stream that is still open", event, "data: first\n")
	large := func() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), 32<<20) }
	equal(t, "a large body's sum", testenv.Send(http.MethodPost, p.Expand("http://127.0.0.1:@P0@/sum"), large()).Body, sum(large()))

	p.Write("devctl.local.toml", "proxy.port = @P2@")
	p.OK("reload")
	fmt.Fprintln(socket.Conn, "still here")
	echo, _ := socket.ReadString('\n')
	equal(t, "the socket after the proxy has moved", echo, "still here\n")
	p.OK("down")
}

func sum(r io.Reader) string {
	hash := sha256.New()
	_, _ = io.Copy(hash, r)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func TestARouteAddsFreshCredentialsForItsOwnPagesOnly(t *testing.T) {
	t.Parallel()
	p, idp := withIssuer(t, recipes+`
[recipes.broken]
url = "@IDP@/missing"

[services.api]
command = "fixture serve"
ports = { http = @P1@ }

[proxy]
port = @P0@
routes = [
  { service = "api", headers = { Authorization = "Bearer ${recipes.fleeting.token}" } },
  { path = "/broken", service = "api", headers = { Authorization = "${recipes.broken.body}" } },
]
`)
	p.OK("up")
	ask := func(headers ...string) testenv.Reply {
		return through(p, "@P0@", "localhost", "/header/Authorization", headers...)
	}
	equal(t, "the first header", ask("Authorization", "mine").Body, "Bearer minted-1")
	equal(t, "the next, from its own page", ask("Origin", p.Expand("http://api.localhost:@P0@")).Body, "Bearer minted-2")
	equal(t, "from a foreign page", ask("Origin", "http://site.example").Status, 403)
	equal(t, "from a foreign page's image", ask("Sec-Fetch-Site", "cross-site").Status, 403)
	equal(t, "tokens minted", idp.minted.Load(), 2)
	testenv.Has(t, fmt.Sprint(through(p, "@P0@", "localhost", "/broken")), "502", "recipe broken", "404")
	notInHome(t, p, "minted-")
}

func TestARouteThatCannotBeResolvedFailsAlone(t *testing.T) {
	t.Parallel()
	p, remote := withIssuer(t, `
services.api = { command = "fixture serve", ports = { http = @P1@ } }
recipes.address.command = "echo @IDP@"

[proxy]
port = @P0@
routes = [
  { service = "api" },
  { path = "/keyed", url = "@IDP@/echo?key=$ROUTE_KEY", strip_prefix = true },
  { path = "/found", url = "${recipes.address.body}/echo?key=fixed", strip_prefix = true },
]
`)
	remote.HandleFunc("/echo/", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.FormValue("key")) })
	testenv.Has(t, fails(t, p, 2, "validate"), "$ROUTE_KEY, which is not set")
	testenv.Has(t, p.Run("up").Stderr, "$ROUTE_KEY, which is not set")
	testenv.Has(t, fmt.Sprint(through(p, "@P0@", "localhost", "/keyed/")), "502", "$ROUTE_KEY")
	equal(t, "another route", through(p, "@P0@", "localhost", "/").Body, "api of default")
	equal(t, "a url from a recipe", through(p, "@P0@", "localhost", "/found/").Body, "fixed")
	equal(t, "that, from a foreign page", through(p, "@P0@", "localhost", "/found/", "Origin", "http://site.example").Status, 403)

	without := p.Env
	for _, env := range [][]string{append(slices.Clip(without), "ROUTE_KEY=a&b c"), without} {
		p.Env = env
		p.OK("up")
		equal(t, "the key, once any terminal has set it", through(p, "@P0@", "localhost", "/keyed/").Body, "a&b c")
	}
}
