package config

import (
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"devctl/graph"
)

// A Step is what runs at one point of a task's steps: one action, or several in parallel.
type Step []*Action

func (s *Step) decode(l *loader, at Place, raw any) {
	group, parallel := raw.([]any)
	if !parallel {
		group = []any{raw}
	}
	for i, item := range group {
		place, action := at, &Action{}
		if parallel {
			place = at.Index(i)
		}
		l.decodeTable(place, item, reflect.ValueOf(action).Elem(), field{})
		action.Place = place
		*s = append(*s, action)
	}
}

func (*Step) schema() *Schema {
	action := layouts{}.schema(reflect.TypeFor[Action](), field{})
	return &Schema{AnyOf: append(action.AnyOf, &Schema{Type: "array", Items: action})}
}

// Dependency gives the action as an edge.
func (a *Action) Dependency() *Dependency {
	return &Dependency{Name: a.Name, Params: a.Params, Restart: true, Place: a.Place}
}

// addInlineTasks makes a task of each step that is a command, named as in
// release#4. It has its owner's params, folder and variables.
func (l *loader) addInlineTasks(owner *Task) {
	for i, step := range owner.Steps {
		for j, action := range step {
			if !action.Command.Given() {
				l.require(action.Place, "name", action.Name != "", "needs a name or a command")
				continue
			}
			if action.Name != "" || action.Params != nil {
				l.fail(action.Place, fmt.Sprintf("%s has a command, so it takes no name or params", action.Place), "")
			}
			inline := &Task{Node: owner.Node, Owner: owner, Params: owner.Params, Interactive: owner.Interactive}
			inline.Name = fmt.Sprint(owner.Name, "#", i+1)
			if len(step) > 1 {
				inline.Name += fmt.Sprint(".", j+1)
			}
			inline.Command, inline.Hidden, inline.Description = action.Command, true, ""
			inline.Aliases, inline.Dependencies, inline.After = nil, nil, nil
			if len(owner.EnvFrom) == 0 { // else a part of them is checked only as a command starts
				inline.Requires = Requires{}
			}
			l.Tasks[inline.Name], action.Name = inline, inline.Name
		}
	}
}

// linkSteps follows linkNode for the task.
func (l *loader) linkSteps(task *Task) {
	for i, step := range task.Steps {
		var linked Step
		for _, action := range step {
			if action.Command.Given() {
				linked = append(linked, action)
				for _, dependency := range task.Dependencies {
					l.Graph.Add(action.Name, graph.Edge{To: dependency.Name})
				}
			} else if action.Name != "" {
				for _, dependency := range l.linkDependency(&task.Node, action.Dependency(), " has the step") {
					linked = append(linked, &Action{Name: dependency.Name, Params: dependency.Params, Place: action.Place})
				}
			}
		}
		task.Steps[i] = linked
		for _, action := range linked {
			l.Graph.Add(task.Name, graph.Edge{To: action.Name})
		}
	}
}

// CleansSteps reports whether the task has a cleanup that covers steps.
func (t *Task) CleansSteps() bool { return len(t.Steps) > 0 && !t.Cleanup.IsZero() }

// checkSteps refuses the keys that would seem to cover a task's steps, and don't.
func (l *loader) checkSteps(task *Task) {
	if len(task.Steps) == 0 {
		return
	}
	inline := slices.ContainsFunc(slices.Concat(task.Steps...), func(a *Action) bool { return a.Command.Given() })
	keys := map[string]bool{"once": task.Once}
	if inline || !task.Command.Given() {
		keys["sources"], keys["outputs"], keys["each"] = len(task.Sources) > 0, len(task.Outputs) > 0, task.Each != ""
		keys["timeout_seconds"], keys["retries"] = task.Timeout > 0, task.Retries > 0
	}
	if task.Cleanup.Given() { // which would undo the steps after the first file or attempt
		keys["each"], keys["retries"] = task.Each != "", task.Retries > 0
	}
	for _, key := range given(keys) {
		l.failKey(task.Place.Key(key), fmt.Sprintf("%s of %s would cover its command, but not its steps", key, task.Place), "move it to the tasks that are its steps, or write them as one command")
	}
}

// MatchTasks lists the tasks that a pattern such as *:test names in a scope. It
// passes over those that are disabled, and steps that are commands.
func (c *Config) MatchTasks(scope *Scope, pattern string) []string {
	if rest, rooted := strings.CutPrefix(pattern, ":"); rooted {
		scope, pattern = c.Top, rest
	}
	flatten := strings.NewReplacer("/", "\x00") // * crosses a slash in a name
	pattern = flatten.Replace(pattern)
	var names []string
	for name, task := range c.Tasks {
		local, inside := strings.CutPrefix(name, scope.Prefix)
		if !inside || !task.Enabled || task.Owner != nil || task.Builds != nil {
			continue
		}
		if matches, _ := path.Match(pattern, flatten.Replace(local)); matches {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
