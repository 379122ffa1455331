package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
)

// A gate is a node that may be skipped before it is looked at. That counts as met.
type gate struct {
	runner.Node
	// closed says why it is skipped, or gives "".
	closed func(ctx context.Context, turn runner.Turn) (string, error)
}

func (g gate) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	return g.pass(ctx, turn, g.Node.Visit)
}

func (g gate) Preview(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	return g.pass(ctx, turn, g.Node.Preview)
}

func (g gate) pass(ctx context.Context, turn runner.Turn, next func(context.Context, runner.Turn) (runner.Result, error)) (runner.Result, error) {
	reason, err := g.closed(ctx, turn)
	if reason != "" || err != nil {
		return runner.Result{State: runner.Skipped, Detail: reason, Digest: skippedDigest}, err
	}
	return next(ctx, turn)
}

const skippedDigest = "skipped"

// addGates makes nodes subject to platforms and conditions.
func (v *visitors) addGates() {
	p := v.walk.plan
	for name, target := range p.Conditions {
		target.Overrides = v.walk.taskOverrides
		v.nodes[name] = gate{emptyNode(runner.ConditionNode), v.condition(target)}
	}
	for name, task := range p.Tasks {
		_, hasNode := p.Conditions[name+"#if"]
		switch {
		case task.Elsewhere != "":
			v.nodes[name] = gate{emptyNode(runner.TaskNode), func(context.Context, runner.Turn) (string, error) { return "skipped, since " + task.Elsewhere, nil }}
		case hasNode:
			v.nodes[name] = gate{v.nodes[name], func(_ context.Context, turn runner.Turn) (string, error) {
				return turn.ResultOf(name + "#if").Detail, nil
			}}
		case task.Conditional:
			v.nodes[name] = gate{v.nodes[name], v.condition(v.walk.taskTarget(task))}
		}
	}
	for name := range p.Conditional {
		v.nodes[name] = gate{v.nodes[name], func(_ context.Context, turn runner.Turn) (string, error) {
			if v.wanted(turn, name, map[string]bool{}) {
				return "", nil
			}
			return "skipped, with the task that it is a step of", nil
		}}
	}
}

// wanted reports whether a goal leads to a node by steps whose conditions hold.
func (v *visitors) wanted(turn runner.Turn, node string, seen map[string]bool) bool {
	callers, conditional := v.walk.plan.Conditional[node]
	if !conditional || seen[node] {
		return !conditional
	}
	seen[node] = true
	return slices.ContainsFunc(callers, func(caller plan.Caller) bool {
		return (caller.Condition == "" || turn.ResultOf(caller.Condition).Digest != skippedDigest) && v.wanted(turn, caller.Node, seen)
	})
}

// condition returns the test of a task's `if`. A preview runs it too, unless
// something that would run first may change the answer.
func (v *visitors) condition(target resolve.Target) func(context.Context, runner.Turn) (string, error) {
	return func(ctx context.Context, turn runner.Turn) (string, error) {
		if v.walk.dry && turn.FollowsWork() {
			return "", nil
		}
		job, err := v.resolver.Condition(ctx, v.mode, target)
		if err != nil || job.Command.IsZero() {
			return "", err
		}
		_, err = runner.Capture(ctx, job, math.MaxInt32)
		if exit, _ := errors.AsType[runner.ExitError](err); exit == 1 {
			return "skipped, since its `if` is false", nil
		} else if err != nil {
			return "", fmt.Errorf("its `if`: %w", err)
		}
		return "", nil
	}
}

// An emptyNode has nothing to do.
type emptyNode runner.Kind

func (n emptyNode) Traits() runner.Traits { return runner.Traits{Kind: runner.Kind(n)} }

func (emptyNode) Visit(_ context.Context, turn runner.Turn) (runner.Result, error) {
	return passOn(turn, runner.Skipped), nil
}

func (n emptyNode) Preview(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	return n.Visit(ctx, turn)
}

// A varNode computes a var, before the nodes that use it. A preview does too.
type varNode struct {
	resolver *resolve.Resolver
	name     string
}

func (varNode) Traits() runner.Traits { return runner.Traits{Kind: runner.VarNode} }

func (n varNode) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	value, err := n.resolver.Var(ctx, n.name)
	if failed, ok := errors.AsType[resolve.VarError](err); ok && failed.Name == n.name {
		err = errors.New(failed.Cause.Error()) // its status is no task's
	}
	return runner.Result{State: runner.Skipped, Digest: runner.Digest(value)}, err
}

func (n varNode) Preview(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	return n.Visit(ctx, turn)
}

// confirm asks the questions of the plan's tasks, before anything starts.
func (w *walk) confirm(ctx context.Context, resolver *resolve.Resolver, blocked map[string]bool) error {
	if w.yes {
		return nil
	}
	asked := map[string]bool{}
	for _, name := range w.plan.Graph.Names() {
		task := w.plan.Tasks[name]
		if task == nil || task.Confirm == "" || blocked[name] {
			continue
		}
		question, err := resolver.Substitute(ctx, task.Target, task.Confirm)
		switch {
		case err != nil:
			return err
		case asked[question]:
		case w.console.Confirm == nil:
			return UsageError{UnconfirmedError{Task: task.Name, Question: question}}
		case !w.console.Confirm(ctx, question):
			return cmp.Or(context.Cause(ctx), error(UnconfirmedError{task.Name, question, true}))
		}
		asked[question] = true
	}
	return nil
}

// An UnconfirmedError says that a task's question got no yes.
type UnconfirmedError struct {
	Task, Question string
	Declined       bool // else nobody was there to ask
}

func (e UnconfirmedError) Error() string {
	if e.Declined {
		return e.Task + " was not confirmed, so nothing has run"
	}
	return fmt.Sprintf("%s asks %q, and there is no terminal to answer on; pass --yes", e.Task, e.Question)
}
