// Package plan turns goals into the graph that a command walks: their closure,
// clipped by the profile, with a node for each set of params and each start hook.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/services"
)

// A Goal is a task or service that was asked for.
type Goal struct {
	Name   string
	Params map[string]string
}

// A Plan is the work for some goals.
type Plan struct {
	Graph    *graph.Graph // with dependencies first
	Nodes    map[string]*runner.Node
	Targets  map[string]resolve.Target // for a hook, its service's
	Goals    []string                  // their nodes
	Services []string
	// Stages gives how far each service must get before the walk is over.
	Stages map[string]services.Stage
	// SpawnAwaited has the services that some node needs only to have started.
	SpawnAwaited map[string]bool
}

// A builder makes a Plan. Until expand, its graph has no hooks.
type builder struct {
	*Plan
	resolver *resolve.Resolver
	config   *config.Config
	named    map[string]bool
	variants map[string][]string // a task's nodes, one for each set of params
	prepares map[string]bool     // tasks that some service depends on
	onStack  map[string]bool     // tasks that depend on a service
}

// New plans groups of goals, each group after the one before.
func New(resolver *resolve.Resolver, groups [][]Goal) (*Plan, error) {
	cfg := resolver.Config
	b := &builder{
		Plan: &Plan{
			Nodes: map[string]*runner.Node{}, Targets: map[string]resolve.Target{},
			Stages: map[string]services.Stage{}, SpawnAwaited: map[string]bool{},
		},
		resolver: resolver, config: cfg, named: map[string]bool{}, variants: map[string][]string{},
		prepares: map[string]bool{}, onStack: map[string]bool{},
	}
	sequence := make([][]string, len(groups))
	for i, group := range groups {
		for _, goal := range group {
			name := b.declare(goal)
			b.named[name], sequence[i] = true, append(sequence[i], name)
		}
	}
	b.Goals = slices.Concat(sequence...)
	for _, name := range cfg.Graph.Reach(config.Keys(cfg.Services), nil) {
		b.prepares[name] = true
	}
	b.expand(graph.Closure(b.Goals, b.edges))
	// The config has none, but a shared variable adds edges to its recipe.
	if len(cfg.Recipes) > 0 {
		if cycles := b.Graph.Cycles(); len(cycles) > 0 {
			return nil, config.Problem{File: config.FileName, Message: "dependency cycle: " + strings.Join(cycles[0], " -> ") + "; move the reference to the recipe out of the shared env"}
		}
	}
	if len(groups) > 1 {
		b.Graph.Sequence(sequence)
	}
	return b.Plan, nil
}

// declare returns the name of a goal's node, as in deploy[target=prod].
func (b *builder) declare(goal Goal) string {
	name := goal.Name
	var given []string
	for _, param := range slices.Sorted(maps.Keys(goal.Params)) {
		if value := goal.Params[param]; value != string(b.config.Tasks[name].Params[param]) {
			if strings.ContainsAny(value, "\",=[]#\n\r\t ") {
				value = fmt.Sprintf("%q", value)
			}
			given = append(given, param+"="+value)
		}
	}
	if len(given) > 0 {
		name += "[" + strings.Join(given, ",") + "]"
	}
	if _, known := b.Targets[name]; !known {
		b.Targets[name] = resolve.Target{Name: goal.Name, Params: goal.Params}
		b.variants[goal.Name] = append(b.variants[goal.Name], name)
	}
	return name
}

func (b *builder) edges(name string) ([]graph.Edge, bool) {
	declared := b.Targets[name].Name
	node := b.config.Node(declared)
	if node == nil { // a recipe
		edges := b.config.Graph.Edges(declared)
		for _, edge := range edges {
			b.declare(Goal{Name: edge.To})
		}
		return edges, true
	}
	if b.config.Services[declared] != nil && !b.named[name] && !b.resolver.InProfile(declared) {
		return nil, false
	}
	if !node.Enabled {
		return nil, true // it will be a blocker
	}
	edges := make([]graph.Edge, 0, len(node.Dependencies)+len(node.After))
	for _, dependency := range node.Dependencies {
		edge := graph.Edge{To: b.declare(Goal{dependency.Name, texts(dependency.Params)})}
		if dependency.Condition == config.ServiceStarted {
			edge.Kind = graph.NeedsStarted
		}
		edges = append(edges, edge)
	}
	for _, recipe := range b.resolver.RecipesOf(declared) {
		edges = append(edges, graph.Edge{To: b.declare(Goal{Name: recipe})})
	}
	return edges, true
}

