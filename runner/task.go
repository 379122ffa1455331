package runner

import (
	"context"
	"time"

	"devctl/runner/fresh"
	"devctl/shell"
	"devctl/sys/proc"
)

// A Task is a node that runs a command to its end.
type Task struct {
	Rules
	Name     string // as it is declared, without params
	Args     []string
	Resolver Resolver
	Executor Executor
	Storage  Storage
	// Services, if set, holds those that it needs while it runs.
	Services Holder
	// Preparation is set if a service depends on it.
	Preparation Preparation
}

// Rules are what the config alone says of how a task is run.
type Rules struct {
	Goal        bool
	Group       bool // it has no command
	Interactive bool
	Once        bool
	Cache       bool
	Each        bool
	Sourced     bool // it is skipped when current
	Locked      bool // two runs must not do it at once
	PerStack    bool // its stamp and lock are the stack's, not the checkout's
}

// A Resolver fills a task in, once its dependencies are done.
type Resolver interface {
	// Script resolves the task. file is "" unless it has `each`.
	Script(ctx context.Context, file string) (*Script, error)
	// Files lists the files of a task that has `each`.
	Files() ([]string, error)
}

// A Script is one run of a task's command, resolved.
type Script struct {
	Command, Cleanup shell.Command
	Dir              string
	Env              []string
	Timeout          time.Duration
	Sources, Outputs []string
	// Unfetched is set in a preview if values of plugins or recipes are missing.
	Unfetched bool
	// Settings gives what the fingerprint covers beyond files, arguments and
	// dependencies, in a new map, by names fit to show.
	Settings func() (map[string]string, error)
	// Redact masks secrets in a message that quotes its command or patterns.
	Redact func(message string) string
}

// Storage is where tasks keep what outlasts a run.
type Storage struct {
	CheckoutDir, StackDir string // stamps and locks
	OnceDir               string // the marks of `once` tasks
	Cache                 Cache
}

// A Holder keeps a task's services up, and as they are, while it runs.
type Holder interface {
	// Hold returns once they are there. It calls lost if one fails or is stopped
	// before release.
	Hold(ctx context.Context, lost func(error)) (release func(), err error)
}

// A Preparation is the part that a task plays in starting a service. Both
// methods are called with the task's lock held, except in a preview.
type Preparation interface {
	// Covered says why a task without sources need not run, as when its service
	// is up and current, or returns "".
	Covered(ctx context.Context, turn Turn) (string, error)
	// Done is told that the task has succeeded.
	Done(ctx context.Context)
}

// Traits implements Node.
func (t *Task) Traits() Traits {
	traits := Traits{Kind: TaskNode, Prints: !t.Group, Compares: t.Sourced}
	if !t.Group && !t.Each { // each file takes its own
		traits.Load = t.load()
	}
	return traits
}

func (t *Task) load() Load {
	if t.Interactive {
		return AllJobs
	}
	return OneJob
}

// Visit implements Node.
func (t *Task) Visit(ctx context.Context, turn Turn) (Result, error) {
	return t.forUnits(ctx, turn, (*unit).update)
}

// Preview implements Node.
func (t *Task) Preview(ctx context.Context, turn Turn) (Result, error) {
	return t.forUnits(ctx, turn, (*unit).preview)
}

// A unit is one run of a task's command: the node, or one file of its `each`.
type unit struct {
	*Task
	*Script
	turn Turn
	file string
}

// An action is what is done with each unit.
type action func(*unit, context.Context) (Result, error)

func (t *Task) forUnits(ctx context.Context, turn Turn, act action) (Result, error) {
	if t.Each {
		return t.fanOut(ctx, turn, act)
	}
	return t.forUnit(ctx, turn, "", act)
}

func (t *Task) forUnit(ctx context.Context, turn Turn, file string, act action) (Result, error) {
	script, err := t.Resolver.Script(ctx, file)
	if err != nil {
		return Result{}, Contained{err} // a plugin or a recipe
	}
	return act(&unit{t, script, turn, file}, ctx)
}

func (u *unit) preview(ctx context.Context) (Result, error) {
	d, err := u.decide(ctx)
	switch {
	case err != nil:
		return Result{}, err
	case d.skip:
		return u.result(Skipped, d), nil
	case u.stamped():
		d.pending = u.turn.name
	}
	return u.result(WouldRun, d), nil
}

// update brings the unit up to date.
func (u *unit) update(ctx context.Context) (Result, error) {
	var ledger *proc.Ledger
	if u.Locked {
		held, err := u.lock(ctx)
		if err != nil {
			return Result{}, err
		}
		defer held.release()
		ledger = held.ledger
	}
	d, err := u.decide(ctx)
	if err != nil {
		return Result{}, err
	}
	if d.skip {
		if u.Sourced {
			_ = d.verdict.Keep() // it only makes the next look quicker
		}
		return u.result(Skipped, d), nil
	}
	if d.reason, err = u.build(ctx, d, ledger); err != nil {
		return Result{}, err
	}
	return u.result(Done, d), nil
}

// stamped reports whether a success of the unit is recorded.
func (u *unit) stamped() bool { return u.Sourced || len(u.Outputs) > 0 }

func (u *unit) result(state State, d decision) Result {
	result := Result{State: state, Detail: d.reason, Pending: d.pending}
	if d.verdict == nil {
		return result
	}
	result.Digest, result.made = d.verdict.Result(), []*fresh.Verdict{d.verdict}
	if len(u.Outputs) == 0 {
		result.made = u.turn.made()
	}
	return result
}

func (u *unit) stateDir() string {
	if u.PerStack {
		return u.Storage.StackDir
	}
	return u.Storage.CheckoutDir
}
