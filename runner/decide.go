package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"devctl/runner/fresh"
)

// A decision is whether a task runs, and why.
type decision struct {
	skip    bool
	reason  string
	verdict *fresh.Verdict // nil if nothing depends on its fingerprint
	pending string         // as in result
}

// decide is the one place where a task is found to be due or not, so that what
// a dry run says can't drift from what a run does.
func (r *Runner) decide(ctx context.Context, u unit, task *Task) (d decision, err error) {
	if r.traced[u.node] || len(task.Outputs) > 0 {
		if d, err = r.examine(u, task); err != nil {
			return d, err
		}
	}
	if forced := r.Force && u.Goal; u.Once && !forced {
		if _, err := os.Stat(r.oncePath(u)); err == nil {
			d.skip, d.reason = true, "already ran once in this stack"
			return d, nil
		}
	}
	switch {
	case u.Group:
		d.skip = true
	case !u.Sourced:
		d.reason, err = r.Stack.Covered(ctx, u.node)
		if d.skip = d.reason != ""; !d.skip && r.Dry {
			d.reason = "it has no sources, so it is never up to date"
		}
	case r.Force:
		d.reason = "--force"
	case d.verdict.Stale != "":
		if d.reason = d.verdict.Stale; task.Unfetched && d.verdict.OnlyInputs {
			d.reason += ", or seems to have: only a real run asks plugins and recipes"
		}
	case d.pending != "":
		d.reason = fmt.Sprintf("if %s, which runs first, changes anything", d.pending)
	default:
		d.skip, d.reason = true, "up to date"
		if r.Dry {
			d.reason = fmt.Sprintf("up to date: its %s, command, environment and outputs are as at its last success", count(d.verdict.Sources, "source"))
		}
	}
	if r.Dry && !d.skip && !r.Force && u.usesCache(d.verdict) && d.pending == "" && r.Cache.Has(d.verdict.Fingerprint()) {
		d.reason += "; the cache has its outputs"
	}
	return d, err
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (r *Runner) examine(u unit, task *Task) (d decision, err error) {
	inputs, pending := r.dependencyInputs(u.node)
	maps.Copy(inputs, task.Inputs())
	inputs["arguments"] = fmt.Sprintf("%q", u.Args)
	store := fresh.Store{Dir: filepath.Join(r.stateDir(u), "stamps")}
	d.pending = pending
	d.verdict, err = store.Examine(fresh.Task{Name: u.name, Dir: task.Dir, Sources: task.Sources, Outputs: task.Outputs, Inputs: inputs})
	if err != nil {
		return d, errors.New(task.redact(err.Error()))
	}
	if u.Cache && !u.usesCache(d.verdict) {
		r.emit(u.name, TaskNode, Warning, fmt.Sprintf("it is not cached, since its `outputs` take in the source %q; narrow them, or drop `cache`", task.redact(d.verdict.InPlace[0])))
	}
	if pending != "" {
		return d, nil // what would run first may well make the missing sources
	}
	for _, pattern := range d.verdict.Unmatched {
		r.emit(u.name, TaskNode, Warning, fmt.Sprintf("the source %q matches no file", task.redact(pattern)))
	}
	return d, nil
}
