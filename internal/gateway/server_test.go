package gateway

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"devctl/internal/supervisor/proxy"
	"devctl/internal/testenv"
	"devctl/slots"
)

func TestTheGatewayKeepsOffThePortOfAServiceThatWaits(t *testing.T) {
	home, port := t.TempDir(), testenv.Ports(t, 1)
	stack, err := slots.Identify(home, home, "default")
	testenv.Must(t, err)
	_, err = stack.Claim(slots.Want{Project: "shop", Ports: []slots.Port{{Service: "web", Name: "http", Number: port}}})
	testenv.Must(t, err)
	testenv.Has(t, fmt.Sprint(checkUnclaimed(home, port)), "it is that of web")
	testenv.Must(t, checkUnclaimed(home, port+1))
}

func TestOnlyTheOwnerLearnsOfStacksAndAllTheirTextStaysText(t *testing.T) {
	home := t.TempDir()
	stack, err := slots.Identify(home, filepath.Join(home, "it's $HOME & more"), "b")
	testenv.Must(t, err)
	_, err = stack.Claim(slots.Want{Project: "<shop>"})
	testenv.Must(t, err)
	for _, c := range []struct {
		own        bool
		host       string
		status     int
		has, lacks string
	}{
		{true, "localhost", 200, "&lt;shop&gt;", "<shop>"},
		{true, "127.0.0.1", 200, "it&#39;s $HOME &amp; more", "& more"},
		{true, "web.b.shop.localhost", 502, `it's \$HOME & more" --instance=b`, "<"},
		{true, "WEB.B.shop.localhost.", 502, "devctl up -C", "<"},
		{true, "web.c.shop.localhost", 404, "no stack is at", "more"},
		{true, "web.localhost", 404, "no stack is at", "more"},
		{true, "site.example", 403, "has no host", "more"},
		{false, "localhost", 403, "only for the user", "shop"},
		{false, "web.b.shop.localhost", 502, "does not answer", "more"},
	} {
		server := httptest.NewUnstartedServer(nil)
		server.Config = proxy.NewServer(newHandler(home, func(net.Conn) bool { return c.own }).serve)
		server.Start()
		reply := testenv.Send(http.MethodGet, server.URL, nil, "Host", c.host+":1")
		server.Close()
		if reply.Status != c.status {
			t.Errorf("%s: %v", c.host, reply)
		}
		testenv.Has(t, reply.Body, c.has)
		testenv.Lacks(t, reply.Body, c.lacks)
	}
}
