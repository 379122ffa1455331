package stack

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"devctl/internal/recipes"
	"devctl/internal/resolve"
	"devctl/internal/supervisor"
	"devctl/slots"
)

// withRunningPorts gives a claim the ports on which services run, where the config
// has moved on. It passes over those that are due to restart first; due may be nil.
func withRunningPorts(claim slots.Claim, view supervisor.View, due func(service string) bool) slots.Claim {
	claim.Ports = maps.Clone(claim.Ports)
	for name, service := range view.Services {
		if ports := maps.Clone(claim.Ports[name]); ports != nil && service.State.Active() && (due == nil || !due(name)) {
			maps.Copy(ports, service.Ports)
			claim.Ports[name] = ports
		}
	}
	return claim
}

// useRunningPorts makes a resolver give those ports. It takes the view only if one is needed.
func useRunningPorts(resolver *resolve.Resolver, view func() (supervisor.View, error), due func(service string) bool) {
	declared := resolver.Claim
	resolver.Claim = sync.OnceValues(func() (slots.Claim, error) {
		claim, err := declared()
		if err != nil {
			return claim, err
		}
		found, err := view()
		return withRunningPorts(claim, found, due), err
	})
}

// viewOf is a view that has been taken already, for useRunningPorts.
func viewOf(view supervisor.View) func() (supervisor.View, error) {
	return func() (supervisor.View, error) { return view, nil }
}

// newTaskResolver is for the tasks of a walk that has services too. A task needs
// the ports that work now. A service keeps the config's, which its digest vouches
// for: nothing would restart it when the other service moves.
func (w *walk) newTaskResolver() (*resolve.Resolver, error) {
	shared := w.resolver
	due := func(service string) bool {
		return w.launch[service] != nil && (w.restart == nil || w.restart.includes(service))
	}
	// With no claim or no view, there is nothing to correct.
	declared, _ := shared.Claim()
	view, _ := w.view()
	running := withRunningPorts(declared, view, due)
	if reflect.DeepEqual(running.Ports, declared.Ports) {
		return shared, nil
	}
	resolver, err := resolve.New(shared.Config, shared.Stack, shared.Profile, shared.Caller)
	if err != nil {
		return nil, err
	}
	resolver.Present, resolver.Engine = shared.Present, shared.Engine
	resolver.Claim = func() (slots.Claim, error) { return running, nil }
	resolver.Fetch = func(ctx context.Context, _ recipes.Book, name string) (map[string]string, error) {
		return shared.Outputs(ctx, name)
	}
	return resolver, nil
}
