// Package check finds what is wrong before anything runs: Validate looks at a
// config, and Doctor at the machine and the stack as well. Neither claims
// anything, nor runs a task or service.
package check

import (
	"context"
	"runtime"
	"slices"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/stack"
)

// A Validation is what is wrong, and what is doubtful, in a config.
type Validation struct {
	Valid    bool            `json:"valid"`
	Errors   config.Problems `json:"errors"`
	Warnings config.Problems `json:"warnings"`
	Tasks    int             `json:"tasks"`
	Services int             `json:"services"`
}

// Validate checks a stack's config and dotenv files. With portable, what won't
// run on Windows is an error too.
func Validate(ctx context.Context, s *stack.Stack, portable bool) (Validation, error) {
	resolver, err := s.Resolver()
	if problems := config.ProblemsIn(err); len(problems) > 0 {
		return Validation{Errors: problems, Warnings: config.Problems{}}, nil
	} else if err != nil {
		return Validation{}, err
	}
	return validate(ctx, resolver, portable), nil
}

func validate(ctx context.Context, resolver *resolve.Resolver, portable bool) Validation {
	cfg := resolver.Config()
	anyPorts := withAnyPorts(resolver)
	problems := append(unresolved(ctx, anyPorts), slices.Concat(refusedParams(cfg), contradictions(ctx, anyPorts))...)
	if portable {
		problems = append(problems, portability(cfg)...)
	}
	warnings := append(config.Problems{}, unmovablePorts(resolver)...)
	warnings = append(warnings, dotenvWarnings(cfg, resolver.Profile(), resolver.Inputs().Caller)...)
	warnings = append(warnings, slices.Concat(substitutions(cfg), commandless(cfg, runtime.GOOS), cfg.Notes)...)
	tasks := slices.DeleteFunc(config.Keys(cfg.Tasks), func(name string) bool { return cfg.Tasks[name].Owner != nil })
	return Validation{
		Valid: len(problems) == 0, Errors: problems.Sorted(), Warnings: warnings.Sorted(),
		Tasks: len(tasks), Services: len(cfg.Services),
	}
}

// unresolved lists the mistakes that show only when a config is resolved.
func unresolved(ctx context.Context, resolver *resolve.Resolver) config.Problems {
	cfg, problems := resolver.Config(), config.Problems{}
	note := func(err error) { problems = append(problems, config.ProblemsIn(err)...) }

	_, err := resolver.Environment(ctx, resolve.Preview, resolve.Target{})
	note(err)
	for _, name := range slices.Concat(config.Keys(cfg.Tasks), config.Keys(cfg.Services)) {
		if runsHere(cfg, name) {
			note(resolver.Check(resolve.Target{Name: name}))
		}
	}
	for _, name := range config.Keys(cfg.Recipes) {
		_, err = resolver.Book(name)
		note(err)
	}
	_, err = resolver.Proxy()
	note(err)
	return problems
}

// runsHere reports whether a task or service is enabled, and for this system.
func runsHere(cfg *config.Config, name string) bool {
	task := cfg.Tasks[name]
	return cfg.Node(name).Enabled && (task == nil || task.RunsOn(runtime.GOOS))
}

// withAnyPorts returns a resolver with made-up ports and vars, which reads no registry.
func withAnyPorts(resolver *resolve.Resolver) *resolve.Resolver {
	return resolve.New(resolver.Config(), resolver.Inputs().WithAnyPorts(resolver.Config()))
}
