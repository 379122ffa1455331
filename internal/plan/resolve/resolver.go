// Package resolve fills a config in for one stack and one caller: ports,
// references, and the environment's layers. It is the only place where a slot's
// ports meet the config, so every command sees the same ones.
package resolve

import (
	"slices"
	"sync"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/runner"
	"devctl/slots"
	"devctl/sys/watch"
)

// A Resolver resolves one config for one set of Inputs. It is safe for
// concurrent use. For other inputs, make another.
type Resolver struct {
	config *config.Config
	in     Inputs

	slot      func() (int, bool) // if the stack holds one
	shifting  func() map[int]config.FixedPort
	parsed    memo[dotenvUse, map[string]string]
	shared    memo[sharedKey, *Environment]
	mentions  memo[string, mentions]       // by node
	packages  memo[string, packageEntries] // by folder
	anywhere  func() *Resolver             // portable, with every service present
	elsewhere func() *Resolver             // portable, with those that are here
	outputs   func() []watch.Set
	fetched   memo[string, map[string]string]
	variables memo[[2]string, map[string]string] // by plugin and node
}

// New returns a resolver. It reads nothing yet.
func New(cfg *config.Config, in Inputs) *Resolver {
	r := &Resolver{config: cfg, in: in}
	if in.Claim == nil {
		r.in.Claim = sync.OnceValues(func() (slots.Claim, error) { return in.Stack.Peek(r.Want(config.Keys(cfg.Services))) })
	}
	if in.Name == nil {
		r.in.Name = sync.OnceValues(func() (slots.Name, error) { return in.Stack.PeekName(r.Project()) })
	}
	if in.Gateway == nil {
		r.in.Gateway = sync.OnceValue(func() int {
			gateway, _ := slots.LoadGateway(in.Stack.Home) // `up` warns of one that can't be read
			return gateway.Port
		})
	}
	if in.Var == nil {
		r.in.Var = computeVars(runner.Capture)
	}
	if in.Fetch == nil {
		r.in.Fetch = recipes.NewBroker().Fetch
	}
	r.anywhere = sync.OnceValue(func() *Resolver { return r.portable(nil) })
	r.elsewhere = sync.OnceValue(func() *Resolver { return r.portable(in.Present) })
	r.outputs = sync.OnceValue(r.findOutputs)
	r.shifting = sync.OnceValue(func() map[int]config.FixedPort { return ShiftingPorts(cfg) })
	r.slot = sync.OnceValues(func() (int, bool) {
		claim, held := in.Stack.Held()
		return claim.Slot, held
	})
	return r
}

// Config returns the config that it resolves.
func (r *Resolver) Config() *config.Config { return r.config }

// Inputs returns a copy of its inputs, to make another resolver from.
func (r *Resolver) Inputs() Inputs { return r.in }

// Profile returns the name of the profile in force, or "".
func (r *Resolver) Profile() string { return r.in.Profile }

// Claim returns the stack's slot and ports.
func (r *Resolver) Claim() (slots.Claim, error) { return r.in.Claim() }

func (r *Resolver) profile() *config.Profile {
	if profile := r.config.Profiles[r.in.Profile]; profile != nil {
		return profile
	}
	return &config.Profile{}
}

// InProfile reports whether a service is a member of the profile. With no
// profile, all are.
func (r *Resolver) InProfile(service string) bool {
	members := r.profile().Services
	return members == nil || slices.Contains(members, service) && r.config.Services[service].Enabled
}

// ProfileTasks lists the enabled tasks that the profile adds to a bare up.
func (r *Resolver) ProfileTasks() []string {
	return slices.DeleteFunc(slices.Clone(r.profile().Tasks), func(name string) bool { return !r.config.Tasks[name].Enabled })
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
	Origins   map[string]Origin // of those that were passed on or looked up
	File      string            // a task's, with `each`
	Overrides map[string]string // -e
	HasArgs   bool              // a task's command will be given arguments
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
