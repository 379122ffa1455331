package resolve

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/runner"
	"devctl/shell"
	"devctl/sys/glob"
)

// Task resolves a task for one run of its command.
func (r *Resolver) Task(ctx context.Context, mode Mode, target Target) (*runner.Script, error) {
	if r.config.Tasks[target.Name].Container != nil {
		script, _, err := r.ContainerTask(ctx, mode, target)
		return script, err
	}
	script, _, err := r.begin(ctx, mode, target).task()
	return script, err
}

func (e *evaluation) task() (*runner.Script, *Environment, error) {
	environment, err := e.environment(nil)
	if err == nil {
		err = e.checkRequiredVariables(environment)
	}
	if err != nil {
		return nil, nil, err
	}
	script, err := e.script(environment)
	return script, environment, err
}

func (e *evaluation) script(environment *Environment) (_ *runner.Script, err error) {
	r, ctx, mode, target, declared := e.Resolver, e.ctx, e.mode, e.target, e.config.Tasks[e.target.Name]
	task := &runner.Script{Env: environment.Pairs, Timeout: declared.Timeout}
	if task.Dir, err = e.workDir(); err != nil {
		return nil, err
	}
	if task.Command, err = e.command(declared.Command); err != nil {
		return nil, err
	}
	if declared.Delegates() {
		if task.Command.Argv, err = declared.Delegated(task.Command.Argv, target.Params, target.HasArgs); err != nil {
			return nil, err
		}
		task.Dir, task.Command.Argv = declared.CalledFrom(e.in.Cwd, task.Dir, task.Command.Argv)
	}
	task.Locks = locksOf(declared)
	if task.Cleanup, err = e.command(declared.Cleanup); err != nil {
		return nil, err
	}
	if declared.CleansSteps() && task.Command.IsZero() {
		task.Command = shell.Command{Script: "true"} // for the cleanup to follow
	}
	if task.Sources, err = e.globs(declared.Sources); err != nil {
		return nil, err
	}
	if len(task.Sources) > 0 {
		task.Sources = append(e.upstreamSources(task.Dir), task.Sources...) // its own patterns have the last word
	}
	if task.Outputs, err = e.globs(declared.Outputs); err != nil {
		return nil, err
	}
	if target.File != "" && (len(task.Sources)+len(task.Outputs) > 0 || declared.Cache) {
		base, _ := r.WorkDir(ctx, Target{Name: target.Name, Params: target.Params})
		file, err := filepath.Rel(task.Dir, glob.Join(base, target.File))
		if err != nil {
			return nil, err
		}
		if file == "." {
			task.Sources = slices.Insert(task.Sources, 0, "**")
		} else {
			task.Sources = append(task.Sources, glob.Escape(filepath.ToSlash(file)))
		}
	}
	task.Unfetched = mode == Preview && len(declared.EnvFrom)+len(e.recipes) > 0
	task.Settings = func() (map[string]string, error) { return e.taskSettings(task, environment) }
	task.Redact, task.Secrets = environment.Redact(e.secrets...), e.secrets
	return task, nil
}

func locksOf(task *config.Task) (locks []runner.NamedLock) {
	for _, name := range task.Locks {
		lock := runner.NamedLock{Key: name, Label: name}
		if strings.HasPrefix(name, "./") {
			lock.Key = task.Place.Scope.Abs(name)
		}
		locks = append(locks, lock)
	}
	return locks
}

func (e *evaluation) globs(patterns []config.Template) ([]string, error) {
	var globs []string
	for _, pattern := range patterns {
		expanded, err := e.pattern(pattern)
		if err != nil {
			return nil, err
		}
		globs = append(globs, expanded)
	}
	return globs, nil
}

// taskSettings is what a task's fingerprint covers besides files and dependencies.
// The checkout's path is taken out, so that other checkouts share the cache.
func (e *evaluation) taskSettings(script *runner.Script, environment *Environment) (map[string]string, error) {
	settings, err := e.describe()
	e.addCallerVariables(settings, environment)
	if !e.inside {
		e.addPrograms(settings, script)
	}
	e.takeOutPaths(settings, false)
	return settings, err
}

// ForTask returns the runner's way to resolve one task.
func (r *Resolver) ForTask(mode Mode, target Target) runner.Resolver {
	return taskResolver{r, mode, target}
}

type taskResolver struct {
	resolver *Resolver
	mode     Mode
	target   Target
}

func (t taskResolver) Script(ctx context.Context, file string) (*runner.Script, error) {
	t.target.File = file
	return t.resolver.Task(ctx, t.mode, t.target)
}

func (t taskResolver) Files() (runner.Files, error) { return t.resolver.Files(t.target) }

// matchesOfEach lists what a task's `each` matches: folders if it ends in a slash, else files.
func (r *Resolver) matchesOfEach(task *config.Task, target Target) ([]string, error) {
	dir, err := r.WorkDir(context.Background(), target)
	if err != nil {
		return nil, err
	}
	if strings.HasSuffix(task.Each, "/") {
		return glob.Folders(dir, task.Each)
	}
	files, _, err := glob.Files(dir, []string{task.Each})
	return files, err
}
