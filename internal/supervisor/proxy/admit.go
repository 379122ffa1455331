package proxy

import (
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	// hopsHeader counts a request's passes through devctl's proxies.
	hopsHeader = "X-Devctl-Hops"
	maxHops    = 10
)

// serve decides whether a request may go on, and where to.
func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	t := p.routing.Load()
	asked := &url.URL{Host: r.Host}
	if p.fromOwnContainer(t, r, asked.Hostname()) { // whose secret goes no further
		r.Host = "localhost:" + strconv.Itoa(t.port)
		asked.Host = r.Host
	}
	host, path := t.canonical(asked.Hostname()), r.URL.EscapedPath()
	service, ok := t.serves(host, p.services)
	if !ok || fromGateway(r) && !t.owns(asked.Hostname()) {
		// This also stops a site that has pointed its own name at 127.0.0.1.
		Refuse(w, http.StatusForbidden, "this stack has no host %q; use %s, for a service with a port, or a route's host", asked.Hostname(), t.pattern(r))
		return
	}
	route, rest := t.match(host, service, path)
	hops, _ := strconv.Atoi(r.Header.Get(hopsHeader))
	switch {
	case route == nil:
		Refuse(w, http.StatusNotFound, "no route matches %s%s; use %s, or add to [[proxy.routes]]", host, path, t.pattern(r))
	case hops >= maxHops:
		Refuse(w, http.StatusLoopDetected, "the route for %s%s leads back to the proxy", host, path)
	case route.confined() && climbs(rest):
		Refuse(w, http.StatusBadRequest, `the path holds a ".." segment, which could lead out of its route`)
	case route.credentials && !p.fromOwnPage(t, r, asked.Port()):
		Refuse(w, http.StatusForbidden, "this route adds credentials, so it refuses requests from other sites; open the page through the proxy, at %s", t.pattern(r))
	case route.credentials && !p.fromOwnUser(r):
		Refuse(w, http.StatusForbidden, "this route adds credentials, so it serves only programs of the user who started the stack, and its containers at ${instance.proxy_url}")
	case route.Broken != nil:
		Refuse(w, http.StatusBadGateway, "%v", route.Broken)
	default:
		if !route.StripPrefix {
			rest = path
		}
		if route.Service != "" {
			asleep, leave := p.services.Visit(route.Service)
			defer leave()
			if (asleep || isPoll(r)) && !p.wake(w, r, route.Service) {
				return
			}
		}
		(&exchange{proxy: p, route: route, book: t.book, path: rest, hops: hops}).forward(w, r)
	}
}

// pattern says where the services are, by the way that a request came.
func (t *routing) pattern(r *http.Request) string {
	if fromGateway(r) {
		return fmt.Sprintf("<service>.%s.localhost:%s", t.name, (&url.URL{Host: r.Host}).Port())
	}
	return fmt.Sprintf("<service>.localhost:%d", t.port)
}

// confined reports whether there is anything that a request could climb out of.
func (r *route) confined() bool {
	return len(r.segments) > 0 || r.fetchesURL() || r.target != nil && strings.Trim(r.target.Path, "/") != ""
}

// climbs reports whether some server would find a ".." segment in an escaped
// path. There are those that unescape before they split, that unescape twice,
// that split at backslashes, and that drop a ";parameter".
func climbs(path string) bool {
	if !strings.Contains(path, "..") && !strings.Contains(path, "%") {
		return false
	}
	twice := strings.NewReplacer("%2e", ".", "%2f", "/", "%5c", "/", `\`, "/")
	for segment := range strings.SplitSeq(twice.Replace(strings.ToLower(unescape(path))), "/") {
		if name, _, _ := strings.Cut(segment, ";"); name == ".." {
			return true
		}
	}
	return false
}

// fromOwnPage reports whether a request comes from a page that the proxy serves
// at port, or from no page at all. To a browser web.localhost and api.localhost
// are different sites, so Origin decides where there is one.
func (p *Proxy) fromOwnPage(t *routing, r *http.Request, port string) bool {
	if r.Header.Get("Origin") == "" {
		return r.Header.Get("Sec-Fetch-Site") != "cross-site"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Scheme != "http" || origin.Port() != port || fromGateway(r) && !t.owns(origin.Hostname()) {
		return false
	}
	_, ok := t.serves(t.canonical(origin.Hostname()), p.services)
	return ok
}

// Refuse answers in plain text, and in devctl's name so that it isn't taken for
// a service's answer.
func Refuse(w http.ResponseWriter, status int, format string, args ...any) {
	w.Header().Set("Cache-Control", "no-store")
	http.Error(w, "devctl: "+fmt.Sprintf(format, args...), status)
}
