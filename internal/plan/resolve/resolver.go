// Package resolve fills a config in for one stack and one caller: ports,
// references, and the environment's layers. It is the only place where a slot's
// ports meet the config, so every command sees the same ones.
package resolve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/slots"
	"devctl/sys/prose"
)

// TokensName stands for the token server where ports are listed by service.
const TokensName = "(tokens)"

// A Resolver resolves one config for one stack. Set its fields before the first
// call that needs them; it is then safe for concurrent use.
type Resolver struct {
	Config  *config.Config
	Stack   slots.Stack
	Profile string
	Caller  []string // from Inherit

	// Claim gives the stack's slot and ports. It is called only when a port is
	// needed, and must give the same answer each time.
	Claim func() (slots.Claim, error)
	// Present reports whether a service is in the plan or running.
	Present func(service string) bool
	// Engine, which may be nil, gives the kind of engine that a container.engine leads to, or "".
	Engine func(ctx context.Context, asked string) string
	// Fetch gives a recipe's outputs.
	Fetch func(ctx context.Context, book recipes.Book, name string) (map[string]string, error)

	slot      func() (int, bool)
	parsed    memo[dotenvUse, map[string]string]
	plain     memo[plainKey, *Environment]
	fetched   memo[string, map[string]string]
	variables memo[[2]string, map[string]string] // by plugin and node
}

// New returns a resolver for a stack as it stands: with the ports that it holds
// or would get, and with every service taken to be present.
func New(cfg *config.Config, stack slots.Stack, profile string, caller []string) (*Resolver, error) {
	if profile != "" && cfg.Profiles[profile] == nil {
		return nil, fmt.Errorf("no profile is named %q%s", profile, prose.Hint(profile, maps.Keys(cfg.Profiles)))
	}
	r := &Resolver{Config: cfg, Stack: stack, Profile: profile, Caller: caller, Present: func(string) bool { return true }}
	r.Claim = sync.OnceValues(func() (slots.Claim, error) { return stack.Peek(r.Want(config.Keys(cfg.Services))) })
	r.slot = sync.OnceValues(func() (int, bool) {
		claim, held := stack.Held()
		return claim.Slot, held
	})
	r.Fetch = recipes.NewBroker().Fetch
	return r, nil
}

// Hold makes the resolver use a claim that has just been made.
func (r *Resolver) Hold(claim slots.Claim) {
	r.Claim = func() (slots.Claim, error) { return claim, nil }
	r.slot = func() (int, bool) { return claim.Slot, true }
	r.plain = memo[plainKey, *Environment]{}
}

// Suppose makes the resolver use made-up ports until undo, for checks that don't
// depend on their numbers.
func (r *Resolver) Suppose() (undo func()) {
	claim := slots.Claim{Ports: map[string]map[string]int{}}
	for name, service := range r.Config.Services {
		claim.Ports[name] = map[string]int{}
		for port, declared := range service.Ports {
			claim.Ports[name][port] = max(int(declared.Number), 1)
		}
	}
	actual := r.Claim
	r.Claim = func() (slots.Claim, error) { return claim, nil }
	return func() { r.Claim, r.plain = actual, memo[plainKey, *Environment]{} }
}

// Project is the name that stacks of one project share.
func (r *Resolver) Project() string {
	if r.Config.Name != "" {
		return r.Config.Name
	}
	return slots.Inspect(r.Stack.Root).Name
}

// Want lists the config's ports, asking for the auto ones of services.
func (r *Resolver) Want(services []string) slots.Want {
	want := slots.Want{Project: r.Project(), Linked: slots.Inspect(r.Stack.Root).Linked, Services: services}
	for _, port := range r.Config.FixedPorts() {
		want.Ports = append(want.Ports, slots.Port{Service: port.Service, Name: port.Name, Number: int(port.Number), Shift: port.Shift})
	}
	for _, name := range config.Keys(r.Config.Services) {
		declared := r.Config.Services[name].Ports
		for _, port := range config.Keys(declared) {
			if declared[port].Number == config.Auto {
				want.Ports = append(want.Ports, slots.Port{Service: name, Name: port, Shift: true})
			}
		}
	}
	if len(r.Config.Recipes) > 0 {
		want.Ports = append(want.Ports, slots.Port{Service: TokensName, Name: "http", Shift: true})
		want.Services = slices.Concat(services, []string{TokensName})
	}
	return want
}

func (r *Resolver) profile() *config.Profile {
	if profile := r.Config.Profiles[r.Profile]; profile != nil {
		return profile
	}
	return &config.Profile{}
}

// InProfile reports whether a service is a member of the profile. With no
// profile, all are.
func (r *Resolver) InProfile(service string) bool {
	members := r.profile().Services
	return members == nil || slices.Contains(members, service) && r.Config.Services[service].Enabled
}

// A Mode says how far resolving may go.
type Mode uint8

const (
	// Actual fetches recipes and asks plugins.
	Actual Mode = iota
	// Preview does neither, and so runs nothing.
	Preview
	// symbolic also leaves the caller's variables and the ports unexpanded, so
	// that the result is the same from any terminal and for any plan.
	symbolic
)

// A Target is what an environment is for.
type Target struct {
	Name      string            // a task or service; "" for the checkout itself
	Params    map[string]string // a task's, over its defaults
	File      string            // a task's, with `each`
	Overrides map[string]string // -e
}

// memo remembers a function's results. Concurrent first calls share one.
type memo[K comparable, V any] struct{ results sync.Map }

func (m *memo[K, V]) get(key K, compute func() (V, error)) (V, error) {
	result, ok := m.results.Load(key)
	if !ok {
		result, _ = m.results.LoadOrStore(key, sync.OnceValues(compute))
	}
	return result.(func() (V, error))()
}
