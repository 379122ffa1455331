package check

import (
	"devctl/internal/config"
	"devctl/shell/portable"
)

// portability lists, in reading order, what in the config won't run on Windows.
func portability(cfg *config.Config) config.Problems {
	problems := commandless(cfg, "windows")
	value := func(at config.Place, variable, text string) {
		for _, finding := range portable.EnvValue(variable, text) {
			problems = append(problems, at.Problem(finding.Message))
		}
	}
	host := hostParts(cfg, cfg.Profiles, "windows")
	for _, command := range host.commands {
		problems = append(problems, unportable(command)...)
	}
	for _, env := range host.envs {
		for name, template := range env {
			value(template.Place, name, template.Raw)
		}
	}
	for _, node := range host.nodes {
		value(node.Place.Key("dir"), "", node.Dir)
	}
	return problems.Sorted()
}

func unportable(command config.Command) (problems config.Problems) {
	if script := command.Script; script.Raw != "" {
		for _, finding := range portable.Script(script.Raw) {
			problems = append(problems, script.Place.ProblemAt(finding.Offset, finding.Message))
		}
		return problems
	}
	argv := make([]string, len(command.Argv))
	for i, arg := range command.Argv {
		argv[i] = arg.Raw
	}
	for _, finding := range portable.Argv(argv) {
		problems = append(problems, command.Argv[finding.Offset].Place.Problem(finding.Message))
	}
	return problems
}
