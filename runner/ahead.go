package runner

import (
	"context"
	"slices"

	"devctl/graph"
)

// LookUp reports whether a task that is keyed ByInputs would have no command to run,
// before any node has had its turn. Unless the task has outputs, its turn then goes by
// what was found here.
func (t *Task) LookUp(ctx context.Context, node string, observer Observer) (hit bool) {
	turn := Turn{run: &run{Options: Options{Observer: observer, Dry: true}, graph: &graph.Graph{}}, node: node, name: node, kind: TaskNode}
	_, _ = t.forUnit(ctx, turn, nil, "", func(u *unit, ctx context.Context) (Result, error) { // its turn meets any fault again
		d, err := u.decide(ctx)
		hit = err == nil && (d.skip || d.isHit())
		if hit && u.isCheck() {
			t.lookedUp = &d
		}
		return Result{}, err
	})
	return hit
}

// ForgetLookUp has the task's turn look for itself, after LookUp.
func (t *Task) ForgetLookUp() { t.lookedUp = nil }

// Demand visits the Spared nodes that this one needs, now that it has to run after all.
func (t Turn) Demand(ctx context.Context) error {
	r := t.run
	weight := func(name string) int64 { return r.weight(r.nodes[name].Traits().Load) }
	r.slots.Release(weight(t.node))
	defer r.slots.Acquire(context.WithoutCancel(ctx), weight(t.node)) //nolint:errcheck // only its context could fail it
	r.demanding.Lock()
	defer r.demanding.Unlock()

	needed := slices.DeleteFunc(r.graph.Reach([]string{t.node}, nil), func(name string) bool { return !r.Spared[name] })
	var due graph.Graph
	for _, name := range needed {
		if succeeded, visited := r.demanded[name]; !visited {
			due.Add(name, r.graph.Edges(name)...)
		} else if !succeeded {
			return r.cancel(t)
		}
	}
	outcomes := due.Walk(ctx, graph.Walker{Slots: r.slots, Weight: weight, Visit: func(ctx context.Context, name string, started func()) error {
		if err := r.Doomed[name]; err != nil {
			return r.fail(ctx, r.turn(name, nil), Contained{err})
		}
		return r.visit(ctx, name, started)
	}})
	for name, outcome := range outcomes {
		if outcome.Succeeded || outcome.Err != nil {
			r.demanded[name] = outcome.Succeeded
		}
	}
	if slices.ContainsFunc(needed, func(name string) bool { return !r.demanded[name] }) {
		return r.cancel(t)
	}
	return nil
}
