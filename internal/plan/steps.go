package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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

// startNode names the node with which a task's steps begin, or gives "" if they need none.
func startNode(node string, task *config.Task) string {
	switch {
	case len(task.Steps) > 0 && task.If.Given():
		return node + "#if"
	case task.CleansSteps():
		return node + "#start"
	}
	return ""
}

// stepEdges declares the nodes of a task's steps, and returns the edges to them.
// before are the edges to its dependencies.
func (b *builder) stepEdges(node string, task *config.Task, before []graph.Edge) (edges []graph.Edge) {
	seq := &sequence{owner: node}
	if start := startNode(node, task); start != "" {
		if task.If.Given() {
			seq.condition, b.Conditions[start] = start, b.targets[node]
		} else {
			b.Marks = append(b.Marks, start)
		}
		b.given[start] = before
		before = append(slices.Clip(before), graph.Edge{To: start})
		edges = append(edges, graph.Edge{To: start})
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

// A constraint says that a node starts after some others have succeeded.
type constraint struct {
	node  string
	after []string
}

func (c constraint) edges() []graph.Edge {
	edges := make([]graph.Edge, len(c.after))
	for i, earlier := range c.after {
		edges[i] = graph.Edge{To: earlier, Kind: graph.Follows}
	}
	return edges
}

// follow adds a constraint's edges, less those that the plan has been given before.
func (b *builder) follow(c constraint) {
	b.Graph.Add(c.node, slices.DeleteFunc(c.edges(), func(edge graph.Edge) bool {
		pair := [2]string{c.node, edge.To}
		known := b.followed[pair]
		b.followed[pair] = true
		return known
	})...)
}

// widestStep is the most nodes that those of the next step follow one by one. A wider
// step ends in a mark, or two in a row would need an edge for every pair.
const widestStep = 16

// orderSteps makes each step, and what only it brings in, follow the one before. It
// returns the constraints for what a step shares with other parts of the plan, which
// give way where they would contradict an order.
func (b *builder) orderSteps() (shared []constraint) {
	position, dependents := map[string]int{}, map[string]int{}
	for i, name := range b.Graph.Names() {
		position[name] = i
		b.countNeeds(name, dependents)
	}
	var firm []constraint
	for _, seq := range b.sequences {
		previous := b.lastNodes(seq.needs)
		needed := setOf(previous, b.Graph.Reach(previous, nil))
		placed := maps.Clone(needed)
		claims := map[string]int{} // how many of a node's dependents are the sequence's own
		b.countNeeds(seq.owner, claims)
		begun := false // an earlier step has something to do after the dependencies
		for i, step := range seq.steps {
			last := b.lastNodes(step)
			if len(last) == 0 {
				continue
			}
			named := setOf(b.namedBy(step))
			brought := slices.Concat(last, b.Graph.Reach(last, func(name string) bool { return !placed[name] }))
			slices.SortFunc(brought, func(a, b string) int { return position[b] - position[a] }) // dependents first
			if len(previous) > widestStep && len(brought) > 1 {
				mark := fmt.Sprintf("%s#%d.start", seq.owner, i+1)
				b.Marks, firm, previous = append(b.Marks, mark), append(firm, constraint{mark, previous}), []string{mark}
			}
			for _, node := range slices.Compact(brought) {
				own := !placed[node] && !b.named[node] && claims[node] == dependents[node]
				if own {
					b.countNeeds(node, claims)
				}
				switch {
				case needed[node] && named[node] && begun: // a contradiction, which the cycle will show
					firm = append(firm, constraint{node, previous})
				case needed[node] || len(previous) == 0:
				case named[node] || own:
					firm = append(firm, constraint{node, previous})
				case !placed[node]:
					shared = append(shared, constraint{node, previous})
				}
				placed[node] = true
			}
			if slices.ContainsFunc(last, func(node string) bool { return !needed[node] }) {
				previous, begun = last, true
			}
		}
	}
	for _, o := range firm {
		b.follow(o)
	}
	return shared
}

// countNeeds adds one to the count of each node that name needs.
func (b *builder) countNeeds(name string, counts map[string]int) {
	for _, edge := range b.Graph.Edges(name) {
		if edge.Kind.Needs() {
			counts[edge.To]++
		}
	}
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

// followWherePossible adds, in order, those constraints that close no cycle. It tries
// them together and halves the list on a failure, since few do.
func (b *builder) followWherePossible(wanted []constraint) {
	if len(wanted) == 0 {
		return
	}
	var trial graph.Graph
	for _, name := range b.Graph.Names() {
		trial.Add(name, b.Graph.Edges(name)...)
	}
	for _, o := range wanted {
		trial.Add(o.node, o.edges()...)
	}
	switch half := len(wanted) / 2; {
	case len(trial.Cycles()) == 0:
		for _, o := range wanted {
			b.follow(o)
		}
	case slices.ContainsFunc(wanted, func(c constraint) bool { return !slices.Equal(c.after, wanted[0].after) }):
		b.followWherePossible(wanted[:half])
		b.followWherePossible(wanted[half:])
	default:
		earlier := b.Graph.Predecessors(wanted[0].after)
		for _, o := range wanted {
			if !earlier[o.node] {
				b.follow(o)
			}
		}
	}
}

// contradiction is the error for a cycle that steps have closed.
func (b *builder) contradiction(cycle []string) error {
	message := "orders contradict each other: " + strings.Join(cycle, " -> ") + ", where each must come after the next"
	const fix = "a task runs only once, so change the steps, or give one use of it other params"
	inCycle := setOf(cycle)
	for _, seq := range b.sequences {
		if slices.ContainsFunc(slices.Concat(seq.steps...), func(node string) bool { return inCycle[node] }) {
			return b.config.Tasks[b.targets[seq.owner].Name].Place.Key("steps").Problem(message).WithFix(fix)
		}
	}
	return config.Problem{File: config.FileName, Cause: message, Fix: fix}
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, name := range slices.Concat(lists...) {
		set[name] = true
	}
	return set
}
