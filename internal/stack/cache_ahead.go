package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"devctl/graph"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/shell"
)

// earlyHits is what the cache has for a walk's goals, before anything has started.
type earlyHits struct {
	hits map[string]*hit // by node
	// spared holds the nodes that only those need. The unneeded ones among them are sure
	// to have no turn; the others get one if a hit is lost before its own.
	spared, unneeded map[string]bool
}

// A hit is a task that was found in the cache.
type hit struct {
	task *runner.Task // it is OnlyCached
	// first lists the tasks that come before it, and may change what it reads.
	first []string
}

// maxLookups is how many tasks are looked up at once.
const maxLookups = 8

// lookAhead looks up the cached tasks that no command waits for. What a command needs by
// way of one is never spared, since it may use that too: a release, the build under a test.
func (w *walk) lookAhead(ctx context.Context, blocked map[string]bool) earlyHits {
	p, early := w.plan, earlyHits{hits: map[string]*hit{}}
	if w.storage.Team == nil || w.force || w.pin {
		return early
	}
	asked := askedFor(p)
	candidates := slices.DeleteFunc(slices.Clone(asked), func(node string) bool {
		task := p.Tasks[node]
		return task == nil || !task.ByInputs || task.Each || task.Conditional || blocked[node]
	})
	if len(p.Graph.Reach(candidates, nil)) == 0 { // there is nothing to spare
		return early
	}
	keys := w.newKeys(w.resolverAhead(), resolve.Preview)
	var shared atomic.Pointer[inputReader] // until the walk begins
	shared.Store(keys.newInputReader(ctx))
	defer shared.Store(nil)
	var mu sync.Mutex
	var lookups errgroup.Group
	lookups.SetLimit(maxLookups)
	for _, node := range candidates {
		lookups.Go(func() error {
			task := w.bareTask(node, keys.resolver, keys.mode)
			task.Keyer, task.OnlyCached = keys.keyer(node, shared.Load), true
			if task.LookUp(ctx, node, w.console.Observer) {
				mu.Lock()
				defer mu.Unlock()
				early.hits[node] = &hit{task: task}
			}
			return nil
		})
	}
	_ = lookups.Wait() // none fails
	early.spare(p, asked)
	return early
}

// works reports whether a node does more than stand for others.
func works(p *plan.Plan, node string) bool {
	if task := p.Tasks[node]; task != nil {
		return !task.Group || task.Conditional
	}
	return !slices.Contains(p.Marks, node)
}

// askedFor lists the goals, and all that they stand for.
func askedFor(p *plan.Plan) []string {
	passive := func(node string) bool { return !works(p, node) }
	groups := slices.DeleteFunc(slices.Clone(p.Goals), func(node string) bool { return !passive(node) })
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.Goals, p.Graph.Reach(groups, passive)))))
}

// resolverAhead computes for itself the vars that have to follow a task, or their turn would
// be left with a value from too early.
func (w *walk) resolverAhead() *resolve.Resolver {
	inputs := w.inputs
	early := resolve.New(w.config, inputs).WithCapture(runner.Capture).Inputs().Var
	inputs.Present = func(service string) bool { return w.plan.Services[service] != nil || w.present(service) }
	inputs.Var = func(ctx context.Context, name string, job func() (shell.Job, error)) (string, error) {
		if w.dry || len(w.plan.Graph.Edges(plan.VarNode(name))) == 0 {
			return w.inputs.Var(ctx, name, job)
		}
		return early(ctx, name, job)
	}
	return resolve.New(w.config, inputs)
}

// spare works out which nodes the hits make needless.
func (early *earlyHits) spare(p *plan.Plan, asked []string) {
	if len(early.hits) == 0 {
		return
	}
	isWork := func(node string) bool { return works(p, node) && early.hits[node] == nil }
	working := slices.DeleteFunc(slices.Clone(asked), func(node string) bool { return !isWork(node) })
	early.spared, early.unneeded = map[string]bool{}, map[string]bool{}
	for _, node := range p.Graph.Names() {
		early.spared[node], early.unneeded[node] = true, true
	}
	for _, node := range slices.Concat(asked, p.Graph.Reach(working, nil)) {
		delete(early.spared, node)
		delete(early.unneeded, node)
	}
	// A hit that is lost runs its command, which may cost the next one its hit in turn.
	unsure := map[string]bool{}
	for again := true; again; {
		again = false
		for node, hit := range early.hits {
			needed, earlier := p.Graph.Reach([]string{node}, nil), p.Graph.Predecessors([]string{node})
			hit.first = slices.DeleteFunc(slices.Clone(p.Graph.Names()), func(other string) bool {
				task := p.Tasks[other]
				runs := task != nil && other != node && earlier[other] && !early.spared[other] && (isWork(other) || unsure[other])
				return !runs || task.Sourced && slices.Contains(needed, other) // which the key covers
			})
			if unsure[node] || len(hit.first) == 0 && !p.Tasks[node].Builds { // a restore can always fail
				continue
			}
			unsure[node], again = true, true
			hit.task.ForgetLookUp()
			for _, other := range needed {
				delete(early.unneeded, other)
			}
		}
	}
}

// withoutUnneeded leaves out of a graph the nodes that are sure to have no turn.
func (early earlyHits) withoutUnneeded(g *graph.Graph) *graph.Graph {
	if len(early.unneeded) == 0 {
		return g
	}
	return graph.Closure(g.Names(), func(name string) ([]graph.Edge, bool) { return g.Edges(name), !early.unneeded[name] })
}

// A cachedNode is a task that is taken from the cache without what it needs. If it has
// to run after all, that has its turn first.
type cachedNode struct {
	runner.Node
	*hit
	actual *runner.Task
}

func (n cachedNode) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	n.task.Guard, n.task.EndRemote = n.actual.Guard, n.actual.EndRemote
	result, err := n.task.Visit(ctx, turn)
	if !errors.Is(err, runner.ErrNotCached) {
		return result, err
	}
	if err := turn.Demand(ctx); err != nil {
		return runner.Result{}, err
	}
	return n.Node.Visit(ctx, turn)
}

func (n cachedNode) Preview(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	result, err := n.task.Preview(ctx, turn)
	if i := slices.IndexFunc(n.first, func(task string) bool { return turn.ResultOf(task).State == runner.WouldRun }); i >= 0 {
		result.Detail += fmt.Sprintf(", unless %s, which runs first, changes what it reads", n.first[i])
	}
	return result, err
}
