// Package plan turns goals into the graph that a command walks: their closure,
// clipped by the profile, with a node for each set of params and each start hook.
package plan

import (
	"cmp"
	"context"
	"runtime"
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

// A Request says what to plan.
type Request struct {
	Groups [][]Goal // each group goes after the one before
	// BuildFirst lists services that wait for every task which doesn't itself need
	// one of them, so that a failed build stops a restart before anything is stopped.
	BuildFirst []string
	// NoDependencies leaves out what the goals and their steps depend on.
	NoDependencies bool
	// Overrides are the run's -e, which a param may take its value from.
	Overrides map[string]string
	// Unchecked takes any value for a param, or none.
	Unchecked bool
}

// A Plan is the work for some goals. Each node of its graph is in one of its
// tables, or is a hook of one of its services. It is not changed once it is made.
type Plan struct {
	Graph    *graph.Graph // with dependencies first
	Goals    []string     // their nodes
	Tasks    map[string]*Task
	Services map[string]*Service
	Values   []string          // the recipes to fetch
	Vars     map[string]string // by node: the vars to compute
	// Conditions holds the `if` of each task that has steps, by a node of its own.
	Conditions map[string]resolve.Target
	// Conditional holds the nodes that are needed only if some of those hold.
	Conditional map[string][]Caller
	Writers     []Writer // dependencies first
	// Builds lists the tasks that the request's BuildFirst wait for.
	Builds []string
}

// A Task is a task with one set of params.
type Task struct {
	resolve.Target
	runner.Rules
	// Elsewhere, if set, says which other systems it is for. It is skipped.
	Elsewhere string
	// Conditional is set if it has an `if`.
	Conditional bool
	// Confirm is the question to ask first, if any, as it is declared.
	Confirm string
	// Combinations, if it only stands for those of a matrix, lists their nodes.
	Combinations []string
	// Builds is set if it declares outputs.
	Builds bool
}

// A Service is a service, with the nodes of its start hooks.
type Service struct {
	Name string
	// Needed is how far it must get before the walk is over.
	Needed services.Stage
	// Steps are its nodes, in order.
	Steps []Step
}

// A Step is one of a service's nodes.
type Step struct {
	Node   string
	Kind   runner.Kind
	Stages []services.Stage // what it waits for, in turn
}

// Entry is the first node of a service: its pre_start, or itself.
func (s *Service) Entry() string { return s.Steps[0].Node }

// A builder makes a Plan. Until expand, its graph has no hooks.
type builder struct {
	*Plan
	ctx          context.Context
	request      Request
	resolver     *resolve.Resolver
	config       *config.Config
	err          error                     // the first
	targets      map[string]resolve.Target // by node
	named        map[string]bool
	unmasked     map[string]string       // by node, for those with a secret param
	variants     map[string][]string     // a task's nodes, one for each set of params
	combinations map[string][]string     // by the node that stands for them
	given        map[string][]graph.Edge // the edges of nodes that are part of a task
	sequences    []*sequence
	prepares     map[string]bool // tasks that some service depends on
	onStack      map[string]bool // tasks that depend on a service
	needed       map[string]services.Stage
	spawnAwaited map[string]bool // services that some node needs only to have started
}

// New makes a plan. It asks the resolver only what the config and profile say, and
// for the vars that params are made of.
func New(ctx context.Context, resolver *resolve.Resolver, request Request) (*Plan, error) {
	cfg := resolver.Config()
	b := &builder{
		Plan: &Plan{
			Graph: &graph.Graph{}, Tasks: map[string]*Task{}, Services: map[string]*Service{},
			Vars: map[string]string{}, Conditions: map[string]resolve.Target{}, Conditional: map[string][]Caller{},
		},
		ctx: ctx, request: request, resolver: resolver, config: cfg, targets: map[string]resolve.Target{}, named: map[string]bool{}, unmasked: map[string]string{},
		variants: map[string][]string{}, combinations: map[string][]string{}, given: map[string][]graph.Edge{},
		prepares: map[string]bool{}, onStack: map[string]bool{}, needed: map[string]services.Stage{}, spawnAwaited: map[string]bool{},
	}
	groups := b.declareGoals()
	for _, name := range cfg.Graph.Reach(config.Keys(cfg.Services), nil) {
		b.prepares[name] = true
	}
	b.expand(graph.Closure(b.Goals, b.edges))
	if b.err != nil {
		return nil, b.err
	}
	// The config has none, but a shared variable adds edges to its recipe.
	if len(cfg.Recipes) > 0 {
		if cycles := b.Graph.Cycles(); len(cycles) > 0 {
			return nil, config.Problem{File: config.FileName, Cause: "dependency cycle: " + strings.Join(cycles[0], " -> "), Fix: "move the reference to the recipe out of the shared env"}
		}
	}
	var shared []succession
	if len(b.sequences) > 0 {
		shared = b.orderSteps()
		b.findConditional()
		if cycles := b.Graph.Cycles(); len(cycles) > 0 {
			return nil, b.contradiction(cycles[0])
		}
	}
	if len(groups) > 1 {
		b.Graph.Sequence(groups)
	}
	b.orderShared(shared)
	if len(request.BuildFirst) > 0 {
		b.buildBefore(request.BuildFirst)
	}
	if err := b.orderWriters(); err != nil {
		return nil, err
	}
	return b.Plan, nil
}

func (b *builder) keep(err error) { b.err = cmp.Or(b.err, err) }

// declareGoals returns the nodes of each group.
func (b *builder) declareGoals() [][]string {
	groups := make([][]string, len(b.request.Groups))
	for i, group := range b.request.Groups {
		for _, goal := range group {
			name := b.declare(goal)
			b.named[name], groups[i] = true, append(groups[i], name)
			for _, node := range b.combinations[name] {
				b.named[node] = true
			}
			if task := b.config.Tasks[goal.Name]; task != nil && task.Elsewhere() != "" && !b.request.Unchecked {
				b.keep(errorf("cannot run %s on %s: %s", goal.Name, runtime.GOOS, task.Elsewhere()))
			}
		}
	}
	b.Goals = slices.Concat(groups...)
	return groups
}

// contradiction is the error for a cycle that steps have closed.
func (b *builder) contradiction(cycle []string) error {
	message := "orders contradict each other: " + strings.Join(cycle, " -> ") + ", where each must come after the next"
	const fix = "a task runs only once, so change the steps, or give one use of it other params"
	for _, seq := range b.sequences {
		if slices.ContainsFunc(slices.Concat(seq.steps...), func(node string) bool { return slices.Contains(cycle, node) }) {
			return b.config.Tasks[b.targets[seq.owner].Name].Place.Key("steps").Problem(message).WithFix(fix)
		}
	}
	return config.Problem{File: config.FileName, Cause: message, Fix: fix}
}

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
	case target.Name == "": // a var or a condition
		return b.given[name], true
	case node == nil: // a recipe
		edges := b.config.Graph.Edges(target.Name)
		for _, edge := range edges {
			b.declare(Goal{Name: edge.To})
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
	for _, recipe := range b.resolver.RecipesOf(target.Name) {
		edges = append(edges, graph.Edge{To: b.declare(Goal{Name: recipe})})
	}
	if task != nil && len(task.Steps) > 0 {
		edges = append(edges, b.stepEdges(name, task, edges)...)
	}
	for _, variable := range b.resolver.VarsOf(target.Name) {
		b.Vars[VarNode(variable)] = variable
		edges = append(edges, graph.Edge{To: VarNode(variable)})
	}
	return edges, true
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

// HookNode names the node of a service's hook.
func HookNode(service string, hook services.HookName) string { return service + "#" + string(hook) }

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
		case declared == "": // a var or a condition
			b.Graph.Add(name, edges[i]...)
		default:
			b.Values = append(b.Values, name)
			b.Graph.Add(name, edges[i]...)
		}
	}
}

