package board

import (
	"slices"
	"time"

	"devctl/runner"
	"devctl/runner/history"
)

// A verdict is how a task or a recipe went in one run.
type verdict struct {
	run        string // its id in the history
	kind       runner.Kind
	state      runner.State
	detail     string
	start, end time.Time
	nodes      []string // one for each file or set of params

	// worked is how it last ended when it had work to do, which a skip doesn't replace.
	worked   runner.State
	workedAt time.Time
}

// isGroup reports whether the task only stands for others, which have passed. The
// runner skips such a task, and gives no reason.
func (v verdict) isGroup() bool { return v.state == runner.Skipped && v.detail == "" }

// tone is good for a skip only if a success lies behind that: a task is also skipped
// by its `if`, or by --affected.
func (v verdict) tone() Tone {
	if v.state == runner.Skipped && v.worked != runner.Done {
		return Idle
	}
	return toneOf(v.state)
}

// weight orders the states of a task's nodes, of which it has one for each file or
// set of params. The task has the weightiest.
func weight(state runner.State) int {
	return slices.Index([]runner.State{
		runner.Skipped, runner.Done, notRun, queued, runner.Cancelled, interrupted, runner.Blocked, runner.Running, runner.Failed,
	}, state)
}

// verdictsOf gives the present verdict of each task and recipe: that of a run that is
// at work on it, or else the last to be reached.
func verdictsOf(records []history.Run) map[string]verdict {
	verdicts, inRun := map[string]verdict{}, map[string]verdict{}
	for _, record := range records {
		clear(inRun)
		judge(record, inRun)
		for name, v := range inRun {
			best, known := verdicts[name]
			v.worked, v.workedAt = best.worked, best.workedAt
			if (v.state == runner.Done || v.state == runner.Failed) && v.end.After(v.workedAt) {
				v.worked, v.workedAt = v.state, v.end
			}
			if !known || toneOf(best.state) != Busy && (toneOf(v.state) == Busy || v.end.After(best.end)) {
				best = v
			}
			best.worked, best.workedAt = v.worked, v.workedAt
			verdicts[name] = best
		}
	}
	return verdicts
}

// judge adds one run's verdicts to a map.
func judge(record history.Run, verdicts map[string]verdict) {
	add := func(node string, v verdict) {
		name := configName(node)
		if other, known := verdicts[name]; known {
			if weight(other.state) >= weight(v.state) {
				v.state, v.detail = other.state, other.detail
			}
			v.start, v.end, v.nodes = other.start, later(v.end, other.end), other.nodes
		}
		v.nodes = append(v.nodes, node)
		verdicts[name] = v
	}
	for _, node := range record.Nodes {
		if kind := runner.Kind(node.Kind); kind == runner.TaskNode || kind == runner.RecipeNode {
			add(node.Node, verdict{run: record.ID, kind: kind, state: runner.State(node.State), detail: node.Detail, start: node.Start, end: node.End})
		}
	}
	if record.Command != "run" || record.State == history.Passed {
		return
	}
	// An earlier success must not stand for a goal that this run has not reached.
	unreached := verdict{run: record.ID, kind: runner.TaskNode, state: notRun, detail: "its run ended before its turn", start: record.Start, end: endOf(record)}
	if record.State == history.Running {
		unreached.state, unreached.detail = queued, ""
	}
	reached := map[string]bool{}
	for _, node := range record.Nodes {
		reached[node.Node] = true
	}
	for _, goal := range record.Goals {
		if !reached[goal] {
			add(goal, unreached)
		}
	}
}

// An upset is what has happened to a node, after which an earlier success of it, or of
// whatever needs it, is stale.
type upset struct {
	at         time.Time
	node, what string
}

// markStale takes the green from each task that has been overtaken by an upset.
func (s *stackState) markStale(nodes []Node) {
	known := map[string]upset{}
	for i := range nodes {
		node := &nodes[i]
		if node.Kind != runner.TaskNode || node.Tone != Good || s.config.Tasks[node.Name] == nil || s.config.Tasks[node.Name].Once {
			continue
		}
		last := s.lastUpset(node.Name, known)
		if !last.at.After(node.End) {
			last = s.saved
		} else if last.node != node.Name {
			last.what = labelled(last.node, last.what)
		}
		if last.at.After(node.End) {
			node.Stale, node.Tone, node.Remarks = true, Idle, []string{last.what}
		}
	}
}

// lastUpset gives the latest of a node and all that it needs. known remembers the answers.
func (s *stackState) lastUpset(name string, known map[string]upset) upset {
	last, done := known[name]
	if done {
		return last
	}
	known[name] = last
	v, task := s.verdicts[name], s.config.Tasks[name]
	switch edited := slices.IndexFunc(v.nodes, func(node string) bool { return s.edits[node] != "" }); {
	case task == nil:
		last = upset{s.staleAt[name], name, "it has changed since"}
	case edited >= 0:
		last = upset{s.editsAt, name, s.edits[v.nodes[edited]]}
	case v.worked == runner.Failed:
		last = upset{v.workedAt, name, "it has failed since"}
	case len(task.Sources) > 0 || task.Each != "":
		last = upset{v.workedAt, name, "it has run again since"}
	}
	for _, edge := range s.config.Graph.Edges(name) {
		if !edge.Kind.Needs() {
			continue
		}
		if other := s.lastUpset(edge.To, known); other.at.After(last.at) {
			last = other
		}
	}
	known[name] = last
	return last
}
