package stack

import (
	"context"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner/fresh"
	"devctl/services"
)

// planReferred looks after the running services whose addresses the tasks of p use without
// depending on them, and lists those by task. If any runs old code, it plans the request
// again with that one first. One whose settings alone have changed is left as it is.
func (s *Stack) planReferred(ctx context.Context, resolver *resolve.Resolver, request plan.Request, p *plan.Plan) (*plan.Plan, map[string][]string, error) {
	candidates := referredBy(resolver, p)
	if len(candidates) == 0 {
		return p, nil, nil
	}
	view, err := s.client().View(ctx)
	if err != nil {
		return nil, nil, err
	}
	var all []string
	referred := map[string][]string{}
	for task, names := range candidates {
		for _, name := range names {
			if view.Services[name].State == services.Running && resolver.Config().Services[name].Enabled && resolver.InProfile(name) {
				referred[task], all = append(referred[task], name), append(all, name)
			}
		}
	}
	if request.NoDependencies {
		return p, referred, nil
	}
	changes, err := s.staleness(ctx, resolver, view, sortedSet(all))
	if err != nil {
		return nil, nil, err
	}
	request.Referred = map[string][]string{}
	for task, names := range referred {
		for _, name := range names {
			if len(changes[name].In(fresh.Sources)) > 0 && view.Services[name].DataServer == "" {
				request.Referred[task] = append(request.Referred[task], name)
			}
		}
	}
	if len(request.Referred) > 0 {
		p, err = plan.New(ctx, resolver, request)
	}
	return p, referred, err
}

// referredBy gives, by task, the services that it reaches only through a reference: its
// own, or one of a service on the way. A task that starts a service is left out, since
// it commonly builds that service's address in.
func referredBy(resolver *resolve.Resolver, p *plan.Plan) map[string][]string {
	cfg := resolver.Config()
	if len(cfg.Services) == 0 {
		return nil
	}
	var uses graph.Graph
	for _, name := range slices.Concat(config.Keys(cfg.Services), p.TaskNames()) {
		for _, named := range resolver.ServicesNamedBy(name) {
			uses.Add(named)
			uses.Add(name, graph.Edge{To: named})
		}
	}
	if len(uses.Names()) == 0 {
		return nil
	}
	referred := map[string][]string{}
	for node, task := range p.Tasks {
		if task.Group || task.Prepares {
			continue
		}
		needed := p.ServicesBehind(node)
		named := uses.Reach(append(slices.Clip(needed), task.Name), nil)
		for _, name := range sortedSet(append(named, cfg.Graph.Reach(named, nil)...)) {
			if cfg.Services[name] != nil && !slices.Contains(needed, name) {
				referred[node] = append(referred[node], name)
			}
		}
	}
	return referred
}
