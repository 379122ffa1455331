package stack

import (
	"fmt"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/supervisor/client"
	"devctl/sys/prose"
)

// A standby is the part of a bare `up` that waits for requests: the lazy services, and
// whatever only they need. It is checked with the rest, and has its ports, but is not visited.
type standby struct {
	client.Standby
	asleep map[string]bool // by node
}

// planStandby returns nil unless the walk is a bare `up`. Of the services that would wait,
// those that run are visited all the same, so that a stale one is replaced.
func (w *walk) planStandby() *standby {
	if !w.lazy {
		return nil
	}
	b := &standby{Standby: client.Standby{Services: map[string]client.Lazy{}}, asleep: map[string]bool{}}
	names := w.plan.ServiceNames()
	lazy := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !w.config.Services[name].Lazy })
	if len(lazy) == 0 {
		return b
	}
	onDemand := w.nodesFor(lazy)
	eager := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return onDemand[name] })
	pinned := w.nodesFor(eager)
	view, _ := w.found()
	awake := w.nodesFor(append(eager, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !view.Services[name].State.Active() })...))
	for _, node := range w.plan.Graph.Names() {
		if !awake[node] {
			b.asleep[node] = true
		}
	}
	b.Unpinned = slices.DeleteFunc(names, func(name string) bool { return pinned[name] })
	for _, name := range lazy {
		if !pinned[name] {
			b.Services[name] = client.Lazy{Idle: w.config.Services[name].Idle, Needs: w.plan.ServicesBehind(name)}
			b.Overrides = w.serviceOverrides[name]
		}
	}
	return b
}

// nodesFor returns the nodes of some services, and all that those need.
func (w *walk) nodesFor(services []string) map[string]bool {
	var own []string
	for _, name := range services {
		for _, step := range w.plan.Services[name].Steps {
			own = append(own, step.Node)
		}
	}
	nodes := map[string]bool{}
	for _, node := range slices.Concat(own, w.plan.Graph.Reach(own, nil)) {
		nodes[node] = true
	}
	return nodes
}

// narrow takes what is asleep out of an opening. It may be called on nil.
func (b *standby) narrow(opening client.Opening) client.Opening {
	if b != nil {
		asleep := func(name string) bool { return b.asleep[name] }
		opening.Services = slices.DeleteFunc(slices.Clone(opening.Services), asleep)
		opening.Due = slices.DeleteFunc(slices.Clone(opening.Due), asleep)
		opening.Standby = &b.Standby
	}
	return opening
}

// visited leaves out of a graph what is asleep, unless it is blocked: `up` reports
// a service that no request could start. It may be called on nil.
func (b *standby) visited(g *graph.Graph, doomed map[string]error) *graph.Graph {
	if b == nil || len(b.asleep) == 0 {
		return g
	}
	blocked := blockedBy(g, doomed)
	return graph.Closure(g.Names(), func(name string) ([]graph.Edge, bool) { return g.Edges(name), !b.asleep[name] || blocked[name] })
}

// warnUnreachable is for a stack whose lazy services no request can get to.
func warnUnreachable(cfg *config.Config, status *Status, console Console) {
	if status == nil || status.Proxy != "" || status.Gateway != "" {
		return
	}
	var names []string
	for _, service := range status.Services {
		if service.State == client.Waiting && cfg.Services[service.Name].Lazy {
			names = append(names, service.Name)
		}
	}
	if len(names) > 0 {
		console.warn(fmt.Sprintf("no request can reach %s to start it; run `devctl gateway start`, or add a [proxy]", prose.List(names, 5)))
	}
}
