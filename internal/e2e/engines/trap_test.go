package engines

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"

	"devctl/internal/testenv"
)

// trapAllowance is how much of an archive a trap lets through.
const trapAllowance = 1 << 20

// A trap stands between devctl and its engine, to catch a volume half filled.
type trap struct {
	*rig
	armed, sprung atomic.Bool
	released      chan struct{}
}

// layTrap leads the project to its engine through a trap.
func (r *rig) layTrap() *trap {
	t := &trap{rig: r, released: make(chan struct{})}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { p.Out.URL.Scheme, p.Out.URL.Host = "http", "engine" },
		Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", r.engine.Socket)
		}},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch {
		case request.Method == http.MethodPut && t.armed.Swap(false):
			request.Body = io.NopCloser(io.MultiReader(io.LimitReader(request.Body, trapAllowance), t))
		case strings.HasSuffix(request.URL.Path, "/init") && t.armed.Swap(false): // Podman copies a volume itself
			_, _ = t.Read(nil)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, request)
	}))
	r.Cleanup(func() {
		defer server.Close()
		for _, instance := range []string{"default", "b", "c"} { // while their engine can be reached
			r.ok("down --volumes --instance " + instance)
		}
	})
	r.Env = append(r.Env, "CONTAINER_HOST=", "DOCKER_HOST=tcp://"+server.Listener.Addr().String())
	return t
}

// Read holds a request until the kill, and then breaks it off.
func (t *trap) Read([]byte) (int, error) {
	t.sprung.Store(true)
	<-t.released
	return 0, io.ErrUnexpectedEOF
}

// killDuringFill runs a command, and kills it in the middle of filling a volume. With
// daemons, it kills all of devctl.
func (t *trap) killDuringFill(command string, daemons bool) {
	t.Helper()
	defer close(t.released)
	t.armed.Store(true)
	client, wait := t.Start(strings.Fields(command)...)
	testenv.Eventually(t.T, "a volume is being filled", t.sprung.Load)
	testenv.Must(t.T, client.Kill())
	wait()
	for _, process := range t.Processes() {
		if daemons {
			t.Kill(process.PID)
		}
	}
}
