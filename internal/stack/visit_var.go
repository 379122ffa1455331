package stack

import (
	"context"
	"errors"
	"fmt"

	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/sys/redact"
)

// A varNode computes a var, before the nodes that use it. A preview does too.
type varNode struct {
	resolver *resolve.Resolver
	name     string
}

func (varNode) Traits() runner.Traits { return runner.Traits{Kind: runner.VarNode} }

func (n varNode) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	turn.Progress("")
	value, err := n.value(ctx)
	return runner.Result{State: runner.Done, Digest: runner.Digest(value)}, err
}

func (n varNode) Preview(ctx context.Context, _ runner.Turn) (runner.Result, error) {
	value, err := n.value(ctx)
	shown := fmt.Sprintf("is %.200q", redact.Value(n.name, value))
	return runner.Result{State: runner.Skipped, Detail: shown, Digest: runner.Digest(value)}, err
}

func (n varNode) value(ctx context.Context) (string, error) {
	value, err := n.resolver.Var(ctx, n.name)
	if failed, ok := errors.AsType[resolve.VarError](err); ok && failed.Name == n.name {
		err = errors.New(failed.Cause.Error()) // its status is no task's
	}
	return value, err
}
