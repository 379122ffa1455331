package plan

import (
	"cmp"
	"fmt"
	"slices"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/sys/redact"
)

// An Error is a mistake in what was asked for. Nothing has been done.
type Error struct{ error }

func errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// declare returns the name of a goal's node, as in deploy[target=prod]. A task
// with a matrix gets a node that stands for its combinations.
func (b *builder) declare(goal Goal) string {
	task := b.config.Tasks[goal.Name]
	if task == nil || len(task.Params) == 0 {
		return b.register(goal.Name, resolve.Target{Name: goal.Name})
	}
	params := b.complete(task, goal.Params)
	name := b.register(b.nodeName(Goal{goal.Name, params}), resolve.Target{Name: goal.Name, Params: params})
	if _, known := b.combinations[name]; known || len(params) == len(task.Params) {
		return name
	}
	for _, combined := range task.Combinations(params) {
		b.combinations[name] = append(b.combinations[name], b.register(b.nodeName(Goal{goal.Name, combined}), resolve.Target{Name: goal.Name, Params: combined}))
	}
	return name
}

func (b *builder) register(node string, target resolve.Target) string {
	if _, known := b.targets[node]; !known {
		b.targets[node] = target
		b.variants[target.Name] = append(b.variants[target.Name], node)
	}
	return node
}

// complete gives a task's params: those given, else from their variables, else
// their defaults. Those of its matrix are left out unless they are given.
func (b *builder) complete(task *config.Task, given map[string]string) map[string]string {
	params := make(map[string]string, len(task.Params))
	for _, name := range config.Keys(task.Params) {
		param := task.Params[name]
		value, set := given[name]
		if !set && task.Matrix[name] != nil {
			continue
		}
		if !set && param.Env != "" {
			value = cmp.Or(b.request.Overrides[param.Env], b.resolver.SharedVariable(task.Name, param.Env))
			set = value != ""
		}
		if !set {
			value = b.substitute(resolve.Target{Name: task.Name}, string(param.Default))
		}
		params[name] = value
		if task.Owner == nil && task.Elsewhere() == "" && task.Enabled && !b.request.Unchecked {
			b.keep(checkParam(task, name, value))
		}
	}
	return params
}

func checkParam(task *config.Task, name, value string) error {
	param := task.Params[name]
	switch {
	case param.Required && value == "":
		needed := name + "=VALUE"
		if len(param.Choices) > 0 {
			needed = name + ", which is " + param.ChoiceList() + ", as in " + name + "=" + string(param.Choices[0])
		}
		if param.Env != "" {
			needed += " (or " + param.Env + " in the environment)"
		}
		return errorf("%s needs the param %s", task.Name, needed)
	case !param.Allows(value) || value == "" && task.Matrix[name] != nil && !slices.Contains(param.Choices, ""):
		if redact.LooksSecret(name) {
			value = redact.Mask
		}
		return errorf("the param %s of %s must be %s, not %q", name, task.Name, param.ChoiceList(), value)
	}
	return nil
}

// substitute fills in the params of a caller, and vars.
func (b *builder) substitute(caller resolve.Target, text string) string {
	filled, err := b.resolver.Substitute(b.ctx, caller, text)
	b.keep(err)
	return filled
}

// dependencyNode declares the node that one of a caller's dependencies or steps names.
func (b *builder) dependencyNode(caller resolve.Target, dependency *config.Dependency) string {
	goal := Goal{Name: dependency.Name}
	if task := b.config.Tasks[goal.Name]; task != nil && task.Owner != nil {
		goal.Params = caller.Params
	} else if len(dependency.Params) > 0 {
		goal.Params = make(map[string]string, len(dependency.Params))
		for name, value := range dependency.Params {
			goal.Params[name] = b.substitute(caller, string(value))
		}
	}
	return b.declare(goal)
}
