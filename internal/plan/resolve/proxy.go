package resolve

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"devctl/containers/relay"
	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/slots"
)

// A ProxyTable is the proxy's whole configuration.
type ProxyTable struct {
	Port     int // 0: only the gateway reaches it
	Instance string
	Name     slots.Name
	Routes   []Route
	Book     recipes.Book // the recipes that the routes refer to
	// ContainerHost is the secret name by which the stack's containers call the proxy.
	ContainerHost string
}

// A Route sends requests for a host and path to a Service or else a URL. An
// exact Host beats "", which matches any host that the proxy serves; then the
// longest Path, by whole segments, wins.
type Route struct {
	Host, Path    string
	Service, Port string // Port is a name; "" is the main one
	URL           recipes.Text
	StripPrefix   bool
	Headers       map[string]recipes.Text
	Broken        error // why it can't be used; its requests must not fall to another
}

// Proxy resolves the proxy's table. Its Port is 0 if the config has no proxy. The
// error may be only that of some routes: the table then has the others, and those
// as Broken.
func (r *Resolver) Proxy() (ProxyTable, error) {
	name, err := r.in.Name()
	table := ProxyTable{Instance: r.in.Stack.Instance, Name: name, Book: recipes.Book{}}
	if err != nil || r.config.Proxy == nil {
		return table, err
	}
	claim, err := r.Claim()
	if err != nil {
		return table, err
	}
	table.Port = claim.Ports[config.ProxyName]["http"]
	if len(r.config.Containers()) > 0 {
		if table.ContainerHost, err = r.containerHost(); err != nil {
			return table, err
		}
	}
	// A shared variable that can't be resolved matters only to a route that uses it.
	e, _, _ := r.begin(context.Background(), Preview, Target{}).beginHelper(r.config.Top)
	var failures []error
	for _, declared := range r.config.Proxy.Routes {
		host, err := e.fill(declared.Host)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		t := &texts{e: e}
		route := Route{
			Host: host, Path: declared.Path, Service: declared.Service, Port: declared.Port,
			URL: t.one(declared.URL.Text), StripPrefix: declared.StripPrefix, Headers: t.table(declared.Headers),
		}
		needs := route.URL.Needs()
		for _, header := range route.Headers {
			needs = append(needs, header.Needs()...)
		}
		book, err := r.Book(needs...)
		route.Broken = errors.Join(t.err, err)
		if route.Broken != nil {
			failures = append(failures, route.Broken)
		}
		maps.Copy(table.Book, book)
		table.Routes = append(table.Routes, route)
	}
	return table, errors.Join(failures...)
}

func (r *Resolver) containerHost() (string, error) {
	key, err := r.in.Stack.Key()
	return "proxy-" + key + ".devctl.internal", err
}

// proxyURL is ${instance.proxy_url}.
func (e *evaluation) proxyURL(ref *config.Ref) (string, error) {
	if e.mode == symbolic {
		return fmt.Sprint(ref.Text, e.config.Proxy.Port), nil
	}
	claim, err := e.Claim()
	port := claim.Ports[config.ProxyName]["http"]
	switch {
	case err != nil || !e.inside:
		return fmt.Sprintf("http://localhost:%d", port), err
	case e.node.Container.Network == "none":
		return "", cutOff(ref)
	}
	e.relay(relay.Port{Number: port})
	e.proxyHost, err = e.containerHost()
	return fmt.Sprintf("http://%s:%d", e.proxyHost, port), err
}
