package stack

import (
	"context"
	"slices"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

// Hidden lists the values that a dashboard keeps off the screen: the Secrets, and
// every secret-looking variable that a task or service would be given today, from
// the config or the caller too. It asks no recipe, plugin or var, and passes over
// what can't be resolved.
func (s *Stack) Hidden(ctx context.Context) ([]string, error) {
	values, err := s.Secrets(ctx)
	if resolver, broken := s.Resolver(); broken == nil {
		resolver = resolver.WithoutVars()
		for _, name := range slices.Concat(config.Keys(resolver.Config().Services), config.Keys(resolver.Config().Tasks)) {
			env, _ := resolver.Environment(ctx, resolve.Preview, resolve.Target{Name: name})
			for _, variable := range env.Variables {
				if variable.Secret() {
					values = append(values, variable.Value)
				}
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values), err
}

// Secrets lists the values that a face must mask in what services and tasks have
// printed: those that the supervisor knows of, and those of the dotenv files,
// which logs may hold long after a service has stopped.
func (s *Stack) Secrets(ctx context.Context) ([]string, error) {
	view, err := s.client().View(ctx)
	values := view.Secrets
	for _, service := range view.Services {
		values = append(values, service.Secrets...)
	}
	if resolver, broken := s.Resolver(); broken == nil {
		values = append(values, resolver.DotenvSecrets()...)
	}
	return values, err
}
