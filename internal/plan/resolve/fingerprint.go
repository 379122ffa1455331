package resolve

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/sys/glob"
)

// Settings gives the parts of a service's fingerprint that come from the config.
// It leaves the caller's variables and recipes' values unexpanded, or two
// terminals would keep restarting each other's services.
func (r *Resolver) Settings(service string) ([]fresh.Part, error) {
	settings, err := r.begin(context.Background(), symbolic, Target{Name: service}).describe()
	if err != nil {
		return nil, err
	}
	for _, name := range r.TasksBehind(service) {
		if r.config.Tasks[name].Builds != nil {
			continue // its image says all
		}
		task, err := r.begin(context.Background(), symbolic, Target{Name: name}).describe()
		if err != nil {
			return nil, err
		}
		settings[TaskSetting(name)] = fmt.Sprintf("%q", task)
	}
	for name, text := range settings {
		settings[name] = r.in.Stack.ID + name + text // so that no table of digests reveals a value
	}
	return fresh.Parts(settings), nil
}

// TaskSetting names the part of a service's Settings that covers a task before it.
func TaskSetting(task string) string { return "task " + task }

// TasksBehind lists the tasks that a node needs with no service in between.
func (r *Resolver) TasksBehind(name string) []string {
	isTask := func(name string) bool { return r.config.Tasks[name] != nil }
	return slices.DeleteFunc(r.config.Graph.Reach([]string{name}, isTask), func(name string) bool { return !isTask(name) })
}

// A description is a node's settings as text, by the key that a user would
// change. It keeps the first error.
type description struct {
	e        *evaluation
	settings map[string]string
	err      error
}

// describe gives the node's settings: those that the model's tags name, and the
// keys that count by what they resolve to.
func (e *evaluation) describe() (map[string]string, error) {
	d := &description{e: e}
	variable := "env "
	e.inside, e.describing = e.node.Container != nil, true
	if e.service != nil {
		variable = "env."
		d.settings = config.Settings(e.service, d)
	} else {
		d.settings = config.Settings(e.config.Tasks[e.node.Name], d)
		if e.config.Tasks[e.node.Name].Delegates() {
			d.settings["params"] = fmt.Sprintf("%q", e.target.Params)
		}
	}
	maps.Copy(d.settings, e.node.Imported)
	dir, err := e.workDir()
	d.keep(err)
	d.settings["dir"], d.settings["path"] = dir, strings.Join(e.pathFolders(), "\x00")
	environment, err := e.environment(nil)
	d.keep(err)
	for _, v := range environment.Variables {
		if v.declared {
			d.settings[variable+v.Name] = v.Value
		}
	}
	if e.mode == symbolic {
		d.addDefinitions()
	}
	return d.settings, d.err
}

// addDefinitions covers what a symbolic evaluation has no values for.
func (d *description) addDefinitions() {
	for _, dependency := range d.e.node.Dependencies {
		if len(dependency.Params) > 0 {
			d.settings["dependencies"] += fmt.Sprintf("%s%q", dependency.Name, dependency.Params)
		}
	}
	if task := d.e.config.Tasks[d.e.node.Name]; task != nil {
		for _, action := range slices.Concat(task.Steps...) {
			d.settings["steps"] += fmt.Sprintf("%s%q", action.Name, action.Params)
		}
		if len(task.Matrix) > 0 {
			d.settings["matrix"] = fmt.Sprintf("%q", task.Matrix)
		}
	}
	for _, name := range d.e.node.EnvFrom {
		d.addPlugin(name)
	}
	if service := d.e.service; service != nil && service.Health.Plugin != "" {
		d.addPlugin(service.Health.Plugin)
	}
}

func (d *description) keep(err error) { d.err = cmp.Or(d.err, err) }

// Command implements config.Renderer.
func (d *description) Command(declared config.Command) string {
	command, err := d.e.command(declared)
	d.keep(err)
	return fmt.Sprintf("%q %q %q", command.Script, command.Argv, command.Values)
}

// Env implements config.Renderer, for the variables of a hook.
func (d *description) Env(declared config.Env) string {
	environment, err := d.e.resolveAll(declared)
	d.keep(err)
	var text strings.Builder
	for _, v := range environment.Variables {
		if v.Origin == "hook" {
			fmt.Fprintf(&text, "%q=%q", v.Name, v.Value)
		}
	}
	return text.String()
}

func (d *description) addPlugin(name string) {
	plugin := d.e.config.Plugins[name]
	dir := plugin.Place.Scope.Dir
	files, _, err := glob.Files(dir, plugin.Files)
	d.keep(err)
	text := d.Command(plugin.Command)
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(dir, file)) // one that has just gone counts as empty
		text += fmt.Sprintf("%q%x", file, sha256.Sum256(content))
	}
	d.settings["plugins."+name] = text
}

// Unset gives the shared variables that a service would be launched without, each
// with the absent service that it refers to.
func (r *Resolver) Unset(ctx context.Context, service string) (map[string]string, error) {
	environment, err := r.HostEnvironment(ctx, service)
	return environment.unset, err
}
