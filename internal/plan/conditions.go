package plan

import (
	"slices"

	"devctl/graph"
)

// A Caller is a node that brings another into the plan.
type Caller struct {
	Node string
	// Condition, if set, is the node of an `if` that must hold for it to.
	Condition string
}

// findConditional notes the nodes that are there only as steps of tasks with an
// `if`, and makes them wait for those conditions.
func (b *builder) findConditional() {
	guards := map[[2]string]string{} // from an owner to a step
	for _, seq := range b.sequences {
		if seq.condition != "" {
			steps, needs := slices.Concat(seq.steps...), setOf(b.lastNodes(seq.needs), seq.needs)
			for _, node := range slices.Concat(steps, b.lastNodes(steps)) {
				if !needs[node] {
					guards[[2]string{seq.owner, node}] = seq.condition
				}
			}
		}
	}
	if len(guards) == 0 {
		return
	}
	certain := graph.Closure(b.Goals, func(name string) ([]graph.Edge, bool) {
		return slices.DeleteFunc(slices.Clone(b.Graph.Edges(name)), func(e graph.Edge) bool { return guards[[2]string{name, e.To}] != "" }), true
	})
	for _, name := range b.Graph.Names() {
		for _, edge := range b.Graph.Edges(name) {
			if edge.Kind.Needs() && !certain.Has(edge.To) {
				b.Conditional[edge.To] = append(b.Conditional[edge.To], Caller{name, guards[[2]string{name, edge.To}]})
			}
		}
	}
	uncertain := func(name string) bool { return !certain.Has(name) }
	var needs graph.Graph // a step that many share has an edge for each of their orders
	for _, name := range b.Graph.Names() {
		needs.Add(name, slices.DeleteFunc(slices.Clone(b.Graph.Edges(name)), func(e graph.Edge) bool { return !e.Kind.Needs() })...)
	}
	var waits []constraint
	for _, seq := range b.sequences {
		if seq.condition == "" {
			continue
		}
		steps, condition := b.lastNodes(slices.Concat(seq.steps...)), []string{seq.condition}
		needed := setOf(needs.Reach(condition, nil))
		for _, node := range slices.Concat(steps, needs.Reach(steps, uncertain)) {
			if uncertain(node) && !needed[node] {
				waits = append(waits, constraint{node, condition})
			}
		}
	}
	b.followWherePossible(waits)
}
