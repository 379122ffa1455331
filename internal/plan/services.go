package plan

import (
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/services"
)

// HookNode names the node of a service's hook.
func HookNode(service string, hook services.HookName) string { return service + "#" + string(hook) }

// order gives a node's final edges, and notes how far it needs its services.
func (b *builder) order(closure *graph.Graph, name string) []graph.Edge {
	edges := closure.Edges(name)
	if node := b.config.Node(b.targets[name].Name); node != nil {
		for _, earlier := range node.After {
			for _, variant := range b.variants[earlier] {
				if closure.Has(variant) {
					edges = append(slices.Clip(edges), graph.Edge{To: variant, Kind: graph.After})
				}
			}
		}
	}
	if len(b.config.Services) == 0 {
		return edges
	}
	edges = slices.Clone(edges)
	for i, edge := range edges {
		service := b.config.Services[edge.To]
		if service == nil {
			continue
		}
		if edge.Kind == graph.NeedsStarted {
			b.needed[edge.To], b.spawnAwaited[edge.To] = max(b.needed[edge.To], services.Spawned), true
			continue
		}
		b.needed[edge.To] = services.Complete
		if service.Hooks.PostStart != nil {
			edges[i].To = HookNode(edge.To, services.PostStart)
		}
	}
	return edges
}

func (b *builder) addService(declared *config.Service, edges []graph.Edge) {
	name := declared.Name
	service := &Service{Name: name, Needed: max(b.needed[name], services.Spawned)}
	if b.named[name] && declared.Startup.WaitForHealthy {
		service.Needed = services.Complete
	}
	b.Services[name] = service
	add := func(node string, kind runner.Kind, stages ...services.Stage) {
		service.Steps = append(service.Steps, Step{node, kind, stages})
		b.Graph.Add(node, edges...)
		edges = []graph.Edge{{To: node}}
	}
	if declared.Hooks.PreStart != nil && declared.Enabled {
		add(HookNode(name, services.PreStart), runner.HookNode, services.Prepared)
	}
	if b.spawnAwaited[name] || service.Needed < services.Ready {
		add(name, runner.ServiceNode, services.Spawned, services.Ready)
	} else {
		add(name, runner.ServiceNode, services.Ready) // each stage is a request, with the whole spec
	}
	if declared.Hooks.PostStart != nil {
		add(HookNode(name, services.PostStart), runner.HookNode, services.Complete)
	}
}

func (b *builder) buildBefore(restarted []string) {
	var entries []string
	for _, service := range restarted {
		entries = append(entries, b.Services[service].Entry())
	}
	// With `after` counted too, or the new edges could close a cycle.
	var dependents graph.Graph
	for _, name := range b.Graph.Names() {
		dependents.Add(name)
		for _, edge := range b.Graph.Edges(name) {
			dependents.Add(edge.To, graph.Edge{To: name})
		}
	}
	later := map[string]bool{}
	for _, name := range dependents.Reach(entries, nil) {
		later[name] = true
	}
	b.Builds = slices.DeleteFunc(slices.Clone(b.Graph.Names()), func(name string) bool { return b.Tasks[name] == nil || later[name] })
	for _, entry := range entries {
		for _, task := range b.Builds {
			b.Graph.Add(entry, graph.Edge{To: task, Kind: graph.After})
		}
	}
}

// declareReferred returns the nodes of the request's Referred services.
func (b *builder) declareReferred() (nodes []string) {
	for _, task := range config.Keys(b.request.Referred) {
		for _, service := range b.request.Referred[task] {
			nodes, b.needed[service] = append(nodes, b.declare(resolve.Target{Name: service})), services.Complete
		}
	}
	return nodes
}

func (b *builder) followReferred() {
	var wanted []constraint
	for _, task := range config.Keys(b.request.Referred) {
		for _, service := range b.request.Referred[task] {
			steps := b.Services[service].Steps
			wanted = append(wanted, constraint{task, []string{steps[len(steps)-1].Node}})
		}
	}
	b.followWherePossible(wanted)
}
