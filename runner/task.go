package runner

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"devctl/runner/cache"
	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/shell"
	"devctl/sys/proc"
	"devctl/sys/redact"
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
	// Guard, if set, keeps its outputs from changing under others who use them.
	Guard Guard
	// EndRemote, if set, ends what killed runs have left that is no process of theirs,
	// such as a container.
	EndRemote func(context.Context) error
	// Keyer must be set if it is cached.
	Keyer Keyer
	// OnlyCached has it fail with ErrNotCached in place of running its command.
	OnlyCached bool

	lookedUp *decision
}

// Rules are what the config alone says of how a task is run.
type Rules struct {
	Goal        bool
	Group       bool // it has no command
	Interactive bool
	Once        bool
	Cache       bool
	ByInputs    bool // it is cached by the inputs of all that it needs, and not by their results
	Each        bool
	Retries     int
	Sourced     bool // it is skipped when current
	Locked      bool // two runs must not do it at once
	Prepares    bool // some service of the config depends on it
	PerStack    bool // its stamp and lock are the stack's, not the checkout's
	// Unmasked is the node's name with its secret params, if it has any. It is never shown or stored.
	Unmasked string
}

// A Resolver fills a task in, once its dependencies are done.
type Resolver interface {
	// Script resolves the task. file is "" unless it has `each`.
	Script(ctx context.Context, file string) (*Script, error)
	// Files lists the files of a task that has `each`.
	Files() (Files, error)
}

// A Script is one run of a task's command, resolved.
type Script struct {
	Command, Cleanup shell.Command
	Dir              string
	Env              []string
	Timeout          time.Duration
	Sources, Outputs []string
	Locks            []NamedLock
	// Executor, if set, takes the place of the Task's.
	Executor Executor
	// Derived is set if the user did not write Sources, so that one may well match nothing.
	Derived bool
	// Unfetched is set in a preview if values of plugins or recipes are missing.
	Unfetched bool
	// Settings gives what the fingerprint covers beyond files, arguments and
	// dependencies, in a new map, by names fit to show.
	Settings func() (map[string]string, error)
	// Redact masks secrets in a message that quotes its command or patterns.
	Redact func(message string) string
	// Secrets are those that it has from files, plugins and recipes, and may hand to other tasks.
	Secrets []string

	ledgers []*proc.Ledger // of its Locks, while they are held
}

// Storage is where tasks keep what outlasts a run.
type Storage struct {
	CheckoutDir, StackDir string // stamps and locks
	OnceDir               string // the marks of `once` tasks
	LocksDir              string // named locks, for all checkouts
	Cache                 cache.Store
	Team                  *cache.Team // may be nil
	Trash                 outputs.Trash
	// Root and DataDir are the checkout and the stack's data folder, whose paths
	// an output may hold.
	Root, DataDir string
}

// A Holder keeps a task's services up, and as they are, while it runs.
type Holder interface {
	// Hold returns once they are there. It calls lost if one fails or is stopped
	// before release.
	Hold(ctx context.Context, lost func(error)) (release func(), err error)
	// Confirm follows a command that succeeded, and fails if what answered it may not have been the services.
	Confirm(ctx context.Context) error
}

// A Guard stands between a task and those outside its run who use its outputs. It
// is safe for concurrent use, and is never asked to wait with a lock held.
type Guard interface {
	// Await returns once no earlier run has yet to write them.
	Await(ctx context.Context, turn Turn) error
	// Open reports whether Admit has succeeded, or would at once.
	Open() bool
	// Admit returns once the task may write them, or says why it may not.
	Admit(ctx context.Context, turn Turn) error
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
	if t.Guard != nil {
		if err := t.Guard.Await(ctx, turn); err != nil {
			return Result{}, err
		}
	}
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
	turn   Turn
	fan    *fan // nil unless it has `each`
	file   string
	remark string // on how its success came about

	log       *commandLog // nil unless what it prints is for the cache
	replaying bool
}

// An action is what is done with each unit.
type action func(*unit, context.Context) (Result, error)

func (t *Task) forUnits(ctx context.Context, turn Turn, act action) (Result, error) {
	if t.Each {
		return t.fanOut(ctx, turn, act)
	}
	return t.forUnit(ctx, turn, nil, "", act)
}

func (t *Task) forUnit(ctx context.Context, turn Turn, fan *fan, file string, act action) (Result, error) {
	script, err := t.Resolver.Script(ctx, file)
	if err != nil {
		return Result{}, Contained{err} // a plugin or a recipe
	}
	result, err := act(&unit{Task: t, Script: script, turn: turn, fan: fan, file: file}, ctx)
	return result, redact.Error(err, script.Redact)
}

func (u *unit) preview(ctx context.Context) (Result, error) {
	d, err := u.decide(ctx)
	switch {
	case err != nil:
		return Result{}, err
	case d.skip:
		return u.result(Skipped, d), nil
	case u.stamped() && (!u.isCheck() || !d.isHit()):
		d.pending = u.turn.name
	}
	return u.result(WouldRun, d), nil
}

// errGuarded says that a unit is due, but may not write its outputs yet.
var errGuarded = errors.New("its outputs are in use")

// update brings the unit up to date.
func (u *unit) update(ctx context.Context) (Result, error) {
	result, err := u.tryUpdate(ctx)
	if !errors.Is(err, errGuarded) {
		return result, err
	}
	if err := u.awaitReaders(ctx, u.turn); err != nil {
		return Result{}, err
	}
	return u.tryUpdate(ctx)
}

func (t *Task) awaitReaders(ctx context.Context, turn Turn) error {
	if t.Guard == nil {
		return nil
	}
	return t.Guard.Admit(ctx, turn)
}

func (u *unit) tryUpdate(ctx context.Context) (Result, error) {
	// These come first, since their holder may need this task's own lock for a nested run.
	release, err := u.takeNamedLocks(ctx)
	if err != nil {
		return Result{}, err
	}
	defer release()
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
	if u.OnlyCached && !d.isHit() {
		return Result{}, ErrNotCached
	}
	if u.Guard != nil && !u.Guard.Open() {
		return Result{}, errGuarded
	}
	if d.reason, err = u.build(ctx, d, ledger); err != nil {
		return Result{}, err
	}
	return u.result(Done, d), nil
}

func (u *unit) executor() Executor { return cmp.Or(u.Script.Executor, u.Task.Executor) }

// stamped reports whether a success of the unit is recorded.
func (u *unit) stamped() bool { return u.Sourced || len(u.Outputs) > 0 }

func (u *unit) result(state State, d decision) Result {
	result := Result{State: state, Detail: cmp.Or(u.remark, d.reason), Pending: d.pending, cached: d.isHit()}
	if state == Skipped && u.Goal && (u.Once || u.Sourced) && !u.turn.run.Dry {
		result.Detail += "; --force runs it"
	}
	if d.verdict == nil {
		return result
	}
	result.Digest, result.Unsettled = d.verdict.Result(), d.verdict.Unsettled != ""
	if u.isCheck() && d.caching != nil && !result.Unsettled {
		result.Digest = d.caching.fingerprint
	}
	if d.isHit() && state == WouldRun {
		result.restore = u.previewRestore(d)
	}
	if len(u.Outputs) > 0 {
		result.made = []*fresh.Verdict{d.verdict}
	} else if u.fan == nil {
		result.made = u.turn.made()
	}
	return result
}

func (u *unit) stamps() fresh.Store { return fresh.Store{Dir: filepath.Join(u.stateDir(), "stamps")} }

func (u *unit) stateDir() string {
	if u.PerStack {
		return u.Storage.StackDir
	}
	return u.Storage.CheckoutDir
}
