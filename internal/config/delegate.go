package config

import (
	"fmt"
	"slices"
	"strings"
)

// A Delegate says that a task's command calls another task runner, which gets the
// task's params on its command line.
type Delegate struct {
	Tool       string   `key:"tool" enum:"make,just,task" doc:"Whose way to pass params. The task then takes any name=value, and sees none as a variable."`
	Positional []string `key:"positional" doc:"The params that just takes by position, in order."`
	Computed   []string `key:"computed" doc:"Those of them whose defaults only just can work out."`
}

// Delegates reports whether a task has a delegate.
func (t *Task) Delegates() bool { return t.Delegate.Tool != "" }

// Takes reports whether a task can be given a param.
func (t *Task) Takes(param string) bool {
	return t.Params[param] != nil || t.Delegates() && param != "" && nameLength(param) == len(param)
}

// Leaves reports whether a param that nobody sets is left for the task's tool to fill in.
func (t *Task) Leaves(param string) bool {
	return t.Delegates() && (t.Params[param] == nil || t.Params[param].Default == "" || slices.Contains(t.Delegate.Positional, param))
}

// Delegated adds the params that are set to a delegating task's argv, whose last word is
// what the tool is to run. Each value stays text. hasArgs says that arguments will follow.
func (t *Task) Delegated(argv []string, params map[string]string, hasArgs bool) ([]string, error) {
	var assignments []string
	for _, name := range Keys(params) {
		if !slices.Contains(t.Delegate.Positional, name) {
			assignments = append(assignments, name+"="+t.Delegate.escape(params[name]))
		}
	}
	switch t.Delegate.Tool {
	case "just":
		values, err := t.positionalValues(params, hasArgs)
		last := len(argv) - 1
		return slices.Concat(argv[:last], assignments, argv[last:], values), err
	case "task":
		assignments = append(assignments, "--")
	}
	return slices.Concat(argv, assignments), nil
}

// escape keeps the tool from expanding a value.
func (d *Delegate) escape(value string) string {
	switch d.Tool {
	case "make":
		return strings.ReplaceAll(value, "$", "$$")
	case "task":
		return strings.ReplaceAll(value, "{{", `{{"{{"}}`)
	}
	return value
}

// positionalValues gives the params up to the last that is set, with defaults in the
// gaps. Arguments stand for those after it; with none, known defaults do.
func (t *Task) positionalValues(params map[string]string, hasArgs bool) (values []string, err error) {
	count, gap := 0, ""
	for i, name := range t.Delegate.Positional {
		value, set := params[name]
		param := t.Params[name]
		switch {
		case set && gap != "":
			return nil, fmt.Errorf("%s takes %s before %s, and devctl has no default for it; add %[2]s=VALUE", t.Name, gap, name)
		case set:
			count = i + 1
		case gap != "":
		case param.Default == "" && (param.Required || slices.Contains(t.Delegate.Computed, name)):
			gap = name
		default:
			value = string(param.Default)
			if value != "" && !hasArgs {
				count = i + 1
			}
		}
		values = append(values, value)
	}
	return values[:count], nil
}

func (l *loader) checkDelegate(task *Task) {
	if !task.Delegates() && task.Delegate.Positional == nil && task.Delegate.Computed == nil {
		return
	}
	at := task.Place.Key("delegate")
	l.require(at, "tool", task.Delegates(), "has no tool")
	if len(task.Command.Argv) < 2 {
		l.failKey(at, fmt.Sprintf("%s needs a command that is an array, and ends with what the tool is to run", at), "")
	}
	for i, name := range task.Delegate.Positional {
		if task.Params[name] == nil {
			l.fail(at.Key("positional").Index(i), fmt.Sprintf("%s has no param %q", task.Place, name), "")
		} else if task.Delegate.Tool != "just" {
			l.fail(at.Key("positional"), "only just takes params by position", "")
		}
	}
}
