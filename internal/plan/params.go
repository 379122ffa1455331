package plan

import (
	"fmt"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

// An Error is a mistake in what was asked for. Nothing has been done.
type Error struct{ error }

func errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// declare returns the name of a target's node, as in deploy[target=prod]. A task
// with a matrix gets a node that stands for its combinations.
func (b *builder) declare(target resolve.Target) string {
	task := b.config.Tasks[target.Name]
	if task == nil || len(task.Params)+len(target.Params) == 0 {
		return b.register(target.Name, resolve.Target{Name: target.Name})
	}
	target, err := b.resolver.Complete(b.ctx, target)
	b.keep(err)
	if task.Owner == nil && task.Elsewhere() == "" && task.Enabled && !b.request.Unchecked {
		b.keep(checkParams(task, target, b.request.HasArgs))
	}
	name := b.register(b.names.of(task, target), target)
	if _, known := b.combinations[name]; known || !isOpen(task, target) || len(b.targets) > maxNodes {
		return name
	}
	for _, target.Params = range task.Combinations(target.Params) {
		b.combinations[name] = append(b.combinations[name], b.register(b.names.of(task, target), target))
	}
	return name
}

// isOpen reports whether a target leaves any key of its task's matrix without a value.
func isOpen(task *config.Task, target resolve.Target) bool {
	for key := range task.Matrix {
		if _, fixed := target.Params[key]; !fixed {
			return true
		}
	}
	return false
}

func (b *builder) register(node string, target resolve.Target) string {
	if _, known := b.targets[node]; !known {
		b.targets[node] = target
		b.variants[target.Name] = append(b.variants[target.Name], node)
	}
	return node
}

func checkParams(task *config.Task, target resolve.Target, hasArgs bool) error {
	for _, name := range config.Keys(task.Params) {
		value, set := target.Params[name]
		switch param := task.Params[name]; {
		case !set && (hasArgs || !param.Required): // it is of the matrix, or left to a delegate
		case param.Required && value == "":
			needed := name + "=VALUE"
			if len(param.Choices) > 0 {
				needed = name + ", which is " + param.ChoiceList() + ", as in " + name + "=" + string(param.Choices[0])
			}
			if param.Env != "" {
				needed += " (or " + param.Env + " in the environment)"
			}
			return errorf("%s needs the param %s", task.Name, needed)
		case !task.Allows(name, value):
			return errorf("the param %s of %s must be %s, not %q", name, task.Name, param.ChoiceList(), target.Show(name, value))
		}
	}
	return nil
}

// dependencyNode declares the node that one of a caller's dependencies or steps names.
func (b *builder) dependencyNode(caller resolve.Target, dependency *config.Dependency) string {
	if task := b.config.Tasks[dependency.Name]; task != nil && task.Owner != nil {
		caller.Name = task.Name
		return b.register(b.names.of(task, caller), caller)
	}
	target, err := b.resolver.Call(b.ctx, caller, dependency)
	b.keep(err)
	return b.declare(target)
}
