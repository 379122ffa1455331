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
	// Referred gives, by task node, services to bring in and wait for, though it doesn't depend on them.
	Referred map[string][]string
	// NoDependencies leaves out what the goals and their steps depend on.
	NoDependencies bool
	// Without gives, by the node of a group, the members to leave out of it.
	Without map[string]map[string]bool
	// Unchecked takes any value for a param, or none, and a goal for any system.
	Unchecked bool
	// HasArgs says that the run has arguments, which may stand for a delegate's params.
	HasArgs bool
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
	// Marks are nodes that do nothing: each stands for a point among a task's steps.
	Marks []string
	// Conditional holds the nodes that are needed only if some of those hold.
	Conditional map[string][]Caller
	Writers     []Writer // dependencies first
	// Builds lists the tasks that the request's BuildFirst wait for.
	Builds []string

	serviceNames   []string
	servicesBehind map[string][]string // by node
}

// A Task is a task with one set of params.
type Task struct {
	resolve.Target
	runner.Rules
	// Elsewhere, if set, says which other systems it is for. It is skipped.
	Elsewhere string
	// Conditional is set if it has an `if`.
	Conditional bool
	// HasSteps is set if it has any.
	HasSteps bool
	// Start is the node that its steps follow, if it has an `if` or a cleanup for them.
	Start string
	// CleansSteps is set if its cleanup is due once Start has been passed.
	CleansSteps bool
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
	names        nodeNames
	uses         map[string]*uses        // by declared name
	variants     map[string][]string     // a task's nodes, one for each set of params
	combinations map[string][]string     // by the node that stands for them
	given        map[string][]graph.Edge // the edges of nodes that are part of a task
	sequences    []*sequence
	followed     map[[2]string]bool // from a node to one that it follows
	prepares     map[string]bool    // tasks that some service depends on
	onStack      map[string]bool    // tasks that depend on a service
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
		ctx: ctx, request: request, resolver: resolver, config: cfg, targets: map[string]resolve.Target{}, named: map[string]bool{},
		names: newNodeNames(), uses: map[string]*uses{}, followed: map[[2]string]bool{},
		variants: map[string][]string{}, combinations: map[string][]string{}, given: map[string][]graph.Edge{},
		prepares: map[string]bool{}, onStack: map[string]bool{}, needed: map[string]services.Stage{}, spawnAwaited: map[string]bool{},
	}
	groups := b.declareGoals()
	for _, name := range cfg.Graph.Reach(config.Keys(cfg.Services), nil) {
		b.prepares[name] = true
	}
	b.expand(graph.Closure(slices.Concat(b.Goals, b.declareReferred()), b.edges))
	if b.err != nil {
		return nil, b.err
	}
	// The config has none, but a shared variable adds edges to its recipe.
	if len(cfg.Recipes) > 0 {
		if cycles := b.Graph.Cycles(); len(cycles) > 0 {
			return nil, config.Problem{File: config.FileName, Cause: "dependency cycle: " + strings.Join(cycles[0], " -> "), Fix: "move the reference to the recipe out of the shared env"}
		}
	}
	b.indexServices() // what follows only orders the nodes
	b.postponeVars()
	var shared []constraint
	if len(b.sequences) > 0 {
		shared = b.orderSteps()
		b.findConditional()
		if cycles := b.Graph.Cycles(); len(cycles) > 0 {
			return nil, b.contradiction(cycles[0])
		}
	}
	b.followReferred()
	if len(groups) > 1 {
		b.Graph.Sequence(groups)
	}
	b.followWherePossible(shared)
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
			name := b.declare(resolve.Target{Name: goal.Name, Params: goal.Params})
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
