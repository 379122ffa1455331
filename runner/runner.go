// Package runner says what visiting a node of a plan means. A task runs here,
// and is done when it exits 0. For anything else the runner asks the Stack, and
// waits.
package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"devctl/graph"
	"devctl/runner/cache"
	"devctl/shell"
)

// Kind is what a node stands for.
type Kind string

// The kinds of node.
const (
	TaskNode    Kind = "task"
	ServiceNode Kind = "service"
	HookNode    Kind = "hook"
	RecipeNode  Kind = "recipe"
)

// A Node is what must be known of a node before its turn comes.
type Node struct {
	Kind Kind

	// The rest is for tasks.
	Goal        bool
	Args        []string
	Group       bool // it has no command
	Interactive bool
	Once        bool
	Cache       bool
	Each        bool
	Sourced     bool // it is skipped when fresh
	Locked      bool // two runs must not do it at once
	PerStack    bool // its stamp and lock are the stack's, not the checkout's
}

// A Task is a task node, resolved.
type Task struct {
	Command, Cleanup shell.Command
	Dir              string
	Env              []string
	Timeout          time.Duration
	Sources, Outputs []string
	// Unfetched is set in a dry run if values of plugins or recipes are missing.
	Unfetched bool
	// Inputs gives what the fingerprint covers beyond files, arguments and
	// dependencies, in a new map, by labels fit to show.
	Inputs func() map[string]string
	// Redact, if set, masks secrets in a message that quotes its command or patterns.
	Redact func(message string) string
}

func (t *Task) redact(message string) string {
	if t.Redact == nil {
		return message
	}
	return t.Redact(message)
}

// A Stack is the runner's way to all that isn't running a task.
type Stack interface {
	// Task resolves a task, once its dependencies are done. file is "" unless
	// it has `each`.
	Task(ctx context.Context, name, file string) (*Task, error)
	// Files lists the files of a task that has `each`.
	Files(name string) ([]string, error)
	// Covered says why a task without sources need not run, as when the service
	// that it prepares is up, or returns "".
	Covered(ctx context.Context, name string) (string, error)
	// Prepared is told that a task has succeeded, while its lock is still held.
	Prepared(ctx context.Context, name string)
	// Use holds the services that a task needs for as long as it runs. It calls
	// lost if one fails or is stopped before release.
	Use(ctx context.Context, name string, lost func(error)) (release func(), err error)
	// Reach brings a service, hook or recipe about.
	Reach(ctx context.Context, visit Visit) (Arrival, error)
}

// A Visit is a request to bring about a node that isn't a task.
type Visit struct {
	Name string
	// Result gives what an earlier task made, as a hash.
	Result   func(task string) string
	Started  func()
	Progress func(detail string)
}

// An Arrival is how a Visit went.
type Arrival struct {
	Already bool // nothing had to be done
	Detail  string
	// Identity changes if tasks that need the node should be stale.
	Identity string
}

// A Runner walks one plan. Set its fields, then call Run once.
type Runner struct {
	Graph    *graph.Graph // with dependencies first
	Nodes    map[string]*Node
	Doomed   map[string]error // nodes that are blocked from the start
	Stack    Stack
	Observer Observer
	Signals  *Signals // may be nil

	// CheckoutDir and StackDir hold stamps and locks; OnceDir, the marks of
	// `once` tasks.
	CheckoutDir, StackDir, OnceDir string
	Cache                          cache.Store

	Jobs      int
	KeepGoing bool
	Force     bool
	// Dry decides as a run would, says so, and changes nothing.
	Dry bool
	// Terminal lets a task that no other can overlap have this process's own
	// stdin, stdout and stderr.
	Terminal bool

	abort  context.CancelCauseFunc
	slots  *semaphore.Weighted
	alone  map[string]bool
	traced map[string]bool // nodes whose results some fingerprint covers

	mu       sync.Mutex
	results  map[string]result
	failures []Failure
}

