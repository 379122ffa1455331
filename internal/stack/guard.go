package stack

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"

	"devctl/graph"
	"devctl/internal/plan"
	"devctl/runner"
	"devctl/runner/claims"
	"devctl/sys/proc"
)

// guardOutputs puts the walk in line with the checkout's other runs. It returns an
// observer that must see the walk's events, and a function to call at its end.
func (v *visitors) guardOutputs(ctx context.Context, visited *graph.Graph, observer runner.Observer) (runner.Observer, func(), error) {
	w := v.walk
	run := claims.Run{Owner: proc.Self(), Command: w.command, Stack: w.stack.ID}
	for _, writer := range w.plan.Writers {
		task := w.plan.Tasks[writer.Node]
		if len(w.taskOverrides) > 0 {
			writer.Patterns, _ = v.resolver.OutputPatterns(w.taskTarget(task))
		}
		if visited.Has(writer.Node) {
			run.Claims = append(run.Claims, claims.Claim{Node: writer.Node, Task: task.Name, Dir: writer.Dir, Patterns: writer.Patterns})
		}
	}
	if w.dry || len(run.Claims) == 0 {
		return observer, func() {}, nil
	}
	// A hook, or a service, may be what an earlier run of its stack is waiting for.
	inService := w.stack.environ.Get("DEVCTL_SERVICE") != "" && w.walkOptions.session == ""
	place, err := claims.Join(ctx, filepath.Join(w.stack.CheckoutDir(), "claims"), run, func(other claims.Run) bool {
		return inService && other.Stack == run.Stack || other.Owner != run.Owner && run.Owner.Descends(other.Owner)
	})
	if err != nil {
		return nil, nil, err
	}
	tracker := newReaders(observer, w.plan, visited, place)
	neighbours := sync.OnceValue(func() []neighbour { return w.neighbours(ctx) })
	for i, claim := range run.Claims {
		tracker.claims[claim.Node] = i
		v.tasks[claim.Node].Guard = &guard{visitors: v, place: place, index: i, claim: claim, neighbours: neighbours}
	}
	return tracker, place.Leave, nil
}

// A guard is the runner.Guard of one task.
type guard struct {
	*visitors
	place      *claims.Place
	index      int
	claim      claims.Claim
	neighbours func() []neighbour // as they were when first asked

	admitting sync.Mutex // the files of an `each` ask at once
	admitted  atomic.Bool
}

func (g *guard) Await(ctx context.Context, turn runner.Turn) error {
	return g.place.AwaitWriters(ctx, g.index, g.tell(turn))
}

func (g *guard) Open() bool {
	return g.admitted.Load() || g.place.Alone() && len(g.neighbours()) == 0
}

func (g *guard) Admit(ctx context.Context, turn runner.Turn) error {
	g.admitting.Lock()
	defer g.admitting.Unlock()
	if g.Open() {
		return nil
	}
	if err := g.place.AwaitReaders(ctx, g.index, g.tell(turn)); err != nil {
		return err
	}
	neighbours := g.neighbours
	if !g.place.Alone() { // an earlier run may have started a service since
		neighbours = func() []neighbour { return g.walk.neighbours(ctx) }
	}
	for _, other := range neighbours() {
		if err := g.spare(ctx, other); err != nil {
			return err
		}
	}
	g.admitted.Store(true)
	return nil
}

func (g *guard) tell(turn runner.Turn) func(claims.Obstacle) {
	return func(o claims.Obstacle) {
		other := fmt.Sprintf("`%s` (pid %d)", o.Run.Command, o.Run.Owner.PID)
		switch {
		case o.Made:
			turn.Waiting(fmt.Sprintf("waiting for %s, which is using %s", other, o.Pattern))
		case o.Claim.Task == g.claim.Task:
			turn.Waiting("waiting for another run of it")
		default:
			turn.Waiting(fmt.Sprintf("waiting for %s, whose %s writes %s too", other, o.Claim.Node, o.Pattern))
		}
	}
}

// readers releases each claim once its node, and all that need that with no
// service in between, have ended.
type readers struct {
	runner.Observer
	plan   *plan.Plan
	graph  *graph.Graph
	place  *claims.Place
	claims map[string]int // by node

	mu    sync.Mutex
	ended map[string]bool
	holds map[string]int // by task: its dependents that have yet to let go
}

func newReaders(observer runner.Observer, p *plan.Plan, visited *graph.Graph, place *claims.Place) *readers {
	r := &readers{Observer: observer, plan: p, graph: visited, place: place, claims: map[string]int{}, ended: map[string]bool{}, holds: map[string]int{}}
	for _, name := range visited.Names() {
		for _, needed := range r.needs(name) {
			r.holds[needed]++
		}
	}
	return r
}

// needs lists the nodes that one holds: those that it needs, less services. A
// service holds its pre_start, and so what that needs.
func (r *readers) needs(node string) (needed []string) {
	for _, edge := range r.graph.Edges(node) {
		if edge.Kind.Needs() && r.plan.Services[edge.To] == nil {
			needed = append(needed, edge.To)
		}
	}
	return needed
}

func (r *readers) Event(e runner.Event) {
	r.Observer.Event(e)
	if e.State == runner.Running || e.State == runner.Warning || !r.graph.Has(e.Node) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended[e.Node] {
		return
	}
	r.ended[e.Node] = true
	if claim, ok := r.claims[e.Node]; ok && r.holds[e.Node] > 0 {
		r.place.Made(claim)
	}
	r.letGo(e.Node)
}

func (r *readers) letGo(node string) {
	if !r.ended[node] || r.holds[node] > 0 {
		return
	}
	if claim, ok := r.claims[node]; ok {
		r.place.Release(claim)
	}
	for _, needed := range r.needs(node) {
		r.holds[needed]--
		r.letGo(needed)
	}
}
