package stack

import (
	"context"
	"slices"
	"sync"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/sys/redact"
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
			values = append(values, secretVariables(ctx, resolver, name)...)
		}
	}
	slices.Sort(values)
	return slices.Compact(values), err
}

func secretVariables(ctx context.Context, resolver *resolve.Resolver, node string) (values []string) {
	env, _ := resolver.Environment(ctx, resolve.Preview, resolve.Target{Name: node})
	for _, variable := range env.Variables {
		if variable.Secret() {
			values = append(values, variable.Value)
		}
	}
	return values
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

// masking is a task's runner.Resolver that also masks the secrets which are not in its
// environment, and which it may print all the same: those of its arguments and its services.
type masking struct {
	runner.Resolver
	others func() *redact.Redactor
}

func (v *visitors) masking(node string, resolver runner.Resolver) runner.Resolver {
	w := v.walk
	if len(w.args[node])+len(w.plan.Services) == 0 {
		return resolver
	}
	return masking{resolver, sync.OnceValue(func() *redact.Redactor {
		values := redact.SecretsInArguments(w.args[node])
		for _, service := range w.plan.ServicesBehind(node) {
			visitor := v.services[service]
			values = append(values, visitor.declaredSecrets()...)
			values = append(values, *visitor.fetchedSecrets.Load()...)
		}
		return redact.NewRedactor(values...)
	})}
}

func (m masking) Script(ctx context.Context, file string) (*runner.Script, error) {
	script, err := m.Resolver.Script(ctx, file)
	if err == nil {
		own := script.Redact
		script.Redact = func(text string) string { return m.others().Redact(own(text)) }
	}
	return script, err
}
