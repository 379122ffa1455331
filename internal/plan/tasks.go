package plan

import (
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/runner"
)

func (b *builder) task(name string) *Task {
	task := b.config.Tasks[b.targets[name].Name]
	if nodes := b.combinations[name]; nodes != nil || task.Elsewhere() != "" {
		return &Task{Target: b.targets[name], Elsewhere: task.Elsewhere(), Combinations: nodes, Rules: runner.Rules{Goal: b.named[name], Group: true}}
	}
	group := !task.Runs() && !task.CleansSteps()
	planned := &Task{Target: b.targets[name], Conditional: task.If.Given(), Confirm: task.Confirm, Builds: len(task.Outputs) > 0, Rules: runner.Rules{
		Unmasked: b.names.unmasked[name], Goal: b.named[name], Prepares: b.prepares[task.Name], Group: group, Interactive: task.Interactive,
		Once: task.Once, Cache: task.Cache, Each: task.Each != "", Retries: task.Retries,
		Sourced:  isSourced(task),
		Locked:   !group && (len(task.Sources)+len(task.Outputs) > 0 || task.Once || b.prepares[task.Name]),
		PerStack: task.Once || b.needsService(task.Name),
	}}
	planned.ByInputs = task.Cache && (b.needsService(task.Name) || !planned.Builds && !planned.Each)
	planned.PerStack = planned.PerStack || planned.Sourced && b.usesOf(task.Name).dataDir
	planned.HasSteps, planned.Start, planned.CleansSteps = len(task.Steps) > 0, startNode(name, task), task.CleansSteps()
	return planned
}

func isSourced(task *config.Task) bool {
	return task.Runs() && (len(task.Sources) > 0 || task.Each != "" && (len(task.Outputs) > 0 || task.Cache))
}

// needsService goes by the config, so that a profile doesn't move a task's stamp.
func (b *builder) needsService(name string) bool {
	if len(b.config.Services) == 0 {
		return false
	}
	needs, known := b.onStack[name]
	if !known {
		needs = b.config.Services[name] != nil || slices.ContainsFunc(b.config.Graph.Edges(name), func(e graph.Edge) bool {
			return e.Kind.Needs() && b.needsService(e.To)
		})
		b.onStack[name] = needs
	}
	return needs
}
