package resolve

import (
	"context"
	"maps"
	"strings"

	"devctl/containers"
	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/runner"
	"devctl/shell"
	"devctl/sys/env"
)

// ContainerTask is Task for one that runs in a container, which it gives too. The
// script's commands are argv, and its variables those inside.
func (r *Resolver) ContainerTask(ctx context.Context, mode Mode, target Target) (*runner.Script, containers.Spec, error) {
	e, declared := r.begin(ctx, mode, target), r.config.Tasks[target.Name]
	spec, err := e.containerSpec()
	if err != nil {
		return nil, spec, err
	}
	e.inside = true
	script, environment, err := e.task()
	if err != nil {
		return nil, spec, err
	}
	command, err := e.fillInside(&spec, environment)
	if err != nil {
		return nil, spec, e.mask(err)
	}
	cleanup, err := e.argv(declared.Cleanup, environment)
	script.Cleanup = shell.Command{Argv: cleanup}
	if declared.Command.Script.Raw != "" {
		script.Command = shell.Command{Argv: command}
	}
	spec.HostPorts, spec.HostAlias = e.hostPorts, e.proxyHost
	return script, spec, e.mask(err)
}

// BuildTask is Task for the build of a container's image, which it gives too. The
// script has no command, and its variables are for the engine's.
func (r *Resolver) BuildTask(ctx context.Context, mode Mode, target Target) (*runner.Script, containers.Build, error) {
	e, container := r.begin(ctx, mode, target), r.config.Tasks[target.Name].Builds
	declared := container.Build
	build := containers.Build{Context: declared.Dir, Dockerfile: declared.File, Target: declared.Target, Platform: e.platform(container), Args: map[string]string{}}
	script, environment, err := e.task()
	if err != nil {
		return nil, build, err
	}
	settings := map[string]string{"build.dockerfile": r.config.Display(build.Dockerfile), "build.target": build.Target, "platform": build.Platform}
	script.Env, script.Derived = nil, true
	for name, value := range environment.Pairs.All() {
		if arg, ok := strings.CutPrefix(name, config.BuildArgPrefix); ok {
			build.Args[arg], settings[name] = value, value
		} else {
			script.Env = append(script.Env, name+"="+value)
		}
	}
	script.Settings = func() (map[string]string, error) { return maps.Clone(settings), nil }
	return script, build, nil
}

// mountsVolume reports whether a task has one of the stack's own volumes.
func mountsVolume(task *config.Task) bool {
	if task.Container == nil {
		return false
	}
	for _, text := range task.Container.Volumes {
		if source, _, _ := strings.Cut(text.Raw, ":"); !mounts.IsPath(source) && !mounts.HasDrive(text.Raw) {
			return true
		}
	}
	return false
}

// isOwn reports whether a variable's definition is one that inherit_env = false keeps.
func (d *definition) isOwn() bool { return d.source == fromOwn || d.source == fromPlugin || d.listed }

// isWithheld reports whether the inside of a container goes without a definition:
// nothing is the caller's there, nor the host's PATH by way of [env].
func (e *evaluation) isWithheld(d *definition) bool {
	return d.source == fromCaller || d.source == fromShared && env.Fold(d.name) == "PATH" || !e.node.Container.InheritEnv && !d.isOwn()
}
