package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/sys/redact"
)

// routing is a Table made ready for matching. It never changes.
type routing struct {
	port    int
	name    string   // LABEL.PROJECT
	aliases []string // what may stand between NAME and .localhost
	routes  []route  // longest path first
	book    recipes.Book

	containerHost string
}

type route struct {
	resolve.Route
	segments    []string
	target      *url.URL // nil for a service, and until a request has fetched what the URL needs
	credentials bool
}

func compile(table resolve.ProxyTable) (*routing, error) {
	t := &routing{port: table.Port, name: table.Name.String(), book: table.Book, containerHost: table.ContainerHost}
	t.aliases = []string{table.Name.Label, config.HostLabel(table.Instance)}
	for i, declared := range table.Routes {
		r := route{Route: declared}
		if r.Host != "" {
			r.Host = t.canonical(r.Host)
		}
		for segment := range strings.FieldsFuncSeq(r.Path, func(r rune) bool { return r == '/' }) {
			r.segments = append(r.segments, unescape(segment))
		}
		if r.Service == "" && r.Broken == nil && len(r.URL.Needs()) == 0 {
			var err error
			if r.target, err = parseTarget(r.URL.URL()); err != nil {
				return nil, fmt.Errorf("proxy route %d %w", i+1, err)
			}
		}
		r.credentials = r.addsCredentials()
		t.routes = append(t.routes, r)
	}
	slices.SortStableFunc(t.routes, func(a, b route) int { return cmp.Compare(len(b.segments), len(a.segments)) })
	return t, nil
}

func parseTarget(address string, failure error) (*url.URL, error) {
	if failure != nil {
		return nil, fmt.Errorf("has no url: %w", failure)
	}
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("needs a service, or an http:// or https:// url")
	}
	return u, nil
}

// fetchesURL reports whether the route's target comes from a recipe.
func (r *route) fetchesURL() bool { return r.Service == "" && r.target == nil }

func (r *route) addsCredentials() bool {
	for name, text := range r.Headers {
		if redact.LooksSecret(name) || slices.ContainsFunc(text, func(part recipes.Part) bool { return part.Literal == "" }) {
			return true
		}
	}
	return r.fetchesURL() || r.target != nil && (r.target.User != nil || r.target.RawQuery != "")
}

// canonical returns a host name in lower case, without a final dot, and less the stack's
// own name, label or instance: NAME.<label>.localhost is NAME.localhost.
func (t *routing) canonical(host string) string {
	host = Normalize(host)
	name, ok := strings.CutSuffix(host, ".localhost")
	if !ok {
		return host
	}
	if rest, ok := strings.CutSuffix("."+name, "."+t.name); ok {
		return strings.TrimPrefix(rest+".localhost", ".")
	}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 && slices.Contains(t.aliases, config.HostLabel(name[dot+1:])) {
		return name[:dot] + ".localhost"
	}
	return host
}

// Normalize returns a host name in lower case, and without a final dot.
func Normalize(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// owns reports whether a host is the stack's at the gateway, where all stacks share a port.
func (t *routing) owns(host string) bool {
	return strings.HasSuffix("."+Normalize(host), "."+t.name+".localhost")
}

// serves reports whether a canonical host is one of the proxy's, and returns
// the service whose own name it is, if any.
func (t *routing) serves(host string, services Services) (service string, ok bool) {
	if label, ok := strings.CutSuffix(host, ".localhost"); ok && !strings.Contains(label, ".") {
		if service, ok := services.Lookup(config.HostLabel(label)); ok {
			return service, true
		}
	}
	switch host {
	case "":
		return "", false
	case "localhost", "127.0.0.1", "::1":
		return "", true
	}
	return "", slices.ContainsFunc(t.routes, func(r route) bool { return r.Host == host })
}

// match returns the route for an escaped path at a canonical host, or nil, and
// what follows the route's prefix. If the host is a service's own name, that
// service stands in for a route with neither host nor path, so that a catch-all
// doesn't take every name.
func (t *routing) match(host, service, path string) (_ *route, rest string) {
	for _, wanted := range []string{host, ""} {
		for i := range t.routes {
			r := &t.routes[i]
			if r.Host != wanted || r.Host == "" && len(r.segments) == 0 && service != "" {
				continue
			}
			if rest, ok := r.cutPrefix(path); ok {
				return r, rest
			}
		}
	}
	if service == "" {
		return nil, ""
	}
	return &route{Route: resolve.Route{Service: service}}, path
}

// cutPrefix splits path before it unescapes it, so %2F never ends a segment.
func (r *route) cutPrefix(path string) (rest string, ok bool) {
	for _, wanted := range r.segments {
		if path, ok = strings.CutPrefix(path, "/"); !ok {
			return "", false
		}
		segment, _, _ := strings.Cut(path, "/")
		if unescape(segment) != wanted {
			return "", false
		}
		path = path[len(segment):]
	}
	return path, true
}

// unescape returns what isn't validly escaped as it is.
func unescape(escaped string) string {
	if plain, err := url.PathUnescape(escaped); err == nil {
		return plain
	}
	return escaped
}
