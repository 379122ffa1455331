package proxy

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/slots"
	"devctl/slots/ports"
)

func TestRouting(t *testing.T) {
	ports := map[string]int{"": backend(t, echo("api")), "debug": backend(t, echo("debug"))}
	remote := fmt.Sprint("http://127.0.0.1:", backend(t, echo("remote")))
	p := start(t, stack{
		"api":       func(_ context.Context, name string) (int, error) { return ports[name], nil },
		"web":       at(backend(t, echo("web"))),
		"shop:My_X": at(backend(t, echo("x"))),
	}, resolve.ProxyTable{Instance: "Fix_1", Name: slots.Name{Label: "tree-fix-1", Project: "shop"}, Routes: []resolve.Route{
		{Path: "/", Service: "web"},
		{Path: "/api", Service: "api"},
		{Path: "/api/debug/", Service: "api", Port: "debug", StripPrefix: true},
		{Path: "/ext", URL: literal(remote, "/v1/?k=1"), StripPrefix: true},
		{Host: "App.test", Service: "shop:My_X"},
		{Host: "docs.localhost", Path: "/a b", URL: literal(remote)},
	}})
	for target, want := range map[string]string{
		"localhost/":                      "200 web /",
		"127.0.0.1/api":                   "200 api /api",
		"[::1]/api/?a=1;b=%zz":            "200 api /api/?a=1;b=%zz",
		"localhost/apiary":                "200 web /apiary",
		"localhost/api%2Fdebug":           "200 web /api%2Fdebug",
		"localhost/api/debug":             "200 debug /",
		"localhost/%61pi/debug/a%2Fb//":   "200 debug /a%2Fb//",
		"localhost/ext":                   "200 remote /v1?k=1",
		"localhost/ext/x?q":               "200 remote /v1/x?k=1&q",
		"api.localhost/x/../y":            "200 api /x/../y",
		"API.fix-1.localhost./x":          "200 api /x",
		"api.tree-fix-1.localhost/x":      "200 api /x",
		"api.tree-fix-1.shop.localhost/x": "200 api /x",
		"tree-fix-1.shop.localhost/x":     "200 web /x",
		"api.other.shop.localhost/x":      "403",
		"api.shop.localhost/x":            "403",
		"shop-my-x.localhost/":            "200 x /",
		"web.localhost/api/x":             "200 api /api/x",
		"app.test/api":                    "200 x /api",
		"docs.fix-1.localhost/a%20b":      "200 remote /a%20b",
		"docs.localhost/other":            "200 web /other",
		"api.other.localhost/":            "403 devctl: this stack has no host",
		"nobody.localhost/":               "403",
		"api.localhost.example/":          "403",
		"localhost/ext/../x":              "400",
		"localhost/ext/%2e%2E/x":          "400",
		"localhost/ext/a%2F..%2F..%2Fx":   "400",
		"localhost/ext/..%5Cx":            "400",
		"localhost/ext/%252e%252e/x":      "400",
		"localhost/ext/..;/x":             "400",
		"localhost/ext/a..b/...":          "200 remote /v1/a..b/...?k=1",
	} {
		p.want(t, target, want)
	}
}

func TestForwardedHeaders(t *testing.T) {
	port := backend(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		fmt.Fprintf(w, "%s|%s|%s|%s|%s", r.Host, r.Header.Get("X-Forwarded-Host"), r.Header.Get("X-Forwarded-Prefix"), r.Header.Get("Accept-Encoding"), user+password)
	})
	p := start(t, stack{"api": at(port)}, resolve.ProxyTable{Routes: []resolve.Route{{Path: "/r", URL: literal("http://a:b@localhost:", port), StripPrefix: true}}})
	p.want(t, "api.localhost/", fmt.Sprintf("200 api.localhost:%d|api.localhost:%[1]d|||", p.table.Port))
	p.want(t, "localhost/r/x", fmt.Sprintf("200 localhost:%d|localhost:%d|/r||ab", port, p.table.Port))
	p.want(t, "localhost/", "404 devctl: no route matches localhost/")
}

