package stack

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor"
	"devctl/services"
	"devctl/slots"
)

// withRunningPorts gives a claim the ports on which services run, where the config
// has moved on. It passes over those that are due to restart first; due may be nil.
func withRunningPorts(cfg *config.Config, claim slots.Claim, view supervisor.View, due func(service string) bool) slots.Claim {
	claimed := claim.Ports
	claim.Ports = map[string]map[string]int{}
	maps.Copy(claim.Ports, claimed)
	for name, service := range view.Services {
		declared := cfg.Services[name]
		if declared == nil || len(service.Ports) == 0 || !service.State.Active() || due != nil && due(name) {
			continue
		}
		ports := map[string]int{}
		maps.Copy(ports, claimed[name])
		maps.Copy(ports, service.Ports)
		if was, now := mainPort(service.Ports), declared.MainPort(); was != "" && now != "" && declared.Ports[was] == nil && service.Ports[now] == 0 {
			ports[now] = service.Ports[was] // it has been renamed
		}
		claim.Ports[name] = ports
	}
	return claim
}

// mainPort is config.Service's MainPort for the ports of a launch.
func mainPort(ports map[string]int) string {
	if ports["http"] != 0 {
		return "http"
	}
	if len(ports) == 1 {
		return config.Keys(ports)[0]
	}
	return ""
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
		return withRunningPorts(resolver.Config, claim, found, due), err
	})
}

// viewOf is a view that has been taken already, for useRunningPorts.
func viewOf(view supervisor.View) func() (supervisor.View, error) {
	return func() (supervisor.View, error) { return view, nil }
}

// due reports whether the walk gives a service the config's ports.
func (w *walk) due(service string) bool {
	return w.launch[service] != nil && (w.restart == nil || w.restart.includes(service))
}

// findHolders maps the ports on which due services were found running to their names.
func (w *walk) findHolders() map[int]string {
	view, _ := w.view() // without one, a start names the holder of its port
	holders, blocked := map[int]string{}, w.blocked()
	for name, service := range view.Services {
		if service.State.Active() && w.due(name) && !blocked[w.plan.Entry(name)] {
			for _, port := range service.Ports {
				holders[port] = name
			}
		}
	}
	return holders
}

// displaced lists the other services that have to move before this one can start.
func (w *walk) displaced(spec *services.Spec) (names []string) {
	for _, port := range spec.Ports {
		if holder := w.holders()[port]; holder != "" && holder != spec.Name {
			names = append(names, holder)
		}
	}
	return names
}

// settleDisplaced corrects a view for the end of the walk, and tells the user, where
// a service gave up its port and the walk never got to it.
func (w *walk) settleDisplaced(view supervisor.View) {
	for _, taker := range w.plan.Services {
		if !w.launch[taker].asked {
			continue
		}
		for _, name := range w.displaced(w.launch[taker].spec) {
			if service := view.Services[name]; !w.launch[name].asked && service.State == services.Restarting {
				service.State = services.Stopped
				view.Services[name] = service
				w.console.warn(fmt.Sprintf("%s was stopped to free its port for %s, and is still down; `devctl up %[1]s` starts it", name, taker))
			}
		}
	}
}

// newTaskResolver is for the tasks of a walk that has services too. A task needs
// the ports that work now. A service keeps the config's, which its digest vouches
// for: nothing would restart it when the other service moves.
func (w *walk) newTaskResolver() (*resolve.Resolver, error) {
	shared := w.resolver
	// With no claim or no view, there is nothing to correct.
	declared, _ := shared.Claim()
	view, _ := w.view()
	running := withRunningPorts(shared.Config, declared, view, w.due)
	if maps.EqualFunc(running.Ports, declared.Ports, maps.Equal) {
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