// order gives a node's final edges, and notes how far it needs its services.
func (b *builder) order(closure *graph.Graph, name string) []graph.Edge {
	edges := closure.Edges(name)
	if node := b.config.Node(b.targets[name].Name); node != nil {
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
			b.needed[edge.To], b.spawnAwaited[edge.To] = max(b.needed[edge.To], services.Spawned), true
			continue
		}
		b.needed[edge.To] = services.Complete
		if service.Hooks.PostStart != nil {
			edges[i].To = HookNode(edge.To, services.PostStart)
		}
	}
	return edges
}

func (b *builder) addService(declared *config.Service, edges []graph.Edge) {
	name := declared.Name
	service := &Service{Name: name, Needed: max(b.needed[name], services.Spawned)}
	if b.named[name] && declared.Startup.WaitForHealthy {
		service.Needed = services.Complete
	}
	b.Services[name] = service
	add := func(node string, kind runner.Kind, stages ...services.Stage) {
		service.Steps = append(service.Steps, Step{node, kind, stages})
		b.Graph.Add(node, edges...)
		edges = []graph.Edge{{To: node}}
	}
	if declared.Hooks.PreStart != nil && declared.Enabled {
		add(HookNode(name, services.PreStart), runner.HookNode, services.Prepared)
	}
	if b.spawnAwaited[name] || service.Needed < services.Ready {
		add(name, runner.ServiceNode, services.Spawned, services.Ready)
	} else {
		add(name, runner.ServiceNode, services.Ready) // each stage is a request, with the whole spec
	}
	if declared.Hooks.PostStart != nil {
		add(HookNode(name, services.PostStart), runner.HookNode, services.Complete)
	}
}

