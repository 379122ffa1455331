package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// A Delegate says that a task's command calls another task runner, which gets the
// task's params on its command line.
type Delegate struct {
	Tool       string   `key:"tool" enum:"make,just,task" doc:"The tool that it calls. The task then takes any name=value, and sees none as a variable."`
	Positional []string `key:"positional" doc:"The params that just takes by position, in order."`
	Computed   []string `key:"computed" doc:"The positional params whose defaults are expressions, which devctl leaves to just."`
	FromCwd    bool     `key:"from_cwd" doc:"Calls just or Task where devctl was called, if that is inside dir and the task has no sources or outputs."`
}

// Delegates reports whether a task has a delegate.
func (t *Task) Delegates() bool { return t.Delegate.Tool != "" }

// ParamNames lists a task's params: those that go by position in their order, then the rest by name.
func (t *Task) ParamNames() []string {
	named := slices.DeleteFunc(Keys(t.Params), func(name string) bool { return slices.Contains(t.Delegate.Positional, name) })
	return slices.Concat(t.Delegate.Positional, named)
}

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

// CalledFrom gives the folder and the argv for a delegating task whose own are dir and argv, when devctl was called in cwd.
func (t *Task) CalledFrom(cwd, dir string, argv []string) (string, []string) {
	flag := slices.IndexFunc(argv, func(word string) bool { return word == "--justfile" || word == "--taskfile" })
	relative, _ := filepath.Rel(dir, cwd)
	if !t.Delegate.FromCwd || flag < 0 || flag == len(argv)-1 || !filepath.IsLocal(relative) || len(t.Sources)+len(t.Outputs) > 0 {
		return dir, argv
	}
	return cwd, slices.Concat(argv[:flag+1], []string{glob.Join(dir, argv[flag+1])}, argv[flag+2:])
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
