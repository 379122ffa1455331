package graph

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// A Walker holds the options of a walk.
type Walker struct {
	// Visit does a node's work, in a goroutine of its own. Calling started
	// before it returns meets the NeedsStarted edges that point to the node.
	Visit func(ctx context.Context, name string, started func()) error

	// Slots, if set, limits the visits in progress: each takes Weight(name) of
	// it, in the order that they became ready. No weight may exceed its size.
	// Walks may share one.
	Slots  *semaphore.Weighted
	Weight func(name string) int64

	// Doomed holds nodes that are known to fail. They are not visited.
	Doomed map[string]error
}

// An Outcome is how a node's part in a walk ended. With neither field set it
// was never visited: it needed a node that failed, or the walk was cancelled.
type Outcome struct {
	Succeeded bool
	Err       error // from Visit, or from Doomed
}

// Walk visits each node the moment that its own edges are met. A failure
// blocks the nodes that need it, and no others: to stop everything, Visit
// cancels ctx before it returns, after which no visit begins. A node that is
// blocked or doomed ends only after all that it comes after, so that order holds
// across it. Walk returns once every visit has, with an outcome for every node.
func (g *Graph) Walk(ctx context.Context, walker Walker) map[string]Outcome {
	w := &walk{
		Walker:     walker,
		dependents: make(map[string][]Edge, len(g.names)),
		unmet:      make(map[string]int, len(g.names)),
		started:    map[string]bool{},
		blocked:    map[string]bool{},
		outcomes:   make(map[string]Outcome, len(g.names)),
		queue:      make(chan string, len(g.names)),
		reports:    make(chan visitReport),
	}
	for _, name := range g.names {
		for _, e := range g.Edges(name) {
			w.dependents[e.To] = append(w.dependents[e.To], Edge{name, e.Kind})
			w.unmet[name]++
		}
	}
	go w.acquireSlots(ctx)
	defer close(w.queue)

	for _, name := range g.names {
		if w.unmet[name] == 0 {
			w.ready = append(w.ready, name)
		}
	}
	for w.dispatch(ctx); w.pending > 0; w.dispatch(ctx) {
		r := <-w.reports
		if r.early {
			w.start(r.name)
			continue
		}
		w.pending--
		w.end(r.name, r.outcome)
	}
	return w.outcomes
}

// walk is the run state of one Walk, owned by its goroutine.
type walk struct {
	Walker
	dependents map[string][]Edge
	unmet      map[string]int
	started    map[string]bool
	blocked    map[string]bool
	outcomes   map[string]Outcome
	ready      []string
	pending    int
	queue      chan string // ready nodes that wait for slots
	reports    chan visitReport
}

type visitReport struct {
	name    string
	early   bool
	outcome Outcome
}

func (w *walk) dispatch(ctx context.Context) {
	for ; len(w.ready) > 0; w.ready = w.ready[1:] {
		name := w.ready[0]
		if err, doomed := w.Doomed[name]; doomed || w.blocked[name] {
			w.end(name, Outcome{Err: err})
			continue
		}
		w.pending++
		if w.Slots != nil && w.Weight(name) > 0 {
			w.queue <- name
		} else {
			go func() { w.reports <- w.visit(ctx, name) }()
		}
	}
}

// acquireSlots takes slots for one node at a time, so that a serial run has the same
// order every time.
func (w *walk) acquireSlots(ctx context.Context) {
	for name := range w.queue {
		weight := w.Weight(name)
		if w.Slots.Acquire(ctx, weight) != nil {
			w.reports <- visitReport{name: name}
			continue
		}
		go func() {
			w.reports <- w.visit(ctx, name)
			w.Slots.Release(weight)
		}()
	}
}

func (w *walk) visit(ctx context.Context, name string) visitReport {
	if ctx.Err() != nil {
		return visitReport{name: name}
	}
	err := w.Visit(ctx, name, func() { w.reports <- visitReport{name: name, early: true} })
	return visitReport{name: name, outcome: Outcome{Succeeded: err == nil, Err: err}}
}

func (w *walk) start(name string) {
	if w.started[name] {
		return
	}
	w.started[name] = true
	for _, e := range w.dependents[name] {
		if e.Kind == NeedsStarted {
			w.satisfy(e.To)
		}
	}
}

func (w *walk) end(name string, outcome Outcome) {
	w.outcomes[name] = outcome
	for _, e := range w.dependents[name] {
		if e.Kind == NeedsStarted && w.started[name] {
			continue
		}
		if !outcome.Succeeded && e.Kind != After {
			w.blocked[e.To] = true
		}
		w.satisfy(e.To)
	}
}

func (w *walk) satisfy(name string) {
	w.unmet[name]--
	if w.unmet[name] == 0 {
		w.ready = append(w.ready, name)
	}
}