func texts(scalars map[string]config.Scalar) map[string]string {
	if len(scalars) == 0 {
		return nil
	}
	converted := make(map[string]string, len(scalars))
	for name, value := range scalars {
		converted[name] = string(value)
	}
	return converted
}

// HookNode names the node of a service's hook.
func HookNode(service string, hook services.HookName) string { return service + "#" + string(hook) }

// expand fills the plan in from the closure, adding the hooks and `after`.
func (b *builder) expand(closure *graph.Graph) {
	b.Graph = &graph.Graph{}
	for _, name := range closure.Names() {
		declared := b.Targets[name].Name
		edges := b.order(closure, name)
		switch {
		case b.config.Tasks[declared] != nil:
			b.add(name, b.taskNode(name), edges)
		case b.config.Services[declared] != nil:
			b.addService(b.config.Services[declared], edges)
		default:
			b.add(name, &runner.Node{Kind: runner.RecipeNode}, edges)
		}
	}
}

// order gives a node's final edges, and notes how far it needs its services.
func (b *builder) order(closure *graph.Graph, name string) []graph.Edge {
	edges := closure.Edges(name)
	if node := b.config.Node(b.Targets[name].Name); node != nil {
		for _, earlier := range node.After {
			for _, variant := range b.variants[earlier] {
				if closure.Has(variant) {
					edges = append(slices.Clip(edges), graph.Edge{To: variant, Kind: graph.After})
				}
			}
		}
	}
	if len(b.config.Services) == 0 {
		return edges
	}
	edges = slices.Clone(edges)
	for i, edge := range edges {
		service := b.config.Services[edge.To]
		if service == nil {
			continue
		}
		if edge.Kind == graph.NeedsStarted {
			b.Stages[edge.To], b.SpawnAwaited[edge.To] = max(b.Stages[edge.To], services.Spawned), true
			continue
		}
		if b.Stages[edge.To] = services.Complete; service.Hooks.PostStart != nil {
			edges[i].To = HookNode(edge.To, services.PostStart)
		}
	}
	return edges
}

func (b *builder) add(name string, node *runner.Node, edges []graph.Edge) {
	b.Nodes[name] = node
	b.Graph.Add(name, edges...)
}

func (b *builder) addService(service *config.Service, edges []graph.Edge) {
	name := service.Name
	b.Services = append(b.Services, name)
	b.Stages[name] = max(b.Stages[name], services.Spawned)
	if b.named[name] && service.Startup.WaitForHealthy {
		b.Stages[name] = services.Complete
	}
	addHook := func(hook services.HookName, edges []graph.Edge) {
		b.Targets[HookNode(name, hook)] = b.Targets[name]
		b.add(HookNode(name, hook), &runner.Node{Kind: runner.HookNode}, edges)
	}
	if service.Hooks.PreStart != nil && service.Enabled {
		addHook(services.PreStart, edges)
		edges = []graph.Edge{{To: HookNode(name, services.PreStart)}}
	}
	b.add(name, &runner.Node{Kind: runner.ServiceNode}, edges)
	if service.Hooks.PostStart != nil {
		addHook(services.PostStart, []graph.Edge{{To: name}})
	}
}

func (b *builder) taskNode(name string) *runner.Node {
	task := b.config.Tasks[b.Targets[name].Name]
	group := task.Command.IsZero()
	return &runner.Node{
		Kind: runner.TaskNode, Goal: b.named[name], Group: group, Interactive: task.Interactive,
		Once: task.Once, Cache: task.Cache, Each: task.Each != "",
		Sourced:  !group && (len(task.Sources) > 0 || task.Each != "" && len(task.Outputs) > 0),
		Locked:   !group && (len(task.Sources)+len(task.Outputs) > 0 || task.Once || b.prepares[task.Name]),
		PerStack: task.Once || b.needsService(task.Name),
	}
}

// needsService goes by the config, so that a profile doesn't move a task's stamp.
func (b *builder) needsService(name string) bool {
	if len(b.config.Services) == 0 {
		return false
	}
	needs, known := b.onStack[name]
	if !known {
		needs = b.config.Services[name] != nil || slices.ContainsFunc(b.config.Graph.Edges(name), func(e graph.Edge) bool {
			return e.Kind != graph.After && b.needsService(e.To)
		})
		b.onStack[name] = needs
	}
	return needs
}
