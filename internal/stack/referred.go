package stack

import (
	"context"
	"fmt"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner/fresh"
	"devctl/services"
)

// planReferred looks after the running services whose addresses the tasks of p use without
// depending on them, and lists those by task. If any may run old code, it plans the request
// again with that one first.
func (s *Stack) planReferred(ctx context.Context, resolver *resolve.Resolver, request plan.Request, p *plan.Plan, console Console) (*plan.Plan, map[string][]string, error) {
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
			if isMeantToRun(view.Services[name]) && resolver.Config().Services[name].Enabled && resolver.InProfile(name) {
				referred[task], all = append(referred[task], name), append(all, name)
			}
		}
	}
	// A service's own hook or drain check must not restart it.
	if request.NoDependencies || s.environ.Get("DEVCTL_SERVICE") != "" {
		return p, referred, nil
	}
	due, err := s.dueAmong(ctx, resolver, view, sortedSet(all), console)
	if err != nil || len(due) == 0 {
		return p, referred, err
	}
	request.Referred = map[string][]string{}
	for task, names := range referred {
		request.Referred[task] = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !due[name] })
	}
	p, err = plan.New(ctx, resolver, request)
	return p, referred, err
}

// isMeantToRun is also true of a service that `up` started, and whose last start failed.
func isMeantToRun(service client.Service) bool {
	return service.State == services.Running || service.State == services.Failed && service.Pinned
}

// dueAmong picks the services that may run old code. A mere reference never has another
// service started, a data server restarted or new settings applied: where it would come to
// that, there is a warning instead.
func (s *Stack) dueAmong(ctx context.Context, resolver *resolve.Resolver, view client.View, names []string, console Console) (map[string]bool, error) {
	changes, err := s.staleness(ctx, resolver, view, names)
	if err != nil {
		return nil, err
	}
	cfg := resolver.Config()
	edited := func(name string) bool { return len(changes[name].In(fresh.Sources)) > 0 }
	isSpared := func(name string) bool {
		if cfg.Services[name] == nil || !resolver.InProfile(name) {
			return false
		}
		service := view.Services[name]
		return !isMeantToRun(service) || service.Scheduled || len(changes[name]) > 0 && (service.DataServer != "" || !edited(name))
	}
	buildsBlindly := func(task string) bool { return len(cfg.Tasks[task].Outputs) > 0 && len(cfg.Tasks[task].Sources) == 0 }
	due := map[string]bool{}
	for _, name := range names {
		switch {
		case !slices.ContainsFunc(append(cfg.Graph.Reach([]string{name}, nil), name), isSpared):
			if edited(name) || view.Services[name].State == services.Failed || slices.ContainsFunc(resolver.TasksBehind(name), buildsBlindly) {
				due[name] = true
			}
		case edited(name):
			console.warn(fmt.Sprintf("%s is stale (%s), and this run only refers to it; `devctl up %[1]s` restarts it", name, changes[name]))
		}
	}
	return due, nil
}

// referredBy gives, by task, the services that it reaches only through a reference: its
// own, or one of a service on the way. A service doesn't count for the tasks before it,
// which commonly build its address in.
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
		if task.Group {
			continue
		}
		needed := p.ServicesBehind(node)
		named := uses.Reach(append(slices.Clip(needed), task.Name), nil)
		for _, name := range sortedSet(append(named, cfg.Graph.Reach(named, nil)...)) {
			if cfg.Services[name] != nil && !slices.Contains(needed, name) && (!task.Prepares || !cfg.Graph.Predecessors([]string{name})[task.Name]) {
				referred[node] = append(referred[node], name)
			}
		}
	}
	return referred
}
