package plan

import (
	"maps"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
)

// A sequence is the steps of one task's node.
type sequence struct {
	owner     string
	needs     []string   // what comes before the first step
	steps     [][]string // their nodes
	condition string     // the node of the owner's `if`, or ""
}

// stepEdges declares the nodes of a task's steps, and returns the edges to them.
// before are the edges to its dependencies.
func (b *builder) stepEdges(node string, task *config.Task, before []graph.Edge) (edges []graph.Edge) {
	seq := &sequence{owner: node}
	if task.If.Given() {
		seq.condition = node + "#if"
		b.Conditions[seq.condition], b.given[seq.condition] = b.targets[node], before
		before = append(slices.Clip(before), graph.Edge{To: seq.condition})
		edges = append(edges, graph.Edge{To: seq.condition})
	}
	for _, edge := range before {
		if edge.Kind != graph.NeedsStarted {
			seq.needs = append(seq.needs, edge.To)
		}
	}
	for _, step := range task.Steps {
		var nodes []string
		started := before
		for _, action := range step {
			name := b.dependencyNode(b.targets[node], action.Dependency())
			nodes, edges = append(nodes, name), append(edges, graph.Edge{To: name})
			if action.Command.Given() {
				b.given[name] = started // a command holds the services that its task has by then
			} else if b.config.Services[name] != nil {
				before = append(slices.Clip(before), graph.Edge{To: name})
			}
		}
		seq.steps = append(seq.steps, nodes)
	}
	b.sequences = append(b.sequences, seq)
	return edges
}

// lastNodes gives the nodes whose end is the end of these, less any that a profile leaves out.
func (b *builder) lastNodes(names []string) (last []string) {
	for _, name := range names {
		if service := b.Services[name]; service != nil {
			last = append(last, service.Steps[len(service.Steps)-1].Node)
		} else if b.Graph.Has(name) {
			last = append(last, name)
		}
	}
	return last
}

// A succession says that a node starts after some others have succeeded.
type succession struct {
	node  string
	after []string
}

func (b *builder) follow(o succession) {
	for _, earlier := range o.after {
		b.Graph.Add(o.node, graph.Edge{To: earlier, Kind: graph.Follows})
	}
}

// orderSteps makes each step, and what only it brings in, follow the one before. It
// returns the successions for what a step shares with other parts of the plan, which
// give way where they would contradict an order.
func (b *builder) orderSteps() (shared []succession) {
	dependents := b.Graph.Reverse()
	position := make(map[string]int, len(b.Graph.Names()))
	for i, name := range b.Graph.Names() {
		position[name] = i
	}
	var firm []succession
	for _, seq := range b.sequences {
		previous := b.lastNodes(seq.needs)
		needed := setOf(previous, b.Graph.Reach(previous, nil))
		placed := maps.Clone(needed)
		own := map[string]bool{seq.owner: true}
		for _, step := range seq.steps {
			last := b.lastNodes(step)
			if len(last) == 0 {
				continue
			}
			named := setOf(b.namedBy(step))
			brought := slices.Concat(last, b.Graph.Reach(last, func(name string) bool { return !placed[name] }))
			slices.SortFunc(brought, func(a, b string) int { return position[b] - position[a] }) // dependents first
			for _, node := range slices.Compact(brought) {
				own[node] = !placed[node] && !b.named[node] && !slices.ContainsFunc(dependents.Edges(node), func(e graph.Edge) bool { return e.Kind.Needs() && !own[e.To] })
				switch {
				case needed[node]:
				case named[node] || own[node]:
					firm = append(firm, succession{node, previous})
				case !placed[node]:
					shared = append(shared, succession{node, previous})
				}
			}
			maps.Copy(placed, setOf(brought))
			if slices.ContainsFunc(last, func(node string) bool { return !needed[node] }) {
				previous = last
			}
		}
	}
	for _, o := range firm {
		b.follow(o)
	}
	return shared
}

// namedBy lists all the nodes that a step's own names stand for.
func (b *builder) namedBy(step []string) (nodes []string) {
	for _, name := range step {
		nodes = append(append(nodes, name), b.combinations[name]...)
		if service := b.Services[name]; service != nil {
			nodes = append(nodes, service.Entry())
		}
	}
	return nodes
}

// orderShared adds those successions that close no cycle.
func (b *builder) orderShared(shared []succession) {
	var after []string
	var earlier map[string]bool
	for _, o := range shared {
		if earlier == nil || !slices.Equal(o.after, after) {
			after, earlier = o.after, b.Graph.Predecessors(o.after)
		}
		if !earlier[o.node] {
			b.follow(o)
		}
	}
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		set[name] = true
	}
	return set
}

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
			for _, node := range slices.Concat(slices.Concat(seq.steps...), b.lastNodes(slices.Concat(seq.steps...))) {
				if !slices.Contains(seq.needs, node) {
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
	for _, seq := range b.sequences {
		if seq.condition == "" {
			continue
		}
		steps, before := b.lastNodes(slices.Concat(seq.steps...)), b.Graph.Predecessors([]string{seq.condition})
		for _, node := range slices.Concat(steps, b.Graph.Reach(steps, uncertain)) {
			if uncertain(node) && !before[node] {
				b.follow(succession{node, []string{seq.condition}})
			}
		}
	}
}
