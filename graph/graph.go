// Package graph orders work. It knows nodes by name alone: what a node is, and
// what visiting it does, is the caller's business.
package graph

import "slices"

// EdgeKind says what a node wants of the node that an edge points to.
type EdgeKind uint8

const (
	// Needs pulls the target into the plan, and waits for it to succeed.
	Needs EdgeKind = iota
	// NeedsStarted is Needs, but met as soon as the target says it has started.
	NeedsStarted
	// After waits for the target to end, however it ends, and only if it is in
	// the graph anyway.
	After
	// Follows is After, but the target must succeed.
	Follows
)

// Needs reports whether the edge pulls its target into the plan.
func (k EdgeKind) Needs() bool { return k == Needs || k == NeedsStarted }

// An Edge points from a node to one that comes before it.
type Edge struct {
	To   string
	Kind EdgeKind
}

// A Graph is a set of nodes in the order they were added. Edges to names that
// are not in it are ignored. The zero value is empty, and a graph that is no
// longer being added to is safe for concurrent use.
type Graph struct {
	names []string
	edges map[string][]Edge
}

// Add adds a node, or more edges to one that is already there.
func (g *Graph) Add(name string, edges ...Edge) {
	if g.edges == nil {
		g.edges = map[string][]Edge{}
	}
	old, known := g.edges[name]
	if !known {
		g.names = append(g.names, name)
	}
	g.edges[name] = append(old, edges...)
}

// Has reports whether name is a node.
func (g *Graph) Has(name string) bool {
	_, ok := g.edges[name]
	return ok
}

// Names returns the nodes. The caller must not change the slice.
func (g *Graph) Names() []string { return g.names }

// Edges returns the edges from name to nodes of the graph.
func (g *Graph) Edges(name string) []Edge {
	edges := g.edges[name]
	absent := func(e Edge) bool { return !g.Has(e.To) }
	if slices.ContainsFunc(edges, absent) {
		return slices.DeleteFunc(slices.Clone(edges), absent)
	}
	return edges
}

// Closure builds the graph of goals and all that they need, dependencies
// first. It asks expand once for each node's edges; a node for which expand
// returns false is clipped, along with whatever only it needs.
func Closure(goals []string, expand func(name string) ([]Edge, bool)) *Graph {
	g := &Graph{}
	seen := map[string]bool{}
	var include func(name string)
	include = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		edges, keep := expand(name)
		if !keep {
			return
		}
		for _, e := range edges {
			if e.Kind.Needs() {
				include(e.To)
			}
		}
		g.Add(name, edges...)
	}
	for _, goal := range goals {
		include(goal)
	}
	return g
}

// Reach returns what the given nodes need, directly or through nodes that
// satisfy through (nil: any), nearest first. A given node is in the result
// only if another leads to it.
func (g *Graph) Reach(from []string, through func(name string) bool) []string {
	var found []string
	seen := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		for _, e := range g.Edges(queue[0]) {
			if !e.Kind.Needs() || seen[e.To] {
				continue
			}
			seen[e.To] = true
			found = append(found, e.To)
			if through == nil || through(e.To) {
				queue = append(queue, e.To)
			}
		}
	}
	return found
}

// Predecessors returns the given nodes, and all that come before them by edges of any kind.
func (g *Graph) Predecessors(from []string) map[string]bool {
	found := map[string]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]] = true
			for _, e := range g.Edges(queue[0]) {
				queue = append(queue, e.To)
			}
		}
	}
	return found
}

// Reverse returns the graph with every edge turned around, for finding
// dependents and for shutting down.
func (g *Graph) Reverse() *Graph {
	reversed := &Graph{}
	for _, name := range slices.Backward(g.names) {
		reversed.Add(name)
	}
	for _, name := range g.names {
		for _, e := range g.Edges(name) {
			kind := e.Kind
			if kind == NeedsStarted {
				kind = Needs
			}
			reversed.Add(e.To, Edge{name, kind})
		}
	}
	return reversed
}

// Sequence makes groups of goals go in turn, as `make clean build` does:
// nothing that a group is the first to need starts until the groups before it
// have ended.
func (g *Graph) Sequence(groups [][]string) {
	placed := map[string]bool{}
	var previous []Edge
	var place func(name string)
	place = func(name string) {
		if placed[name] || !g.Has(name) {
			return
		}
		placed[name] = true
		for _, e := range g.Edges(name) {
			place(e.To)
		}
		g.Add(name, previous...)
	}
	for _, group := range groups {
		before := len(placed)
		for _, goal := range group {
			place(goal)
		}
		if len(placed) > before {
			previous = nil // this group's goals follow those, and so stand for them
		}
		for _, goal := range group {
			previous = append(previous, Edge{goal, After})
		}
	}
}
