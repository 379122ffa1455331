package proxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"devctl/internal/credentials/recipes"
)

const (
	// maxWait bounds a request's wait for a service to take its connection.
	maxWait     = 30 * time.Second
	redialPause = 50 * time.Millisecond
)

// An exchange is one admitted request on its way to a route's target.
type exchange struct {
	proxy *Proxy
	route *route
	book  recipes.Book
	path  string // escaped, and less the prefix if the route strips it
	hops  int
}

func (e *exchange) forward(w http.ResponseWriter, r *http.Request) {
	if e.route.fetchesURL() {
		target, err := parseTarget(e.proxy.broker.URL(r.Context(), e.book, e.route.URL))
		if err != nil {
			Refuse(w, http.StatusBadGateway, "this route %v", err)
			return
		}
		e.route = new(*e.route)
		e.route.target = target
	}
	relay(w, r, e.rewrite, e, &e.proxy.buffers, func(err error) {
		if isGRPC(r) {
			refuseCall(w, err)
		} else {
			Refuse(w, http.StatusBadGateway, "%v", err)
		}
	})
}

func (e *exchange) rewrite(r *httputil.ProxyRequest) {
	// The query goes as it came, even where net/url can't parse it.
	path, query := e.path, r.In.URL.RawQuery
	address := &url.URL{Scheme: "http"}
	if target := e.route.target; target != nil {
		address.Scheme, address.Host, r.Out.Host = target.Scheme, target.Host, target.Host
		path = strings.TrimSuffix(target.EscapedPath(), "/") + path
		if target.RawQuery != "" {
			query = strings.TrimSuffix(target.RawQuery+"&"+query, "&")
		}
		if isLocal(target.Hostname()) && !e.proxy.fromOwnUser(r.In) {
			r.Out.Header.Set(strangerHeader, "1")
		}
		if target.User != nil {
			password, _ := target.User.Password()
			r.Out.SetBasicAuth(target.User.Username(), password)
		}
	}
	address.Path, address.RawPath, address.RawQuery = unescape(path), path, query
	r.Out.URL = address

	r.SetXForwarded()
	r.Out.Header.Set(hopsHeader, strconv.Itoa(max(e.hops, 0)+1))
	r.Out.Header.Del("X-Forwarded-Prefix")
	if prefix := strings.TrimSuffix(r.In.URL.EscapedPath(), e.path); prefix != "" {
		r.Out.Header.Set("X-Forwarded-Prefix", prefix)
	}
}

// RoundTrip sends the request to the route's target. Its errors are for the
// client to read.
func (e *exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	if e.route.target == nil {
		return e.askService(r)
	}
	out, err := e.addressed(r, r.URL.Host)
	if err != nil {
		return nil, err
	}
	response, err := e.proxy.transports.RoundTrip(out)
	if err != nil {
		return nil, fmt.Errorf("%s did not answer: %s", r.URL.Host, recipes.TransportCause(err))
	}
	return response, nil
}

// askService rides out a restart. A service stops listening a moment before the
// supervisor learns of it, so a refused connection goes back to Await. One that
// breaks is tried again only once, and only if the request is safe to repeat.
func (e *exchange) askService(r *http.Request) (*http.Response, error) {
	service := e.route.Service
	wait, cancel := context.WithTimeout(r.Context(), maxWait)
	defer cancel()
	repeatable := r.Body == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead)
	for {
		port, err := e.proxy.services.Await(wait, service, e.route.Port)
		if errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("%s is still not ready after %v; see `devctl logs %s`", service, maxWait, service)
		}
		if err != nil {
			return nil, fmt.Errorf("can't reach %s: %w", service, err)
		}
		out, err := e.addressed(r, "localhost:"+strconv.Itoa(port))
		if err != nil {
			return nil, err
		}
		response, err := e.proxy.transports.RoundTrip(out)
		if err == nil {
			return response, nil
		}
		failure := fmt.Errorf("%s did not answer on port %d: %s; see `devctl logs %s`", service, port, recipes.TransportCause(err), service)
		if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
			if !repeatable {
				return nil, failure
			}
			repeatable = false
		}
		select {
		case <-wait.Done():
			return nil, failure
		case <-time.After(redialPause):
		}
	}
}

// addressed returns a copy of r for one attempt at host. It fetches the route's
// headers this late so that they can't expire during a wait.
func (e *exchange) addressed(r *http.Request, host string) (*http.Request, error) {
	out := r.Clone(r.Context())
	out.URL.Host = host
	out.Trailer = r.Trailer // filled in only as the body ends
	if len(e.route.Headers) == 0 {
		return out, nil
	}
	added, err := e.proxy.broker.Headers(r.Context(), e.book, e.route.Headers)
	if err != nil {
		return nil, err
	}
	maps.Copy(out.Header, added)
	out.Host = cmp.Or(added.Get("Host"), out.Host)
	return out, nil
}
