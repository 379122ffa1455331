package plan

import (
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/runner"
	"devctl/services"
)

// ServiceNames lists the plan's services, dependencies first.
func (p *Plan) ServiceNames() []string { return slices.Clone(p.serviceNames) }

// among returns those of the names that are in a table.
func among[V any](table map[string]*V, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return table[name] == nil })
}

// ServicesBehind lists all the services that a node needs.
func (p *Plan) ServicesBehind(name string) []string { return slices.Clone(p.servicesBehind[name]) }

// indexServices answers ServiceNames and ServicesBehind in one pass, since each task asks.
func (p *Plan) indexServices() {
	if len(p.Services) == 0 {
		return
	}
	p.serviceNames, p.servicesBehind = among(p.Services, slices.Clone(p.Graph.Names())), map[string][]string{}
	for _, name := range p.Graph.Names() {
		var direct, further []string
		for _, edge := range p.Graph.Edges(name) {
			if edge.Kind.Needs() {
				direct, further = append(direct, edge.To), append(further, p.servicesBehind[edge.To]...)
			}
		}
		seen := map[string]bool{}
		for _, service := range append(among(p.Services, direct), further...) {
			if !seen[service] {
				p.servicesBehind[name], seen[service] = append(p.servicesBehind[name], service), true
			}
		}
	}
}

// NearestServices lists those that it needs with no other service in between.
func (p *Plan) NearestServices(name string) []string { return among(p.Services, p.upToServices(name)) }

// TasksBehind lists the tasks that a node needs with no service in between.
func (p *Plan) TasksBehind(name string) []string { return among(p.Tasks, p.upToServices(name)) }

func (p *Plan) upToServices(name string) []string {
	return p.Graph.Reach([]string{name}, func(name string) bool { return p.Services[name] == nil })
}

// Abandoned returns the nodes that only a blocked task with steps brings in. Such a task
// is one job, so no part of it begins if it is known that it can't end.
func (p *Plan) Abandoned(blocked map[string]bool) map[string]bool {
	stopped := func(name string) bool { return blocked[name] && p.Tasks[name] != nil && p.Tasks[name].HasSteps }
	abandoned := map[string]bool{}
	if len(blocked) == 0 {
		return abandoned
	}
	live := setOf(p.Goals, p.Graph.Reach(slices.DeleteFunc(slices.Clone(p.Goals), stopped), func(name string) bool { return !stopped(name) }))
	for _, name := range p.Graph.Reach(slices.DeleteFunc(config.Keys(blocked), func(name string) bool { return !stopped(name) }), nil) {
		if !live[name] && !blocked[name] {
			abandoned[name] = true
		}
	}
	return abandoned
}

// TaskNames lists the declared names of the plan's tasks.
func (p *Plan) TaskNames() []string {
	var names []string
	for _, task := range p.Tasks {
		names = append(names, task.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Kinds says what each node is, for display.
func (p *Plan) Kinds() map[string]runner.Kind {
	kinds := map[string]runner.Kind{}
	for name := range p.Tasks {
		kinds[name] = runner.TaskNode
	}
	for _, service := range p.Services {
		for _, step := range service.Steps {
			kinds[step.Node] = step.Kind
		}
	}
	for _, name := range p.Values {
		kinds[name] = runner.RecipeNode
	}
	for name := range p.Vars {
		kinds[name] = runner.VarNode
	}
	for name := range p.Conditions {
		kinds[name] = runner.ConditionNode
	}
	for _, name := range p.Marks {
		kinds[name] = runner.TaskNode
	}
	return kinds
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
	for _, service := range p.ServiceNames() {
		var edges []graph.Edge
		for _, needed := range p.NearestServices(service) {
			edges = append(edges, graph.Edge{To: top(needed)})
		}
		if cfg.Services[service].Hooks.PostStop != nil {
			forward.Add(HookNode(service, services.PostStop), edges...)
			edges = []graph.Edge{{To: HookNode(service, services.PostStop)}}
		}
		forward.Add(service, edges...)
		if top(service) != service {
			forward.Add(top(service), graph.Edge{To: service})
		}
	}
	return forward.Reverse()
}
