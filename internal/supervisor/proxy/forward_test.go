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
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
)

func wantLine(t *testing.T, r *bufio.Reader, want string) {
	t.Helper()
	if got, err := r.ReadString('\n'); got != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

// Each line must come back before the next is sent, so any buffering hangs.
func converse(t *testing.T, w io.Writer, r *bufio.Reader) {
	t.Helper()
	for _, line := range []string{"one\n", strings.Repeat("x", 20_000) + "\n", "three\n"} {
		fmt.Fprint(w, line)
		wantLine(t, r, line)
	}
}

func TestBodiesStreamBothWays(t *testing.T) {
	p := start(t, stack{"api": at(backend(t, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		if err := control.EnableFullDuplex(); err != nil {
			t.Error(err)
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for lines := bufio.NewScanner(r.Body); control.Flush() == nil && lines.Scan(); {
			fmt.Fprintln(w, lines.Text())
		}
	}))}, resolve.ProxyTable{})
	body, feed := io.Pipe()
	defer feed.Close()
	reply, err := p.client.Do(p.request(http.MethodPost, "api.localhost/", body))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	converse(t, feed, bufio.NewReader(reply.Body))
}

func TestLargeBodies(t *testing.T) {
	p := start(t, stack{"api": at(backend(t, echo("api")))}, resolve.ProxyTable{})
	body := strings.Repeat("0123456789abcdef", 1<<19)
	if got := p.do(p.request(http.MethodPut, "api.localhost/", strings.NewReader(body), "Expect: 100-continue")); got != "200 api /"+body {
		t.Errorf("got %d bytes: %.100s", len(got), got)
	}
}

func TestAnswerBeforeTheUploadEnds(t *testing.T) {
	p := start(t, stack{"api": at(backend(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		http.Error(w, "too large", http.StatusRequestEntityTooLarge)
	}))}, resolve.ProxyTable{})
	body, feed := io.Pipe()
	defer feed.Close()
	if got := p.do(p.request(http.MethodPost, "api.localhost/", body)); got != "413 too large\n" {
		t.Errorf("got %q", got)
	}
}

func TestWebSocketLastsUntilClose(t *testing.T) {
	p := start(t, stack{"api": at(backend(t, func(w http.ResponseWriter, r *http.Request) {
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
		_, _ = io.Copy(conn, buffered)
	}))}, resolve.ProxyTable{})
	reply, err := p.client.Do(p.request(http.MethodGet, "api.localhost/", nil, "Connection: Upgrade", "Upgrade: websocket"))
	if err != nil || reply.StatusCode != http.StatusSwitchingProtocols {
		t.Fatal(reply, err)
	}
	defer reply.Body.Close()
	socket, lines := reply.Body.(io.Writer), bufio.NewReader(reply.Body)
	converse(t, socket, lines)
	p.move(t)
	converse(t, socket, lines)
	p.Close()
	wantLine(t, lines, "")
}

func TestRefusedConnectionWaitsForTheRestart(t *testing.T) {
	next := backend(t, echo("new"))
	old := httptest.NewServer(nil)
	old.Close()
	var asked atomic.Int32
	p := start(t, stack{"api": func(context.Context, string) (int, error) {
		if asked.Add(1) <= 2 {
			return portOf(old.Listener), nil
		}
		return next, nil
	}}, resolve.ProxyTable{})
	if got := p.do(p.request(http.MethodPost, "api.localhost/", strings.NewReader("whole body"))); got != "200 new /whole body" {
		t.Errorf("got %q", got)
	}
}

func TestBrokenConnectionRepeatsOnlySafeRequests(t *testing.T) {
	var seen atomic.Int32
	p := start(t, stack{"api": at(backend(t, func(http.ResponseWriter, *http.Request) {
		seen.Add(1)
		panic(http.ErrAbortHandler)
	}))}, resolve.ProxyTable{})
	for method, want := range map[string]int32{http.MethodGet: 2, http.MethodPost: 1} {
		got := p.do(p.request(method, "api.localhost/", nil))
		if times := seen.Swap(0); times != want || !strings.HasPrefix(got, "502 devctl: api did not answer on port") {
			t.Errorf("%s was sent %d times, and got %q", method, times, got)
		}
	}
}

func TestDownServiceSaysWhy(t *testing.T) {
	p := start(t, stack{"api": func(context.Context, string) (int, error) { return 0, errors.New("it exited with status 3") }}, resolve.ProxyTable{})
	p.want(t, "api.localhost/", "502 devctl: can't reach api: it exited with status 3")
}

func TestWaitIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(stack{"api": func(ctx context.Context, _ string) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}}, recipes.NewBroker())
		defer p.Close()
		if err := p.Apply(resolve.ProxyTable{}); err != nil {
			t.Fatal(err)
		}
		began, reply := time.Now(), httptest.NewRecorder()
		p.serve(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://api.localhost/", nil))
		if time.Since(began) != 30*time.Second || reply.Code != http.StatusBadGateway || !strings.Contains(reply.Body.String(), "api is still not ready after 30s") {
			t.Errorf("after %v: %d %s", time.Since(began), reply.Code, reply.Body)
		}
	})
}

func TestIPv6OnBothSides(t *testing.T) {
	listener, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		t.Skip("there is no ::1")
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: echo("six")}}
	server.Start()
	defer server.Close()
	p := start(t, stack{"api": at(portOf(listener))}, resolve.ProxyTable{})
	request := p.request(http.MethodGet, "api.localhost/", nil)
	request.URL.Host = fmt.Sprint("[::1]:", p.table.Port)
	if got := p.do(request); got != "200 six /" {
		t.Errorf("got %q", got)
	}
	if err := p.Apply(resolve.ProxyTable{Port: portOf(listener)}); err == nil {
		t.Error("the proxy took a port that another holds on ::1")
	}
}

func BenchmarkRequest(b *testing.B) {
	port := backend(b, echo("api"))
	p := start(b, stack{"api": at(port)}, resolve.ProxyTable{})
	for name, port := range map[string]int{"direct": port, "proxied": p.table.Port} {
		b.Run(name, func(b *testing.B) {
			request := p.request(http.MethodGet, "api.localhost/", nil)
			request.URL.Host = fmt.Sprint("127.0.0.1:", port)
			for b.Loop() {
				if got := p.do(request); got != "200 api /" {
					b.Fatal(got)
				}
			}
		})
	}
}
