package stack

import (
	"context"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
)

// check finds the nodes that are blocked from the start, with why. Its error is
// for a config at fault, which starts nothing at all.
func (w *walk) check(ctx context.Context, resolver *resolve.Resolver) (doomed map[string]error, err error) {
	// The real ports aren't known until they are claimed, nor vars until their turn.
	if len(w.plan.Services)+len(w.plan.Vars) > 0 {
		resolver = resolve.New(w.config, w.inputs.WithAnyPorts(w.config))
	}
	doomed = map[string]error{}
	var problems config.Problems
	note := func(node string, err error) {
		if err != nil {
			doomed[node], problems = err, append(problems, config.ProblemsIn(err)...)
		}
	}
	for node, task := range w.plan.Tasks {
		if task.Elsewhere == "" && task.Combinations == nil {
			err := resolver.Check(w.taskTarget(task))
			if err == nil {
				err = w.findEngineFor(ctx, w.config.Tasks[task.Name])
			}
			note(node, err)
		}
	}
	for name, service := range w.plan.Services {
		err := resolver.Check(w.serviceTarget(name))
		if container := w.config.Services[name].Container; err == nil && container != nil {
			_, err = w.engines.find(ctx, container.Engine)
		}
		note(service.Entry(), err)
	}
	if len(problems) > 0 {
		return nil, problems.Sorted()
	}
	return doomed, nil
}

func (w *walk) taskTarget(task *plan.Task) resolve.Target {
	target := task.Target
	target.Overrides = w.taskOverrides
	return target
}

func (w *walk) serviceTarget(name string) resolve.Target {
	return resolve.Target{Name: name, Overrides: w.serviceOverrides[name]}
}

// blockedBy returns the doomed nodes, and all that need one.
func blockedBy(g *graph.Graph, doomed map[string]error) map[string]bool {
	blocked := map[string]bool{}
	if len(doomed) > 0 {
		names := config.Keys(doomed)
		for _, name := range slices.Concat(names, g.Reverse().Reach(names, nil)) {
			blocked[name] = true
		}
	}
	return blocked
}
