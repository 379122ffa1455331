package stack

import (
	"cmp"
	"context"
	"errors"
	"runtime"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
)

// staleness previews an `up` of the running services, and gives what has changed
// for each. The error is the config's.
func (s *Stack) staleness(ctx context.Context, resolver *resolve.Resolver, view client.View) (map[string][]string, error) {
	var goals []plan.Goal
	for _, name := range activeIn(view) {
		if resolver.Config().Services[name] != nil {
			goals = append(goals, plan.Goal{Name: name})
		}
	}
	if len(goals) == 0 {
		return nil, nil
	}
	capture := s.quickCapture(view)
	resolver = resolver.WithCapture(capture)
	p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}})
	if _, unknown := errors.AsType[resolve.VarError](err); unknown {
		return nil, nil // the config is not at fault, and `why` reports it
	} else if err != nil {
		return nil, err
	}
	w := s.newWalk(resolver, p, walkOptions{dry: true, glance: true}, Console{})
	defer w.engines.close()
	v := w.newVisitors(resolve.New(w.config, w.inputs))
	v.capture = capture
	_ = runner.Run(ctx, p.Graph, v.nodes, runner.Options{Observer: &collector{}, Jobs: runtime.NumCPU(), KeepGoing: true, Dry: true})

	changes := map[string][]string{}
	for _, goal := range goals {
		service := v.services[goal.Name]
		if service.preview == nil { // something before it is blocked, which `why` reports
			compared, failure := service.compare(ctx, 0, view.Services[goal.Name], service.unknownResults())
			service.preview, err = &compared, cmp.Or(err, failure)
		}
		changes[goal.Name] = service.preview.changes.Names()
		for _, task := range service.unbuilt {
			changes[goal.Name] = append(changes[goal.Name], "the inputs of "+task)
		}
	}
	return changes, err
}
