package stack

import (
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
		if g.Traits().Kind == runner.ConditionNode {
			reason = "" // its task says so
		}
		return runner.Result{State: runner.Skipped, Detail: reason, Digest: skippedDigest}, err
	}
	return next(ctx, turn)
}

const (
	skippedDigest  = "skipped"
	falseCondition = "skipped, since its `if` is false"
)

// addGates makes nodes subject to platforms and conditions.
func (v *visitors) addGates() {
	p := v.walk.plan
	for name, target := range p.Conditions {
		target.Overrides = v.walk.taskOverrides
		v.nodes[name] = gate{v.nodes[name], v.condition(target)}
	}
	for name, task := range p.Tasks {
		_, hasNode := p.Conditions[task.Start]
		switch {
		case task.Elsewhere != "":
			v.nodes[name] = gate{emptyNode(runner.TaskNode), func(context.Context, runner.Turn) (string, error) { return "skipped, since " + task.Elsewhere, nil }}
		case hasNode:
			v.nodes[name] = gate{v.nodes[name], func(_ context.Context, turn runner.Turn) (string, error) {
				if turn.ResultOf(task.Start).Digest == skippedDigest {
					return falseCondition, nil
				}
				return "", nil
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
		_, err = v.capture(ctx, job, math.MaxInt32)
		if exit, _ := errors.AsType[runner.ExitError](err); exit == 1 {
			return falseCondition, nil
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
