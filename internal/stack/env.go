package stack

import (
	"context"
	"slices"
	"sync"

	"devctl/internal/plan/resolve"
	"devctl/slots"
)

// An Environment is what a task or service would be given.
type Environment struct {
	Variables []resolve.Variable
	// CommandMoves are the ports that are moved in its commands.
	CommandMoves []resolve.Move
	// Provisional is true if it has ports that no `up` has claimed yet.
	Provisional bool
}

// Env resolves the variables of a node with its params, or with no words, those
// of the checkout. Unless told to fetch, it asks no recipe and no plugin.
func (s *Stack) Env(ctx context.Context, words []string, overrides map[string]string, fetch bool) (Environment, error) {
	resolver, groups, err := s.readGoals(words)
	if err == nil {
		err = s.CheckProfile(resolver.Config())
	}
	if err != nil {
		return Environment{}, err
	}
	target := resolve.Target{Overrides: overrides}
	if goals := slices.Concat(groups...); len(goals) > 1 {
		return Environment{}, Usagef("name one task or service")
	} else if len(goals) == 1 {
		target.Name, target.Params = goals[0].Name, goals[0].Params
	}
	resolver = resolver.WithOverrides(overrides)
	if target, err = single(ctx, resolver, target); err != nil {
		return Environment{}, err
	}
	cfg, inputs := resolver.Config(), resolver.Inputs()
	if cfg.Services[target.Name] == nil {
		needed := cfg.Graph.Reach([]string{target.Name}, nil) // which a run would restart first
		inputs.Running = sync.OnceValues(func() (resolve.Ports, error) {
			view, err := s.client().View(ctx)
			return runningPorts(view, func(service string) bool { return slices.Contains(needed, service) }), err
		})
	}
	var shown Environment
	inputs.Claim = func() (slots.Claim, error) {
		claim, err := resolver.Claim()
		shown.Provisional = claim.Provisional
		return claim, err
	}
	mode := resolve.Preview
	if fetch {
		mode = resolve.Actual
	}
	current := resolve.New(cfg, inputs)
	env, err := current.Environment(ctx, mode, target)
	shown.Variables = env.Variables
	if err == nil {
		shown.CommandMoves, err = current.CommandMoves(target)
	}
	return shown, err
}
