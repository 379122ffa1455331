package plan

import (
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/runner"
	"devctl/services"
)

// Entry is the first node of a service: its pre_start, or itself.
func (p *Plan) Entry(service string) string {
	if hook := HookNode(service, services.PreStart); p.Graph.Has(hook) {
		return hook
	}
	return service
}

func (p *Plan) isService(name string) bool {
	return p.Nodes[name].Kind == runner.ServiceNode
}

func (p *Plan) only(kind runner.Kind, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return p.Nodes[name].Kind != kind })
}

// ServicesBehind lists all the services that a node needs.
func (p *Plan) ServicesBehind(name string) []string {
	if len(p.Services) == 0 {
		return nil
	}
	return p.only(runner.ServiceNode, p.Graph.Reach([]string{name}, nil))
}

// NearestServices lists those that it needs with no other service in between.
func (p *Plan) NearestServices(name string) []string {
	return p.only(runner.ServiceNode, p.Graph.Reach([]string{name}, func(n string) bool { return !p.isService(n) }))
}

// TasksBehind lists the tasks that a service needs with no service in between.
func (p *Plan) TasksBehind(service string) []string {
	return p.only(runner.TaskNode, p.Graph.Reach([]string{service}, func(n string) bool { return !p.isService(n) }))
}

// Tasks lists the declared names of the plan's tasks.
func (p *Plan) Tasks() []string {
	var tasks []string
	for _, name := range p.only(runner.TaskNode, slices.Clone(p.Graph.Names())) {
		tasks = append(tasks, p.Targets[name].Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(tasks)))
}

// BuildBefore makes services wait for every task that doesn't itself need one of
// them, so that a failed build stops a restart before anything has been stopped.
func (p *Plan) BuildBefore(restarted []string) {
	var entries []string
	for _, service := range restarted {
		entries = append(entries, p.Entry(service))
	}
	// With `after` counted too, or the new edges could close a cycle.
	var dependents graph.Graph
	for _, name := range p.Graph.Names() {
		dependents.Add(name)
		for _, edge := range p.Graph.Edges(name) {
			dependents.Add(edge.To, graph.Edge{To: name})
		}
	}
	later := map[string]bool{}
	for _, name := range dependents.Reach(entries, nil) {
		later[name] = true
	}
	for _, task := range p.only(runner.TaskNode, slices.Clone(p.Graph.Names())) {
		if later[task] {
			continue
		}
		for _, entry := range entries {
			p.Graph.Add(entry, graph.Edge{To: task, Kind: graph.After})
		}
	}
}

// Shutdown is the reverse walk over the plan's services, with their stop hooks.
func (p *Plan) Shutdown(cfg *config.Config) *graph.Graph {
	forward := &graph.Graph{}
	top := func(service string) string { // the node that a stop of it begins with
		if cfg.Services[service].Hooks.PreStop != nil {
			return HookNode(service, services.PreStop)
		}
		return service
	}
	for _, service := range p.Services {
		var edges []graph.Edge
		for _, needed := range p.NearestServices(service) {
			edges = append(edges, graph.Edge{To: top(needed)})
		}
		if cfg.Services[service].Hooks.PostStop != nil {
			forward.Add(HookNode(service, services.PostStop), edges...)
			edges = []graph.Edge{{To: HookNode(service, services.PostStop)}}
		}
		if forward.Add(service, edges...); top(service) != service {
			forward.Add(top(service), graph.Edge{To: service})
		}
	}
	return forward.Reverse()
}
