package stack

import (
	"context"
	"maps"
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

// A secretPool gathers the secrets of a walk's nodes, since a task may print those of
// another: it can ask a service, or read a file. It is safe for concurrent use.
type secretPool struct {
	mu       sync.Mutex
	pending  []func() []string
	values   map[string]bool
	redactor *redact.Redactor // nil if values has grown since it was made
}

// addLater adds what secrets gives, once any task has printed something.
func (p *secretPool) addLater(secrets func() []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pending = append(p.pending, secrets)
}

func (p *secretPool) add(values []string) {
	if len(values) > 0 {
		p.addLater(func() []string { return values })
	}
}

func (p *secretPool) current() *redact.Redactor {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, secrets := range p.pending {
		for _, value := range secrets() {
			if !p.values[value] {
				p.values[value], p.redactor = true, nil
			}
		}
	}
	p.pending = nil
	if p.redactor == nil {
		p.redactor = redact.NewRedactor(slices.Collect(maps.Keys(p.values))...)
	}
	return p.redactor
}

// newSecretPool begins with the secrets among the walk's arguments, and those of its services,
// of any with dotenv files of its own, and of those that its tasks use from outside the plan.
func (w *walk) newSecretPool(resolver *resolve.Resolver) *secretPool {
	p := &secretPool{values: map[string]bool{}}
	for name, service := range w.config.Services {
		if w.plan.Services[name] != nil || len(service.EnvFiles) > 0 {
			p.addLater(func() []string { return secretVariables(context.Background(), resolver.WithoutVars(), name) })
		}
	}
	for _, args := range w.args {
		p.add(redact.SecretsInArguments(args))
	}
	if len(w.referred) > 0 || w.noDependencies && len(w.config.Services) > 0 {
		p.addLater(func() (values []string) {
			view, _ := w.found() // a stack that can't be seen has none to give
			for _, service := range view.Services {
				values = append(values, service.Secrets...)
			}
			return values
		})
	}
	return p
}

// masking is a task's runner.Resolver that also masks the secrets of a pool, and adds the task's own.
type masking struct {
	runner.Resolver
	pool *secretPool
}

func (m masking) Script(ctx context.Context, file string) (*runner.Script, error) {
	script, err := m.Resolver.Script(ctx, file)
	if err == nil {
		m.pool.add(script.Secrets)
		own := script.Redact
		script.Redact = func(text string) string { return m.pool.current().Redact(own(text)) }
	}
	return script, err
}
