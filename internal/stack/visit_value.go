package stack

import (
	"context"
	"errors"
	"fmt"
	"strings"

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
	if _, err := n.resolver.Outputs(ctx, n.name); err != nil {
		// The report names the recipe already.
		cause := strings.TrimLeft(strings.TrimPrefix(err.Error(), "recipe "+n.name), ": ")
		return runner.Result{}, runner.Contained{Err: errors.New(cause)}
	}
	return passOn(turn, runner.Done, ""), nil
}

func (valueNode) Preview(_ context.Context, turn runner.Turn) (runner.Result, error) {
	return passOn(turn, runner.WouldRun, ""), nil
}

// passOn makes a result that changes with the node's identity, and with the
// results of its dependencies.
func passOn(turn runner.Turn, state runner.State, identity string) runner.Result {
	digests, pending := turn.Dependencies()
	return runner.Result{State: state, Digest: runner.Digest(fmt.Sprint(digests, identity)), Pending: pending}
}
