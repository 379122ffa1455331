package check

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"devctl/internal/config"
)

// literalPorts lists, in reading order, each localhost:PORT that spells out a
// port that moves with the slot, and so reaches another instance's service.
// It looks at the given profile ("" for none), and quotes no dotenv value.
func literalPorts(cfg *config.Config, profile string) config.Problems {
	f := finder{cfg: cfg, shifting: map[string]config.FixedPort{}}
	for _, port := range cfg.FixedPorts() {
		if port.Shift {
			f.shifting[strconv.Itoa(int(port.Number))] = port
		}
	}
	if len(f.shifting) == 0 {
		return nil
	}
	f.address = regexp.MustCompile(`(?i)(\blocalhost|\b127\.0\.0\.1|\b0\.0\.0\.0|\[::1\]):(\d+)\b`)
	active := map[string]*config.Profile{}
	if cfg.Profiles[profile] != nil {
		active[profile] = cfg.Profiles[profile]
	}
	host := hostParts(cfg, active)
	for _, command := range host.commands {
		for _, text := range command.Texts() {
			f.text(text, "")
		}
	}
	for _, env := range host.envs {
		f.templates(env)
	}
	f.requests()
	for _, scope := range cfg.Scopes {
		f.dotenv(scope, scope.DotenvFiles(profile), nil)
	}
	for _, node := range host.nodes {
		f.dotenv(node.Place.Scope, node.Place.Scope.AbsAll(node.EnvFiles), node.Env)
	}
	return f.problems.Sorted()
}

type finder struct {
	cfg      *config.Config
	shifting map[string]config.FixedPort // by number
	address  *regexp.Regexp
	problems config.Problems
}

// A literal is a loopback address with a shifting port, somewhere in a string.
type literal struct {
	offset     int
	text, host string
	port       config.FixedPort
}

func (f *finder) literals(text string) []literal {
	var found []literal
	for _, at := range f.address.FindAllStringSubmatchIndex(text, -1) {
		if port, ok := f.shifting[text[at[4]:at[5]]]; ok {
			found = append(found, literal{at[0], text[at[0]:at[1]], text[at[2]:at[3]], port})
		}
	}
	return found
}

// text reports the literals in a string, but for the ports of the service exempt.
func (f *finder) text(text config.Text, exempt string) {
	for _, l := range f.literals(text.Raw) {
		if l.port.Service == exempt {
			continue
		}
		instead := "write " + l.host + ":" + f.reference(text.Place.Scope, l.port)
		if l.port.Service == config.ProxyName {
			instead = "use ${services.NAME.url} for the service behind it"
		}
		f.problems = append(f.problems, text.Place.ProblemAt(l.offset, fmt.Sprintf("%s is %s only in slot 0, so from any other it reaches another stack", l.text, owner(l.port))).WithFix(fmt.Sprintf("%s", instead)))
	}
}

func (f *finder) templates(table config.Env) {
	for _, template := range table {
		f.text(template.Text, "")
	}
}

// requests looks at the addresses that devctl itself connects to.
func (f *finder) requests() {
	for name, service := range f.cfg.Services {
		// A health target on the service's own port is shifted with it.
		f.text(service.Health.HTTP, name)
		f.text(service.Health.TCP, name)
	}
	for _, recipe := range f.cfg.Recipes {
		f.text(recipe.URL.Text, "")
	}
	if f.cfg.Proxy != nil {
		for _, route := range f.cfg.Proxy.Routes {
			f.text(route.URL.Text, "")
		}
	}
}

// dotenv reports the values in files that nothing overrides. A file that can't
// be read is passed over: that is an error wherever it is used.
func (f *finder) dotenv(scope *config.Scope, paths []string, own config.Env) {
	winners := map[string]config.Problems{}
	for _, path := range paths {
		file, _ := f.cfg.Dotenv(path)
		for name, value := range file.Own() {
			winners[name] = nil
			if own[name] != nil || scope.Env[name] != nil || f.cfg.Top.Env[name] != nil {
				continue
			}
			for _, l := range f.literals(value) {
				instead := f.reference(scope, l.port) + " for the port"
				if l.port.Service == config.ProxyName {
					instead = "the ${services.NAME.url} of the service behind it"
				}
				winners[name] = append(winners[name], file.Problem(name, fmt.Sprintf("%s has a port that is %s's only in slot 0, so from any other it reaches another stack; set %[1]s under env in %[3]s, with %[4]s", name, owner(l.port), config.FileName, instead)))
			}
		}
	}
	for _, problems := range winners {
		f.problems = append(f.problems, problems...)
	}
}

func owner(port config.FixedPort) string {
	if port.Service == config.ProxyName {
		return "the proxy"
	}
	return port.Service
}

// reference spells the reference to a service's port as scope would.
func (f *finder) reference(scope *config.Scope, port config.FixedPort) string {
	name, inside := strings.CutPrefix(port.Service, scope.Prefix)
	if !inside {
		name = ":" + name
	}
	if service := f.cfg.Services[port.Service]; service != nil && service.MainPort() == port.Name {
		return "${services." + name + ".port}"
	}
	return "${services." + name + ".ports." + port.Name + "}"
}
