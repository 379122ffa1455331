// Package runner walks a plan's nodes without asking their kind, and holds the
// one kind that runs in this process: the Task.
package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"devctl/graph"
	"devctl/runner/budget"
	"devctl/runner/history"
)

// Options say how to walk.
type Options struct {
	Observer Observer
	// Unfinished, which may be nil, is shown all of a line so far, each time that it grows.
	// The text is valid during the call. The Observer gets the line once it is whole.
	Unfinished func(node string, stderr bool, text []byte)

	Signals *Signals // may be nil
	// History, if set, keeps what tasks print.
	History *history.Recorder

	Jobs int
	// Budget, if set, also has a say in how many tasks run at once.
	Budget    *budget.Share
	KeepGoing bool
	// Force runs tasks although they are up to date.
	Force bool
	// Audit says that Force is only for the sake of an audit, which repeats no `once` task.
	Audit bool
	// Dry previews each node in place of visiting it.
	Dry bool
	// Terminal lets a task that no other can overlap have this process's own
	// stdin, stdout and stderr.
	Terminal bool
	// OneStream gives the other tasks one pipe for stdout and stderr, which keeps their order.
	OneStream bool
	// Doomed holds the nodes that are known to fail, with why. They are not visited.
	Doomed map[string]error
	// Spared holds the nodes that are passed over in silence, unless a turn Demands them.
	Spared map[string]bool
}

// A run is one walk in progress.
type run struct {
	Options
	graph    *graph.Graph
	nodes    map[string]Node
	abort    context.CancelCauseFunc
	slots    *semaphore.Weighted
	alone    map[string]bool // nodes whose output no other's can overlap
	compared map[string]bool // nodes whose digests some fingerprint covers
	commands atomic.Int64

	demanding sync.Mutex
	demanded  map[string]bool // by spared node: whether its visit succeeded

	mu       sync.Mutex
	results  map[string]Result
	failed   map[string]bool
	failures []Failure
}

// Run visits the nodes of a graph that lists dependencies first. The error is a
// *Report, what cancelled ctx, or both.
func Run(ctx context.Context, g *graph.Graph, nodes map[string]Node, options Options) error {
	walking, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &run{
		Options: options, graph: g, nodes: nodes, abort: abort, slots: semaphore.NewWeighted(int64(options.Jobs)),
		alone:    g.Alone(func(name string) bool { return nodes[name].Traits().Prints }),
		compared: findCompared(g, nodes), results: map[string]Result{}, failed: map[string]bool{}, demanded: map[string]bool{},
	}
	doomed := map[string]error{}
	for _, name := range g.Names() {
		if err := r.Doomed[name]; err != nil && !r.Spared[name] {
			doomed[name] = err
			turn := r.turn(name, nil)
			r.recordFailure(turn, err)
			r.emit(name, turn.kind, Failed, err.Error())
		}
	}
	weight := func(name string) int64 {
		if r.Spared[name] {
			return 0
		}
		return r.weight(nodes[name].Traits().Load)
	}
	visit := func(ctx context.Context, name string, started func()) error {
		if r.Spared[name] {
			return nil
		}
		return r.visit(ctx, name, started)
	}
	report := r.report(g.Walk(walking, graph.Walker{Visit: visit, Slots: r.slots, Weight: weight, Doomed: doomed}))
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

func findCompared(g *graph.Graph, nodes map[string]Node) map[string]bool {
	comparing := slices.DeleteFunc(slices.Clone(g.Names()), func(name string) bool { return !nodes[name].Traits().Compares })
	compared := map[string]bool{}
	for _, name := range slices.Concat(comparing, g.Reach(comparing, nil)) {
		compared[name] = true
	}
	return compared
}

func (r *run) weight(load Load) int64 {
	return [...]int64{NoJob: 0, OneJob: 1, AllJobs: int64(r.Jobs)}[load]
}

func (r *run) turn(name string, started func()) Turn {
	return Turn{Started: started, run: r, node: name, name: name, kind: r.nodes[name].Traits().Kind}
}

func (r *run) visit(ctx context.Context, name string, started func()) error {
	turn, visit := r.turn(name, started), r.nodes[name].Visit
	if r.Dry {
		visit = r.nodes[name].Preview
	}
	result, err := visit(ctx, turn)
	if err != nil {
		return r.fail(ctx, turn, err)
	}
	r.mu.Lock()
	r.results[name] = result
	r.mu.Unlock()
	r.emitResult(turn, result)
	return nil
}

var (
	errAborted   = errors.New("another node failed")
	errCancelled = errors.New("cancelled")
)

// A reported is an error that fail has accounted for.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

// fail accounts for a visit's error. A failure stops the run from in here,
// while the node still holds its slot, so that nothing new starts.
func (r *run) fail(ctx context.Context, turn Turn, err error) error {
	if _, ok := errors.AsType[reported](err); ok {
		return err
	}
	if ctx.Err() != nil {
		return r.cancel(turn)
	}
	r.recordFailure(turn, err)
	if _, contained := errors.AsType[Contained](err); !r.KeepGoing && !contained {
		r.abort(errAborted)
	}
	r.emit(turn.name, turn.kind, Failed, err.Error())
	return reported{err}
}

func (r *run) cancel(turn Turn) error {
	r.emit(turn.name, turn.kind, Cancelled, "")
	return reported{errCancelled}
}

func (r *run) recordFailure(turn Turn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failed[turn.node], r.failures = true, append(r.failures, Failure{turn.name, turn.kind, err})
}
