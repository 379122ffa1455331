package resolve

import (
	"context"
	"fmt"
	"strings"

	"devctl/internal/config"
	"devctl/runner"
	"devctl/sys/glob"
)

// Task resolves a task.
func (r *Resolver) Task(ctx context.Context, mode Mode, target Target) (*runner.Task, error) {
	e, declared := r.begin(ctx, mode, target), r.Config.Tasks[target.Name]
	env, err := e.environment(nil)
	if err == nil {
		err = e.checkRequiredVariables(env)
	}
	if err != nil {
		return nil, err
	}
	task := &runner.Task{Dir: declared.WorkDir(), Env: env.Pairs, Timeout: declared.Timeout}
	if task.Command, err = e.command(declared.Command); err != nil {
		return nil, err
	}
	if task.Cleanup, err = e.command(declared.Cleanup); err != nil {
		return nil, err
	}
	if task.Sources, err = e.globs(declared.Sources); err != nil {
		return nil, err
	}
	if task.Outputs, err = e.globs(declared.Outputs); err != nil {
		return nil, err
	}
	if target.File != "" && len(task.Sources)+len(task.Outputs) > 0 {
		task.Sources = append(task.Sources, glob.Escape(target.File))
	}
	task.Unfetched = mode == Preview && len(declared.EnvFrom)+len(e.recipes) > 0
	task.Inputs = func() map[string]string { return e.inputs(task, env) }
	task.Redact = env.Redact(e.secrets...)
	return task, nil
}

func (e *evaluation) globs(patterns []config.Template) ([]string, error) {
	var globs []string
	for _, pattern := range patterns {
		expanded, err := e.expand(pattern.Place, pattern.Parts, nil, glob.Escape)
		if err != nil {
			return nil, err
		}
		globs = append(globs, expanded)
	}
	return globs, nil
}

// inputs is what a task's fingerprint covers besides files and dependencies.
// The checkout's path is taken out, so that other checkouts share the cache.
func (e *evaluation) inputs(task *runner.Task, env *Environment) map[string]string {
	inputs := map[string]string{
		"command": fmt.Sprintf("%q %q %q", task.Command.Script, task.Command.Argv, task.Command.Values),
		"dir":     task.Dir,
		"path":    strings.Join(e.pathFolders(), "\x00"),
	}
	for _, v := range env.Variables {
		if v.declared {
			inputs["env "+v.Name] = v.Value
		}
	}
	for _, name := range e.node.Requires.Env {
		inputs["env "+name], _ = Lookup(env.Pairs, name)
	}
	for label, value := range inputs {
		inputs[label] = strings.ReplaceAll(value, e.Stack.Root, "$DEVCTL_ROOT")
	}
	return inputs
}
