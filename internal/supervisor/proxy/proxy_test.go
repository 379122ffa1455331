package proxy

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"devctl/internal/plan/resolve"
)

func TestReloadsDropNoRequest(t *testing.T) {
	p := start(t, stack{"a": at(backend(t, echo("a"))), "b": at(backend(t, echo("b")))}, resolve.ProxyTable{Routes: []resolve.Route{{Service: "a"}}})
	done := make(chan struct{})
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				// A POST, since the client would hide a dropped GET by repeating it.
				if got := p.do(p.request(http.MethodPost, "localhost/", strings.NewReader("x"))); got != "200 a /x" && got != "200 b /x" {
					t.Errorf("got %q", got)
				}
			}
		})
	}
	for i := range 100 {
		service := []string{"b", "a"}[i%2]
		if err := p.Apply(resolve.ProxyTable{Port: p.table.Port, Routes: []resolve.Route{{Service: service}}}); err != nil {
			t.Error(err)
		}
		p.want(t, "localhost/", "200 "+service+" /")
	}
	close(done)
	clients.Wait()
}

func TestPortChangeDrains(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	p := start(t, stack{"api": at(backend(t, echo("api"))), "slow": at(backend(t, func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		<-release
		echo("slow")(w, r)
	}))}, resolve.ProxyTable{})
	old, slow, reply := p.table, p.request(http.MethodGet, "slow.localhost/", nil), make(chan string)
	go func() { reply <- p.do(slow) }()
	<-arrived

	p.move(t)
	p.want(t, "api.localhost/", "200 api /")
	if err := p.Apply(old); err != nil {
		t.Errorf("the old port is not free: %v", err)
	}
	close(release)
	if got := <-reply; got != "200 slow /" {
		t.Errorf("the request in progress got %q", got)
	}
}

func TestFailedApplyChangesNothing(t *testing.T) {
	taken := backend(t, echo("api"))
	p := start(t, stack{"api": at(taken)}, resolve.ProxyTable{Routes: []resolve.Route{{Service: "api"}}})
	for want, table := range map[string]resolve.ProxyTable{
		fmt.Sprint("cannot listen on port ", taken): {Port: taken},
		"route 1 needs a service, or":               {Port: p.table.Port, Routes: []resolve.Route{{URL: literal("localhost:80")}}},
	} {
		if err := p.Apply(table); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		p.want(t, "localhost/", "200 api /")
	}
}

func TestNoPortAndCloseStopListening(t *testing.T) {
	p := start(t, nil, resolve.ProxyTable{})
	wantFree := func() {
		t.Helper()
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", p.table.Port))
		if err != nil {
			t.Fatal(err)
		}
		listener.Close()
	}
	if err := p.Apply(resolve.ProxyTable{}); err != nil {
		t.Fatal(err)
	}
	wantFree()
	p.move(t)
	p.Close()
	if err := p.Apply(p.table); err == nil {
		t.Error("a closed proxy took a table")
	}
	wantFree()
}
