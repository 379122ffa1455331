package resolve

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"devctl/internal/config"
	"devctl/slots"
)

// A checkout is a folder for one test, with a stack that holds no slot.
type checkout struct {
	*testing.T
	stack slots.Stack
}

func newCheckout(t *testing.T, files map[string]string) checkout {
	t.Helper()
	stack, err := slots.Identify(t.TempDir(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	c := checkout{t, stack}
	for name, text := range files {
		c.write(name, text)
	}
	return c
}

func (c checkout) write(name, text string) {
	c.Helper()
	path := filepath.Join(c.stack.Root, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		c.Fatal(err)
	}
}

func (c checkout) load() *config.Config {
	c.Helper()
	cfg, err := config.Load(c.Context(), c.stack.Root, os.Environ())
	if err != nil {
		c.Fatal(err)
	}
	return cfg
}

// resolver resolves the checkout in a slot, with its fixed ports shifted to it.
func (c checkout) resolver(slot int, in Inputs) *Resolver {
	c.Helper()
	cfg, claim := c.load(), slots.Claim{Slot: slot, Ports: Ports{}}
	for _, port := range cfg.FixedPorts() {
		if claim.Ports[port.Service] == nil {
			claim.Ports[port.Service] = map[string]int{}
		}
		claim.Ports[port.Service][port.Name] = int(port.Number)
		if port.Shift {
			claim.Ports[port.Service][port.Name] += 100 * slot
		}
	}
	in.Stack = c.stack
	if in.Claim == nil {
		in = in.WithClaim(claim)
	}
	return New(cfg, in)
}

// expect checks some of a target's variables. "" stands for one that is unset.
func (c checkout) expect(r *Resolver, target Target, want map[string]string) *Environment {
	c.Helper()
	environment, err := r.Environment(c.Context(), Preview, target)
	if err != nil {
		c.Fatal(err)
	}
	for name, value := range want {
		if got := environment.Pairs.Get(name); got != value {
			c.Errorf("for %q, %s is %q, want %q", target.Name, name, got, value)
		}
	}
	return environment
}

func (environment *Environment) variable(name string) Variable {
	for _, v := range environment.Variables {
		if v.Name == name {
			return v
		}
	}
	return Variable{}
}
