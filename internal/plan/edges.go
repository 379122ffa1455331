package plan

import (
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

// maxNodes bounds a plan, which params can make larger than its config.
const maxNodes = 100_000

func (b *builder) edges(name string) ([]graph.Edge, bool) {
	target := b.targets[name]
	node, task := b.config.Node(target.Name), b.config.Tasks[target.Name]
	if len(b.targets) > maxNodes {
		b.keep(errorf("the plan has more than %d nodes, which is the limit", maxNodes))
	}
	switch {
	case b.err != nil:
		return nil, false
	case target.Name == "": // a var, a condition or a mark
		return b.given[name], true
	case node == nil: // a recipe
		edges := b.config.Graph.Edges(target.Name)
		for _, edge := range edges {
			b.declare(resolve.Target{Name: edge.To})
		}
		return edges, true
	case task == nil && !b.named[name] && !b.resolver.InProfile(target.Name):
		return nil, false
	case !node.Enabled || task != nil && task.Elsewhere() != "":
		return nil, true // it will be a blocker, or skipped
	case b.combinations[name] != nil:
		return edgesTo(b.combinations[name]), true
	}
	edges := slices.Concat(b.given[name], b.dependencyEdges(target, node))
	if without := b.request.Without[name]; without != nil {
		edges = slices.DeleteFunc(edges, func(edge graph.Edge) bool { return without[edge.To] })
	}
	for _, recipe := range b.usesOf(target.Name).recipes {
		edges = append(edges, graph.Edge{To: b.declare(resolve.Target{Name: recipe})})
	}
	if task != nil && len(task.Steps) > 0 {
		edges = append(edges, b.stepEdges(name, task, edges)...)
	}
	for _, variable := range b.usesOf(target.Name).vars {
		b.Vars[VarNode(variable)] = variable
		edges = append(edges, graph.Edge{To: VarNode(variable)})
	}
	return edges, true
}

// uses are what a task or service refers to, whatever its params.
type uses struct {
	recipes, vars []string
	dataDir       bool // known only for a task that may have a stamp
}

func (b *builder) usesOf(name string) *uses {
	if b.uses[name] == nil {
		task := b.config.Tasks[name]
		b.uses[name] = &uses{b.resolver.RecipesOf(name), b.resolver.VarsOf(name), task != nil && isSourced(task) && b.resolver.UsesDataDir(name)}
	}
	return b.uses[name]
}

func (b *builder) dependencyEdges(target resolve.Target, node *config.Node) []graph.Edge {
	if b.request.NoDependencies {
		return nil
	}
	edges := make([]graph.Edge, 0, len(node.Dependencies)+len(node.After))
	for _, dependency := range node.Dependencies {
		edge := graph.Edge{To: b.dependencyNode(target, dependency)}
		if dependency.Condition == config.ServiceStarted {
			edge.Kind = graph.NeedsStarted
		}
		edges = append(edges, edge)
	}
	return edges
}

func edgesTo(nodes []string) []graph.Edge {
	edges := make([]graph.Edge, len(nodes))
	for i, node := range nodes {
		edges[i].To = node
	}
	return edges
}

// VarNode names the node of a var.
func VarNode(name string) string { return "${vars." + name + "}" }

// postponeVars makes each var follow what all its users need, so that it sees the
// tool that a dependency installs, or the version that a step sets.
func (b *builder) postponeVars() {
	if len(b.Vars) == 0 {
		return
	}
	common := map[string][]string{} // by var
	for _, user := range b.Graph.Names() {
		var vars, needs []string
		for _, edge := range b.Graph.Edges(user) {
			if b.Vars[edge.To] != "" {
				vars = append(vars, edge.To)
			} else if edge.Kind == graph.Needs {
				needs = append(needs, edge.To)
			}
		}
		needed := setOf(needs)
		for _, node := range vars {
			if so, seen := common[node]; seen {
				common[node] = slices.DeleteFunc(so, func(name string) bool { return !needed[name] })
			} else {
				common[node] = slices.Clone(needs)
			}
		}
	}
	for node, after := range common {
		b.follow(constraint{node, after})
	}
}

// expand fills the plan in from the closure, adding the hooks and `after`.
func (b *builder) expand(closure *graph.Graph) {
	edges := make([][]graph.Edge, len(closure.Names()))
	for i, name := range closure.Names() {
		edges[i] = b.order(closure, name)
	}
	for i, name := range closure.Names() {
		switch declared := b.targets[name].Name; {
		case b.config.Tasks[declared] != nil:
			b.Tasks[name] = b.task(name)
			b.Graph.Add(name, edges[i]...)
		case b.config.Services[declared] != nil:
			b.addService(b.config.Services[declared], edges[i])
		case declared == "": // a var, a condition or a mark
			b.Graph.Add(name, edges[i]...)
		default:
			b.Values = append(b.Values, name)
			b.Graph.Add(name, edges[i]...)
		}
	}
}
