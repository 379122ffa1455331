package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"devctl/runner/fresh"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// A unit is one run of a task's command: the node, or one file of its `each`.
type unit struct {
	*Node
	node string // the task's name
	name string // the node's, with the file in brackets if there is one
	file string
}

func (r *Runner) stateDir(u unit) string {
	if u.PerStack {
		return r.StackDir
	}
	return r.CheckoutDir
}

func (r *Runner) oncePath(u unit) string { return filepath.Join(r.OnceDir, statefile.Name(u.name)) }

func (r *Runner) runTask(ctx context.Context, name string) error {
	state, detail, err := r.settle(ctx, unit{Node: r.Nodes[name], node: name, name: name})
	if err == nil {
		r.emit(name, TaskNode, state, detail)
	}
	return err
}

// settle brings a unit up to date, and says what that took.
func (r *Runner) settle(ctx context.Context, u unit) (state State, detail string, err error) {
	task, err := r.Stack.Task(ctx, u.node, u.file)
	if err != nil {
		return "", "", err
	}
	var ledger *proc.Ledger
	if u.Locked && !r.Dry {
		var unlock func()
		if ledger, unlock, err = r.lock(ctx, u, task); err != nil {
			return "", "", err
		}
		defer unlock()
	}
	d, err := r.decide(ctx, u, task)
	if err != nil {
		return "", "", err
	}
	state, outcome := Skipped, result{pending: d.pending}
	switch {
	case d.skip && u.Sourced && !r.Dry && d.verdict.Stale == "":
		_ = d.verdict.Keep() // it only makes the next look quicker
	case d.skip:
	case r.Dry:
		if state = WouldRun; u.Sourced || len(task.Outputs) > 0 {
			outcome.pending = u.name
		}
	default:
		if d.reason, err = r.build(ctx, u, task, d, ledger); err != nil {
			return "", "", err
		}
		state = Done
	}
	if d.verdict != nil {
		outcome.hash = d.verdict.Result()
		if outcome.made = []*fresh.Verdict{d.verdict}; len(task.Outputs) == 0 {
			outcome.made = r.madeFor(u.node)
		}
	}
	r.setResult(u.name, outcome)
	return state, d.reason, nil
}

// lockPath names a lock after what it guards. Runs that write the same outputs
// take turns even if their params or stacks differ, or one would stamp, and
// cache, the other's files as its own.
func (r *Runner) lockPath(u unit, task *Task) string {
	if len(task.Outputs) == 0 {
		return filepath.Join(r.stateDir(u), "locks", statefile.Name(u.name))
	}
	declared, _, _ := strings.Cut(u.node, "[")
	return filepath.Join(r.CheckoutDir, "locks", statefile.Name(declared)+"."+hash(fmt.Sprintf("%q", task.Outputs))[:16])
}

// lock waits for any other run of the task, and ends what a killed one left
// running, which might otherwise still be writing the outputs.
func (r *Runner) lock(ctx context.Context, u unit, task *Task) (*proc.Ledger, func(), error) {
	path := r.lockPath(u, task)
	unlock, err := statefile.Lock(ctx, path+".lock", func() { r.emit(u.name, TaskNode, Running, "waiting for another run of it") })
	if err != nil {
		return nil, nil, err
	}
	ended, err := proc.EndLeftovers(ctx, path+".pids")
	if err != nil {
		unlock()
		return nil, nil, fmt.Errorf("cannot end what a killed run of it left: %w", err)
	}
	if ended > 0 {
		r.emit(u.name, TaskNode, Warning, fmt.Sprintf("ended what a killed run of it had left running (processes: %d)", ended))
	}
	ledger := proc.NewLedger(path + ".pids")
	return ledger, func() { ledger.Close(); unlock() }, nil
}

// build makes a task's outputs, from the cache or by running it. Assume a kill
// between any two lines: the stamp goes first, and comes back last.
func (r *Runner) build(ctx context.Context, u unit, task *Task, d decision, ledger *proc.Ledger) (detail string, err error) {
	stamped := u.Sourced || len(task.Outputs) > 0
	if stamped {
		if err := d.verdict.Forget(); err != nil {
			return "", err
		}
	}
	if u.Once {
		os.Remove(r.oncePath(u))
	}
	restored, refusal, cached := false, "", r.openCache(u, task, d.verdict)
	if cached != nil && !r.Force {
		if restored, refusal, err = cached.restore(); err != nil {
			r.emit(u.name, TaskNode, Warning, "cannot restore it from the cache: "+err.Error())
		}
	}
	if restored {
		detail = "restored from the cache"
	} else {
		if err := r.execute(ctx, u, task, d.reason+refusal, ledger); err != nil {
			return "", err
		}
	}
	if stamped {
		if err := r.record(u, d.verdict, cached, restored); err != nil {
			return "", errors.New(task.redact(err.Error()))
		}
	}
	if u.Once {
		if err := statefile.Save(r.oncePath(u), onceVersion, onceMark{u.name}); err != nil {
			return "", err
		}
	}
	if u.file == "" {
		r.Stack.Prepared(ctx, u.node)
	}
	return detail, nil
}

const onceVersion = 1

// onceMark is the file whose presence says that a `once` task has succeeded.
type onceMark struct {
	Task string `json:"task"`
}

func (r *Runner) record(u unit, verdict *fresh.Verdict, cached *cached, restored bool) error {
	settled, err := verdict.Record(r.madeFor(u.node)...)
	if err != nil {
		return err
	}
	if !settled && u.Sourced {
		r.emit(u.name, TaskNode, Warning, verdict.Unsettled+", so it will run again")
	}
	if cached != nil {
		if err := cached.conclude(settled && !restored); err != nil {
			r.emit(u.name, TaskNode, Warning, "cannot store it in the cache: "+err.Error())
		}
	}
	return nil
}
