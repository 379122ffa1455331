package resolve

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/prose"
)

// TokensName stands for the token server where ports are listed by service.
const TokensName = "(tokens)"

// Ports are port numbers by service, and then by name.
type Ports = map[string]map[string]int

// Inputs are all that resolving takes beside the config. Facts that cost a look
// are functions, asked only if a value needs them. Each must give the same
// answer every time, and be safe for concurrent use.
type Inputs struct {
	Stack   slots.Stack
	Profile string
	Caller  env.List // from Inherit

	// Claim gives the stack's slot and ports. Nil: those that it holds or would get.
	Claim func() (slots.Claim, error)
	// Name gives the stack's name in hosts. Nil: the one that it has or would get.
	Name func() (slots.Name, error)
	// Gateway gives the gateway's port, or 0. Nil: the one that is on record.
	Gateway func() int
	// Running gives the ports of the services that run, and will stay as they are.
	// A task is given those, since they work now. A launch is given the Claim's,
	// which its fingerprint vouches for. Nil: none.
	Running func() (Ports, error)
	// Present reports whether a service is in the plan, running or waiting. Nil: all are.
	Present func(service string) bool
	// Engine gives the kind of engine that a container.engine leads to, or "". Nil: unknown.
	Engine func(ctx context.Context, asked string) string
	// Var gives the value of a var that has a command. Nil: it is run here, once.
	Var VarFunc
	// Overrides are the -e of a run, which its vars and params see.
	Overrides map[string]string
	// Cwd is the folder in which devctl was called.
	Cwd string
	// Fetch gives a recipe's outputs. Nil: they are fetched in this process.
	Fetch func(ctx context.Context, book recipes.Book, name string) (map[string]string, error)
}

// WithClaim returns the inputs with a claim that is known.
func (in Inputs) WithClaim(claim slots.Claim) Inputs {
	in.Claim = func() (slots.Claim, error) { return claim, nil }
	return in
}

// WithAnyPorts returns the inputs with made-up ports and vars, for checks that
// don't depend on their values.
func (in Inputs) WithAnyPorts(cfg *config.Config) Inputs {
	claim := slots.Claim{Ports: Ports{}}
	for name, service := range cfg.Services {
		claim.Ports[name] = map[string]int{}
		for port, declared := range service.Ports {
			claim.Ports[name][port] = max(int(declared.Number), 1)
		}
	}
	in.Running, in.Var = nil, leaveVars
	return in.WithClaim(claim)
}

// CheckProfile returns an error unless the config has the profile, or that is "".
func CheckProfile(cfg *config.Config, profile string) error {
	if profile != "" && cfg.Profiles[profile] == nil {
		return fmt.Errorf("no profile is named %q%s", profile, prose.Hint(profile, maps.Keys(cfg.Profiles)))
	}
	return nil
}

// Project is the name that stacks of one project share.
func (r *Resolver) Project() string {
	if r.config.Name != "" {
		return r.config.Name
	}
	return slots.Inspect(r.in.Stack.Root).Name
}

// Want lists the config's ports, asking for the auto ones of services.
func (r *Resolver) Want(services []string) slots.Want {
	want := slots.Want{Project: r.Project(), Linked: slots.Inspect(r.in.Stack.Root).Linked, Services: services}
	for _, port := range r.config.FixedPorts() {
		want.Ports = append(want.Ports, slots.Port{Service: port.Service, Name: port.Name, Number: int(port.Number), Shift: port.Shift, UDP: port.IsUDP()})
	}
	for _, name := range config.Keys(r.config.Services) {
		declared := r.config.Services[name].Ports
		for _, port := range config.Keys(declared) {
			if declared[port].Number == config.Auto {
				want.Ports = append(want.Ports, slots.Port{Service: name, Name: port, Shift: true, UDP: declared[port].IsUDP()})
			}
		}
	}
	if len(r.config.Recipes) > 0 {
		want.Ports = append(want.Ports, slots.Port{Service: TokensName, Name: "http", Shift: true})
		want.Services = slices.Concat(services, []string{TokensName})
	}
	return want
}

// ports gives a service's ports on the host.
func (e *evaluation) ports(service *config.Service) (map[string]int, error) {
	claim, err := e.Claim()
	claimed := claim.Ports[service.Name]
	if err != nil || e.launch || e.in.Running == nil {
		return claimed, err
	}
	all, err := e.in.Running()
	running := all[service.Name]
	if len(running) == 0 {
		return claimed, err
	}
	ports := map[string]int{}
	maps.Copy(ports, claimed)
	maps.Copy(ports, running)
	was, now := MainPort(running), service.MainPort()
	if renamed := was != "" && now != "" && service.Ports[was] == nil && running[now] == 0; renamed {
		ports[now] = running[was]
	}
	return ports, err
}

// MainPort is config.Service's MainPort for the ports of a launch.
func MainPort(ports map[string]int) string {
	if ports["http"] != 0 {
		return "http"
	}
	if len(ports) == 1 {
		return config.Keys(ports)[0]
	}
	return ""
}