func TestCredentialsAreFreshAndForOwnPagesOnly(t *testing.T) {
	var issued atomic.Int32
	issuer := backend(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "t", issued.Add(1)) })
	broken := backend(t, http.NotFound)
	api := backend(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["X-User"]) })
	route := func(path string, part recipes.Part) resolve.Route {
		return resolve.Route{Path: path, Service: "api", Headers: map[string]recipes.Text{"x-user": {part}}}
	}
	p := start(t, stack{"api": at(api), "web": at(api)}, resolve.ProxyTable{
		Book: recipes.Book{
			"auth":   {URL: recipes.Text{{Literal: fmt.Sprint("http://localhost:", issuer)}}},
			"broken": {URL: recipes.Text{{Literal: fmt.Sprint("http://localhost:", broken)}}},
		},
		Routes: []resolve.Route{
			route("/recipe", recipes.Part{Recipe: "auth", Output: "body"}),
			route("/broken", recipes.Part{Recipe: "broken", Output: "body"}),
			route("/variable", recipes.Part{Value: "v"}),
			route("/literal", recipes.Part{Literal: "l"}),
		},
	})
	origin := func(host string) string { return fmt.Sprintf("Origin: http://%s:%d", host, p.table.Port) }
	for _, header := range []string{origin("other.example"), origin("nobody.localhost"), "Origin: null", "Origin: http://localhost:1", "Sec-Fetch-Site: cross-site"} {
		p.want(t, "localhost/recipe", "403 devctl: this route adds credentials", header)
		p.want(t, "localhost/variable", "403", header)
		p.want(t, "localhost/literal", "200 [l]", header)
	}
	p.want(t, "localhost/recipe", "200 [t1]", "X-User: mine", "Connection: X-User")
	p.want(t, "localhost/recipe", "200 [t2]", origin("localhost"))
	p.want(t, "api.localhost/recipe", "200 [t3]", origin("web.localhost"), "Sec-Fetch-Site: cross-site")
	p.want(t, "localhost/broken", fmt.Sprintf("502 devctl: recipe broken: localhost:%d answered 404", broken))
}

func TestRouteToItself(t *testing.T) {
	p := start(t, nil, resolve.ProxyTable{})
	p.table.Routes = []resolve.Route{{URL: literal("http://localhost:", p.table.Port)}}
	if err := p.Apply(p.table); err != nil {
		t.Fatal(err)
	}
	p.want(t, "localhost/", "508 devctl: the route for localhost/ leads back to the proxy")
}

func TestCredentialsAreForTheStacksOwnUserOnly(t *testing.T) {
	api := backend(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Authorization"]) })
	p := start(t, stack{"api": at(api)}, resolve.ProxyTable{})
	var strangers atomic.Int32
	p.peerOf = func(net.Conn) ports.Peer { // so many looks find another user
		if strangers.Add(-1) >= 0 {
			return ports.Stranger
		}
		return ports.OwnProgram
	}
	p.move(t)
	p.table.Routes = []resolve.Route{
		{Path: "/paid", Service: "api", Headers: map[string]recipes.Text{"Authorization": literal("token")}},
		{Path: "/again", URL: literal("http://127.0.0.1:", p.table.Port), StripPrefix: true},
	}
	if err := p.Apply(p.table); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{"localhost/paid", "localhost/again/paid"} {
		strangers.Store(1) // so the proxy's connection to itself is its own user's
		p.want(t, target, "403 devctl: this route adds credentials, so it serves only programs of the user")
	}
	strangers.Store(1)
	p.want(t, "api.localhost/", "200 []")
	strangers.Store(0)
	p.want(t, "localhost/again/paid", "200 [token]")
}

func TestAnEngineIsServedOnlyForTheStacksContainers(t *testing.T) {
	api := backend(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header["Authorization"], strings.Contains(fmt.Sprint(r.Host, r.Header), "secret"))
	})
	routes := []resolve.Route{{Service: "api", Headers: map[string]recipes.Text{"Authorization": literal("token")}}}
	for peer, want := range map[ports.Peer]string{ports.OwnEngine: "200 [token] false", ports.Stranger: "403"} {
		p := start(t, stack{"api": at(api)}, resolve.ProxyTable{Routes: routes, ContainerHost: "secret.internal"})
		p.peerOf = func(net.Conn) ports.Peer { return peer }
		p.move(t)
		p.want(t, "localhost/", "403 devctl: this route adds credentials")
		p.want(t, "guess.internal/", "403 devctl: this stack has no host")
		p.want(t, "secret.internal/", want)
	}
}
