package resolve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/shell"
)

// A VarFunc gives the value of a var by running its job. It runs each once.
type VarFunc func(ctx context.Context, name string, job func() (shell.Job, error)) (string, error)

// A CaptureFunc runs a job for its output, as runner.Capture does.
type CaptureFunc func(ctx context.Context, job shell.Job, limit int) (string, error)

// WithOverrides returns a resolver whose vars and params see a run's -e.
func (r *Resolver) WithOverrides(overrides map[string]string) *Resolver {
	in := r.in
	in.Overrides = overrides
	return New(r.config, in)
}

// WithCapture returns a resolver that computes vars afresh, by capture.
func (r *Resolver) WithCapture(capture CaptureFunc) *Resolver {
	in := r.in
	in.Var = computeVars(capture)
	return New(r.config, in)
}

// WithoutVars returns a resolver that runs no var's command, and leaves its reference in place.
func (r *Resolver) WithoutVars() *Resolver {
	in := r.in
	in.Var = leaveVars
	return New(r.config, in)
}

// computeVars returns a VarFunc that has run nothing yet.
func computeVars(capture CaptureFunc) VarFunc {
	var values memo[string, string]
	return func(ctx context.Context, name string, prepare func() (shell.Job, error)) (string, error) {
		return values.get(name, func() (string, error) {
			job, err := prepare()
			if err != nil {
				return "", err
			}
			output, err := capture(ctx, job, maxValueSize)
			switch {
			case err != nil:
				return "", VarError{name, err}
			case strings.ContainsRune(output, 0):
				return "", VarError{name, errors.New("its output holds a NUL character, which no program can be given")}
			}
			return strings.TrimRight(output, "\r\n"), nil
		})
	}
}

// leaveVars is a VarFunc that runs nothing.
func leaveVars(_ context.Context, name string, _ func() (shell.Job, error)) (string, error) {
	return "${vars." + name + "}", nil
}

// A VarError is why a var's command gave no value.
type VarError struct {
	Name  string
	Cause error
}

func (e VarError) Error() string { return fmt.Sprintf("cannot compute vars.%s: %v", e.Name, e.Cause) }

// Var gives a var's value.
func (r *Resolver) Var(ctx context.Context, name string) (string, error) {
	return r.begin(ctx, Preview, Target{}).variable(r.config.Vars[name])
}

// VarsOf lists the vars with commands that a task or service uses.
func (r *Resolver) VarsOf(name string) []string {
	if !r.config.ComputesVars() {
		return nil
	}
	e := r.begin(context.Background(), symbolic, Target{Name: name})
	_, _ = e.describe() // whatever is wrong, Check will say
	if task := r.config.Tasks[name]; task != nil {
		_, _ = e.globs(slices.Concat(task.Sources, task.Outputs))
	}
	return config.Keys(e.vars)
}

func (e *evaluation) variable(v *config.Var) (string, error) {
	switch {
	case v.Command.IsZero():
		value, err := e.fill(v.Value.Text)
		if err != nil || value != v.Value.Text.Raw { // what it refers to has moved already
			return value, err
		}
		return e.moveVar(v, value)
	case e.forVar:
		// Only a shared variable gets here, and it may be this very var's.
		return "", unavailable{cause: "vars." + v.Name + " is not known yet"}
	case e.mode == symbolic:
		if e.vars == nil {
			e.vars = map[string]bool{}
		}
		e.vars[v.Name] = true
		return "${vars." + v.Name + "}", nil
	}
	return e.in.Var(e.ctx, v.Name, func() (shell.Job, error) {
		own := e.begin(e.ctx, Preview, Target{Overrides: e.in.Overrides})
		own.scope, own.forHelper, own.forVar = v.Place.Scope, true, true
		environment, err := own.resolveAll(nil)
		if err != nil {
			return shell.Job{}, err
		}
		own.forVar = false
		command, err := own.command(v.Command)
		return shell.Job{Name: "vars." + v.Name, Command: command, Dir: v.Place.Scope.Dir, Env: environment.Pairs, Redact: environment.Redact()}, err
	})
}

// workDir is the node's working folder, with a task's params filled in.
func (e *evaluation) workDir() (string, error) {
	if e.service != nil || !strings.Contains(e.node.Dir, "$") {
		return e.node.WorkDir(), nil
	}
	dir, err := e.substitute(e.node.Dir)
	return e.scope.Abs(dir), err
}

// WorkDir is a target's working folder. For a task with `each` and no file, it is
// the one that its pattern is relative to.
func (r *Resolver) WorkDir(ctx context.Context, target Target) (string, error) {
	e := r.begin(ctx, Preview, target)
	if target.File == "" && strings.Contains(e.node.Dir, "${each.") {
		return e.scope.Dir, nil
	}
	return e.workDir()
}

// Condition resolves a task's `if`.
func (r *Resolver) Condition(ctx context.Context, mode Mode, target Target) (shell.Job, error) {
	e := r.begin(ctx, mode, target)
	environment, err := e.environment(nil)
	if err != nil {
		return shell.Job{}, err
	}
	job := shell.Job{Name: target.Name + "#if", Env: environment.Pairs, Redact: environment.Redact(e.secrets...)}
	if job.Dir, err = r.WorkDir(ctx, target); err != nil {
		return job, err
	}
	if info, err := os.Stat(job.Dir); err != nil || !info.IsDir() {
		job.Dir = e.scope.Dir // it may well be what the script asks about
	}
	job.Command, err = e.command(r.config.Tasks[target.Name].If)
	return job, err
}
