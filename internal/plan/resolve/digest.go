package resolve

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"

	"devctl/internal/config"
	"devctl/services"
	"devctl/sys/glob"
)

// Digest sums up what a service would be launched from. It leaves the caller's
// variables and recipes' values unexpanded, or two terminals would keep
// restarting each other's services.
func (r *Resolver) Digest(service string) (services.Digest, error) {
	parts, err := r.begin(context.Background(), symbolic, Target{Name: service}).describe()
	if err != nil {
		return nil, err
	}
	for _, name := range r.TasksBehind(service) {
		task, err := r.begin(context.Background(), symbolic, Target{Name: name}).describe()
		if err != nil {
			return nil, err
		}
		parts[services.TaskLabel+name] = task["command"] + task["dir"] + task["dependencies"]
	}
	digest := make(services.Digest, len(parts))
	for label, text := range parts {
		sum := sha256.Sum256([]byte(r.Stack.ID + label + text))
		digest[label] = hex.EncodeToString(sum[:8])
	}
	return digest, nil
}

// TasksBehind lists the tasks that a node needs with no service in between.
func (r *Resolver) TasksBehind(name string) []string {
	var tasks []string
	for _, reached := range r.Config.Graph.Reach([]string{name}, func(n string) bool { return r.Config.Tasks[n] != nil }) {
		if r.Config.Tasks[reached] != nil {
			tasks = append(tasks, reached)
		}
	}
	return tasks
}

// A description is a node's settings as text, by the key that a user would
// change. It keeps the first error.
type description struct {
	e     *evaluation
	parts map[string]string
	err   error
}

func (e *evaluation) describe() (map[string]string, error) {
	d := &description{e: e, parts: map[string]string{"dir": e.node.WorkDir(), "path": fmt.Sprintf("%q", e.pathFolders())}}
	if e.service != nil {
		d.service(e.service)
		e.inside = e.service.Container != nil
	} else {
		d.parts["cleanup"] = d.command(e.Config.Tasks[e.node.Name].Cleanup)
	}
	d.parts["command"] = d.command(e.node.Command)
	for _, dependency := range e.node.Dependencies {
		if len(dependency.Params) > 0 {
			d.parts["dependencies"] += fmt.Sprintf("%s%q", dependency.Name, dependency.Params)
		}
	}
	for _, name := range e.node.EnvFrom {
		d.plugin(name)
	}
	env, err := e.resolveAll(nil)
	d.keep(err)
	for _, v := range env.Variables {
		d.parts["env."+v.Name] = v.Value
	}
	return d.parts, d.err
}

func (d *description) keep(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *description) command(declared config.Command) string {
	command, err := d.e.command(declared)
	d.keep(err)
	return fmt.Sprintf("%q %q %q", command.Script, command.Argv, command.Values)
}

func (d *description) texts(texts ...config.Text) string {
	return d.command(config.Command{Argv: texts})
}

func (d *description) service(s *config.Service) {
	for _, name := range config.Keys(s.Ports) {
		d.parts["ports."+name] = fmt.Sprint(*s.Ports[name])
	}
	health := s.Health
	d.parts["health"] = fmt.Sprint(d.texts(health.HTTP, health.TCP), d.command(health.Command), health.Off, health.Log, health.Plugin,
		health.Interval, health.Timeout, health.UnhealthyThreshold, health.HealthyResetThreshold)
	d.parts["startup"] = s.Startup.Timeout.String()
	d.parts["shutdown"] = fmt.Sprint(s.Shutdown.Grace, s.Shutdown.Signal, s.Shutdown.ParentOnly, d.command(s.Shutdown.Command))
	d.parts["restart"] = fmt.Sprint(s.Restart.Effective(), s.Restart.MaxRetries, s.Restart.Backoff)
	d.parts["watch"] = fmt.Sprintf("%+v", s.Watch)
	d.parts["singleton"] = s.Singleton
	d.parts["tty"] = fmt.Sprint(s.TTY)
	if health.Plugin != "" {
		d.plugin(health.Plugin)
	}
	for name, hook := range s.Hooks.All() {
		text := d.command(hook.Command) + hook.Timeout.String()
		env, err := d.e.resolveAll(hook.Env)
		d.keep(err)
		for _, v := range env.Variables {
			if v.Origin == "hook" {
				text += fmt.Sprintf("%q=%q", v.Name, v.Value)
			}
		}
		d.parts["hooks."+name] = text
	}
	if c := s.Container; c != nil {
		d.parts["container"] = fmt.Sprintf("%q %v %v", []string{
			c.Image, c.Engine, d.texts(c.Volumes...), d.texts(c.SharedVolumes...), d.command(c.Entrypoint), string(c.User), c.Workdir, string(c.Memory),
		}, c.Ports, c.CPUs)
	}
}

func (d *description) plugin(name string) {
	plugin := d.e.Config.Plugins[name]
	dir := plugin.Place.Scope.Dir
	files, _, err := glob.Files(dir, plugin.Files)
	d.keep(err)
	text := d.command(plugin.Command)
	for _, file := range files {
		content, _ := os.ReadFile(filepath.Join(dir, file)) // one that has just gone counts as empty
		text += fmt.Sprintf("%q%x", file, sha256.Sum256(content))
	}
	d.parts["plugins."+name] = text
}
