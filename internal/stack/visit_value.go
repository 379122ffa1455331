package stack

import (
	"context"
	"errors"
	"fmt"

	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/runner"
)

// A valueNode fetches a recipe, before the nodes that refer to it.
type valueNode struct {
	resolver *resolve.Resolver
	name     string
}

func (valueNode) Traits() runner.Traits { return runner.Traits{Kind: runner.RecipeNode} }

func (n valueNode) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	turn.Progress("")
	_, err := n.resolver.Outputs(ctx, n.name)
	if failed, ok := errors.AsType[recipes.Error](err); ok && failed.Recipe == n.name {
		err = failed.Cause // the report names the recipe already
	}
	if err != nil {
		return runner.Result{}, runner.Contained{Err: err}
	}
	return passOn(turn, runner.Done), nil
}

func (valueNode) Preview(_ context.Context, turn runner.Turn) (runner.Result, error) {
	return passOn(turn, runner.WouldRun), nil
}

// passOn makes a result that changes with those of the node's dependencies.
func passOn(turn runner.Turn, state runner.State) runner.Result {
	digests, pending := turn.Dependencies()
	return runner.Result{State: state, Digest: runner.Digest(fmt.Sprint(digests)), Pending: pending}
}
