package stack

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"devctl/graph"
	"devctl/runner"
	"devctl/shell"
)

// cleanups are those that cover steps. A task runs its own after its command, so
// these are for the tasks whose steps began, but whose command never did.
type cleanups struct {
	tasks map[string]*runner.Task // by node

	mu    sync.Mutex
	begun []string
	done  map[string]bool
}

// An observedNode calls visited after each visit.
type observedNode struct {
	runner.Node
	visited func(runner.Result, error)
}

func (n observedNode) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	result, err := n.Node.Visit(ctx, turn)
	n.visited(result, err)
	return result, err
}

// trackCleanups must come before addGates, so that skipped steps need no cleanup.
func (v *visitors) trackCleanups() {
	c := &v.cleanups
	c.done = map[string]bool{}
	for name := range c.tasks {
		start := v.walk.plan.Tasks[name].Start
		v.nodes[start] = observedNode{v.nodes[start], func(runner.Result, error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.begun = append(c.begun, name)
		}}
		v.nodes[name] = observedNode{v.nodes[name], func(result runner.Result, err error) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.done[name] = err != nil || result.State != runner.Skipped
		}}
	}
}

// run runs those that are due once a walk is over, the last to begin first. It
// returns the walk's error, or else a cleanup's.
func (c *cleanups) run(ctx context.Context, observer runner.Observer, console Console, walked error) error {
	for _, name := range slices.Backward(c.begun) {
		if c.done[name] {
			continue
		}
		node, owner := name+"#cleanup", c.tasks[name]
		task := &runner.Task{Name: owner.Name, Executor: owner.Executor, Resolver: onlyCleanup{owner.Resolver}}
		var g graph.Graph
		g.Add(node)
		err := runner.Run(context.WithoutCancel(ctx), &g, map[string]runner.Node{node: task}, runner.Options{Observer: observer, Signals: console.Signals, Jobs: 1})
		if err != nil && walked != nil {
			console.warn(err.Error())
		}
		walked = cmp.Or(walked, err)
	}
	return walked
}

// onlyCleanup resolves a task to its cleanup, after a command that does nothing.
type onlyCleanup struct{ runner.Resolver }

func (o onlyCleanup) Script(ctx context.Context, file string) (*runner.Script, error) {
	script, err := o.Resolver.Script(ctx, file)
	if err == nil {
		script.Command, script.Sources, script.Outputs = shell.Command{Script: "true"}, nil, nil
	}
	return script, err
}
