package stack

import (
	"context"
	"slices"

	"devctl/internal/advice"
	"devctl/internal/config"
	"devctl/internal/plan/resolve"
)

// A Validation is what is wrong, and what is doubtful, in a config.
type Validation struct {
	Valid    bool            `json:"valid"`
	Errors   config.Problems `json:"errors"`
	Warnings config.Problems `json:"warnings"`
	Tasks    int             `json:"tasks"`
	Services int             `json:"services"`
}

// Validate checks the config and its dotenv files, and runs nothing. With
// portable, what won't run on Windows is an error too.
func (s *Stack) Validate(portable bool) (Validation, error) {
	v := Validation{Errors: config.Problems{}, Warnings: config.Problems{}}
	resolver, err := s.resolver()
	if err != nil && len(config.ProblemsIn(err)) == 0 {
		return v, err
	} else if err != nil {
		v.Errors = config.ProblemsIn(err)
		return v, nil
	}
	cfg := resolver.Config()
	resolver = withAnyPorts(resolver)
	_, err = resolver.Environment(context.Background(), resolve.Preview, resolve.Target{})
	v.Errors = append(v.Errors, config.ProblemsIn(err)...)
	for _, name := range slices.Concat(config.Keys(cfg.Tasks), config.Keys(cfg.Services)) {
		if cfg.Node(name).Enabled {
			v.Errors = append(v.Errors, config.ProblemsIn(resolver.Check(resolve.Target{Name: name}))...)
		}
	}
	for _, name := range config.Keys(cfg.Recipes) {
		_, err = resolver.Book(name)
		v.Errors = append(v.Errors, config.ProblemsIn(err)...)
	}
	if cfg.Proxy != nil {
		_, err = resolver.Proxy()
		v.Errors = append(v.Errors, config.ProblemsIn(err)...)
	}
	if portable {
		v.Errors = append(v.Errors, advice.Portability(cfg)...)
	}
	v.Warnings = append(v.Warnings, advice.LiteralPorts(cfg, resolver.Profile())...)
	v.Warnings = append(v.Warnings, advice.Dotenv(cfg, resolver.Profile(), s.caller)...)
	v.Errors, v.Warnings = v.Errors.Sorted(), v.Warnings.Sorted()
	v.Valid, v.Tasks, v.Services = len(v.Errors) == 0, len(cfg.Tasks), len(cfg.Services)
	return v, nil
}
