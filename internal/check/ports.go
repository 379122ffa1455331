package check

import (
	"fmt"
	"strings"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/plan/resolve/literal"
)

// unmovablePorts lists, in reading order, the shifting ports that a command spells
// out with no host. Resolving leaves those as they are, since they may be anyone's,
// unless the host is a variable that turns out to name this machine.
func unmovablePorts(resolver *resolve.Resolver) config.Problems {
	cfg := resolver.Config()
	shifting := resolve.ShiftingPorts(cfg)
	shifts := func(number int) bool {
		port, declared := shifting[number]
		return declared && port.Service != config.ProxyName && resolver.InProfile(port.Service)
	}
	var problems config.Problems
	note := func(text config.Text, found []literal.Port) {
		for _, spelled := range found {
			if port := shifting[spelled.Number]; spelled.Kind == literal.Unknown {
				cause := fmt.Sprintf("%d is %s's port only in slot 0, and has no host by which to move it", spelled.Number, port.Service)
				problems = append(problems, text.Place.ProblemAt(spelled.Start, cause).WithFix("write "+portReference(cfg, text.Place.Scope, port)))
			}
		}
	}
	for _, command := range hostParts(cfg, nil, "").commands {
		note(command.Script, literal.InScript(command.Script.Raw, shifts))
		var argv []string
		for _, arg := range command.Argv {
			argv = append(argv, arg.Raw)
		}
		for i, found := range literal.InArgv(argv, shifts) {
			note(command.Argv[i], found)
		}
	}
	return problems.Sorted()
}

// portReference spells the reference to a service's port as scope would.
func portReference(cfg *config.Config, scope *config.Scope, port config.FixedPort) string {
	name, inside := strings.CutPrefix(port.Service, scope.Prefix)
	if !inside {
		name = ":" + name
	}
	if cfg.Services[port.Service].MainPort() == port.Name {
		return "${services." + name + ".port}"
	}
	return "${services." + name + ".ports." + port.Name + "}"
}