// Run visits the plan's nodes. The error is a *Report, what cancelled ctx, or both.
func (r *Runner) Run(ctx context.Context) error {
	walking, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r.abort, r.slots, r.results = abort, semaphore.NewWeighted(int64(r.Jobs)), map[string]result{}
	r.alone = r.Graph.Alone(func(name string) bool { return r.Nodes[name].Kind == TaskNode && !r.Nodes[name].Group })
	r.traced = map[string]bool{}
	var sourced []string
	for _, name := range r.Graph.Names() {
		if r.Nodes[name].Sourced {
			sourced, r.traced[name] = append(sourced, name), true
		}
		if err := r.Doomed[name]; err != nil {
			r.failures = append(r.failures, Failure{name, r.Nodes[name].Kind, err})
			r.emit(name, r.Nodes[name].Kind, Failed, err.Error())
		}
	}
	for _, name := range r.Graph.Reach(sourced, nil) {
		r.traced[name] = true
	}

	outcomes := r.Graph.Walk(walking, graph.Walker{Visit: r.visit, Slots: r.slots, Weight: r.weight, Doomed: r.Doomed})
	report := r.report(outcomes)
	switch {
	case ctx.Err() != nil && len(report.Failures) > 0:
		return errors.Join(report, context.Cause(ctx))
	case ctx.Err() != nil && len(report.Cancelled) > 0:
		return context.Cause(ctx)
	case len(report.Failures) > 0:
		return report
	}
	return nil
}

// weight is how many of the -j slots a node takes.
func (r *Runner) weight(name string) int64 {
	if node := r.Nodes[name]; node.Kind == TaskNode && !node.Group && !node.Each {
		return r.taskWeight(node)
	}
	return 0
}

func (r *Runner) taskWeight(node *Node) int64 {
	if node.Interactive {
		return int64(r.Jobs)
	}
	return 1
}

func (r *Runner) visit(ctx context.Context, name string, started func()) error {
	switch node := r.Nodes[name]; {
	case node.Kind != TaskNode:
		return r.conclude(ctx, name, node.Kind, r.reach(ctx, name, started))
	case node.Each:
		return r.fanOut(ctx, name)
	}
	return r.conclude(ctx, name, TaskNode, r.runTask(ctx, name))
}

var (
	errAborted   = errors.New("another node failed")
	errCancelled = errors.New("cancelled")
)

// conclude accounts for a visit's error. A failure stops the run from in here,
// while the node still holds its slot, so that nothing new starts.
func (r *Runner) conclude(ctx context.Context, name string, kind Kind, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		r.emit(name, kind, Cancelled, "")
		return errCancelled
	}
	r.mu.Lock()
	r.failures = append(r.failures, Failure{name, kind, err})
	r.mu.Unlock()
	if _, contained := errors.AsType[Contained](err); !r.KeepGoing && !contained {
		r.abort(errAborted)
	}
	r.emit(name, kind, Failed, err.Error())
	return err
}

// Contained marks a failure that blocks only what needs the node, as if it had
// been known from the start.
type Contained struct{ Err error }

func (c Contained) Error() string { return c.Err.Error() }
func (c Contained) Unwrap() error { return c.Err }

func (r *Runner) reach(ctx context.Context, name string, started func()) error {
	kind := r.Nodes[name].Kind
	arrival, err := r.Stack.Reach(ctx, Visit{
		Name:     name,
		Result:   func(task string) string { return r.result(task).hash },
		Started:  started,
		Progress: func(detail string) { r.emit(name, kind, Running, detail) },
	})
	if err != nil {
		return err
	}
	inputs, pending := r.dependencyInputs(name)
	r.setResult(name, result{hash: hash(fmt.Sprint(inputs, arrival.Identity)), pending: pending})
	switch {
	case arrival.Already && pending != "" && kind == ServiceNode:
		r.emit(name, kind, Skipped, fmt.Sprintf("%s, but what %s builds may restart it", arrival.Detail, pending))
	case arrival.Already:
		r.emit(name, kind, Skipped, arrival.Detail)
	case r.Dry:
		r.emit(name, kind, WouldRun, arrival.Detail)
	default:
		r.emit(name, kind, Done, arrival.Detail)
	}
	return nil
}
