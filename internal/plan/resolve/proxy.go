package resolve

import (
	"context"
	"errors"
	"maps"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/supervisor/proxy"
)

// Proxy resolves the proxy's table. Its Port is 0 if the config has no proxy. The
// error may be only that of some routes: the table then has the others, and those
// as Broken.
func (r *Resolver) Proxy() (proxy.Table, error) {
	table := proxy.Table{Instance: r.Stack.Instance, Book: recipes.Book{}}
	if r.Config.Proxy == nil {
		return table, nil
	}
	claim, err := r.Claim()
	if err != nil {
		return table, err
	}
	table.Port = claim.Ports[config.ProxyName]["http"]
	// A shared variable that can't be resolved matters only to a route that uses it.
	e, _, _ := r.begin(context.Background(), Preview, Target{}).helper(r.Config.Top)
	var failures []error
	for _, declared := range r.Config.Proxy.Routes {
		host, err := e.fill(declared.Host)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		t := &texts{e: e}
		route := proxy.Route{
			Host: host, Path: declared.Path, Service: declared.Service, Port: declared.Port,
			URL: t.one(declared.URL.Text), StripPrefix: declared.StripPrefix, Headers: t.table(declared.Headers),
		}
		needs := route.URL.Needs()
		for _, header := range route.Headers {
			needs = append(needs, header.Needs()...)
		}
		book, err := r.Book(needs...)
		if route.Broken = errors.Join(t.err, err); route.Broken != nil {
			failures = append(failures, route.Broken)
		}
		maps.Copy(table.Book, book)
		table.Routes = append(table.Routes, route)
	}
	return table, errors.Join(failures...)
}
