package coreutils

import (
	"slices"
	"strings"
)

func env(inv *invocation) {
	rest := inv.operands
	environ := append([]string{}, inv.Env...) // never nil, which means "inherit" to os/exec
	if len(rest) > 0 && rest[0] == "-" {
		rest, environ = rest[1:], environ[:0]
	}
	if inv.has("ignore-environment") {
		environ = environ[:0]
	}
	for _, name := range inv.values("unset") {
		if name == "" || strings.Contains(name, "=") {
			inv.fail("cannot unset '%s': it is not a variable's name", name)
			return
		}
		environ = slices.DeleteFunc(environ, defines(name))
	}
	for ; len(rest) > 0 && strings.Contains(rest[0], "="); rest = rest[1:] {
		name, _, _ := strings.Cut(rest[0], "=")
		environ = append(slices.DeleteFunc(environ, defines(name)), rest[0])
	}
	switch {
	case len(rest) > 0 && inv.has("null"):
		inv.fail("-0 is for printing; leave it out with a command")
	case len(rest) > 0:
		inv.status = inv.Exec(inv.ctx, rest, environ)
	default:
		end := "\n"
		if inv.has("null") {
			end = "\x00"
		}
		for _, entry := range environ {
			inv.print(entry + end)
		}
	}
}

// defines returns a test for the environment's entries that set name.
func defines(name string) func(entry string) bool {
	return func(entry string) bool {
		key, _, _ := strings.Cut(entry, "=")
		return sameVariable(key, name)
	}
}

func (inv *invocation) getenv(name string) string {
	for _, entry := range slices.Backward(inv.Env) {
		if defines(name)(entry) {
			_, value, _ := strings.Cut(entry, "=")
			return value
		}
	}
	return ""
}
