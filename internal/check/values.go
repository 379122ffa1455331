package check

import (
	"fmt"
	"strings"

	"devctl/internal/config"
)

// substitutions lists the variables that seem to want a command's output, and get its text.
func substitutions(cfg *config.Config) (problems config.Problems) {
	envs := hostParts(cfg, cfg.Profiles, "").envs
	for _, service := range cfg.Services {
		if service.Container != nil {
			envs = append(envs, service.Env)
		}
	}
	for _, env := range envs {
		for name, template := range env {
			if offset := strings.Index(strings.ReplaceAll(template.Raw, "$$", "  "), "$("); offset >= 0 {
				problems = append(problems, template.Place.ProblemAt(offset, name+" gets the text $(...), since no command runs in env").
					WithFix(`put NAME = { command = "..." } in [vars] and use ${vars.NAME}, or write $$( to mean the text`))
			}
		}
	}
	return problems
}

// commandless lists the services that have a command for other systems, but not for this one.
func commandless(cfg *config.Config, system string) (problems config.Problems) {
	for name, service := range cfg.Services {
		if service.Enabled && service.Container == nil && service.Command.Lacks(system) {
			problems = append(problems, service.Command.Place.Problem(fmt.Sprintf("%s has no command for %s, so it can't start there", name, system)).WithFix("add one, or a default"))
		}
	}
	return problems
}
