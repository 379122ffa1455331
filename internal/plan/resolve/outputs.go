package resolve

import (
	"slices"

	"devctl/sys/watch"
)

// OutputPatterns gives a task's output patterns as far as they are known before it runs:
// what has no value yet stands for any name. inPlace says that it edits files
// which it reads, as a formatter does.
func (r *Resolver) OutputPatterns(target Target) (patterns []string, inPlace bool) {
	task := r.config.Tasks[target.Name]
	if len(task.Outputs) == 0 {
		return nil, false
	}
	e := r.forPatterns(target)
	patterns = e.forEveryFile(task, task.Outputs)
	sources := e.forEveryFile(task, task.Sources)
	if task.Each != "" {
		sources = append(sources, filesOf(task))
	}
	return patterns, slices.ContainsFunc(sources, func(source string) bool { return slices.Contains(patterns, source) })
}

// OutputsOf selects all that a task may write, for whichever files its `each` comes to match.
func (r *Resolver) OutputsOf(target Target) []watch.Set {
	e, task := r.forPatterns(target), r.config.Tasks[target.Name]
	return e.patternSet(nil, task, e.forEveryFile(task, task.Outputs))
}

// SourcesOf is OutputsOf for what it may read.
func (r *Resolver) SourcesOf(target Target) []watch.Set {
	e, task := r.forPatterns(target), r.config.Tasks[target.Name]
	return e.patternSet(nil, task, e.forEveryFile(task, task.Sources))
}