func (b *builder) buildBefore(restarted []string) {
	var entries []string
	for _, service := range restarted {
		entries = append(entries, b.Services[service].Entry())
	}
	// With `after` counted too, or the new edges could close a cycle.
	var dependents graph.Graph
	for _, name := range b.Graph.Names() {
		dependents.Add(name)
		for _, edge := range b.Graph.Edges(name) {
			dependents.Add(edge.To, graph.Edge{To: name})
		}
	}
	later := map[string]bool{}
	for _, name := range dependents.Reach(entries, nil) {
		later[name] = true
	}
	b.Builds = slices.DeleteFunc(slices.Clone(b.Graph.Names()), func(name string) bool { return b.Tasks[name] == nil || later[name] })
	for _, entry := range entries {
		for _, task := range b.Builds {
			b.Graph.Add(entry, graph.Edge{To: task, Kind: graph.After})
		}
	}
}

func (b *builder) task(name string) *Task {
	task := b.config.Tasks[b.targets[name].Name]
	if nodes := b.combinations[name]; nodes != nil || task.Elsewhere() != "" {
		return &Task{Target: b.targets[name], Elsewhere: task.Elsewhere(), Combinations: nodes, Rules: runner.Rules{Goal: b.named[name], Group: true}}
	}
	group := task.Command.IsZero()
	planned := &Task{Target: b.targets[name], Conditional: task.If.Given(), Confirm: task.Confirm, Builds: len(task.Outputs) > 0, Rules: runner.Rules{
		Unmasked: b.unmasked[name], Goal: b.named[name], Prepares: b.prepares[task.Name], Group: group, Interactive: task.Interactive,
		Once: task.Once, Cache: task.Cache, Each: task.Each != "", Retries: task.Retries,
		Sourced:  !group && (len(task.Sources) > 0 || task.Each != "" && len(task.Outputs) > 0),
		Locked:   !group && (len(task.Sources)+len(task.Outputs) > 0 || task.Once || b.prepares[task.Name]),
		PerStack: task.Once || b.needsService(task.Name),
	}}
	planned.PerStack = planned.PerStack || planned.Sourced && b.resolver.UsesDataDir(task.Name)
	return planned
}

// needsService goes by the config, so that a profile doesn't move a task's stamp.
func (b *builder) needsService(name string) bool {
	if len(b.config.Services) == 0 {
		return false
	}
	needs, known := b.onStack[name]
	if !known {
		needs = b.config.Services[name] != nil || slices.ContainsFunc(b.config.Graph.Edges(name), func(e graph.Edge) bool {
			return e.Kind.Needs() && b.needsService(e.To)
		})
		b.onStack[name] = needs
	}
	return needs
}
