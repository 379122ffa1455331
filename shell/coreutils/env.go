package coreutils

import (
	"strings"

	"devctl/sys/env"
)

func runEnv(inv *invocation) {
	rest, environ := inv.operands, env.List(inv.Env)
	if len(rest) > 0 && rest[0] == "-" {
		rest, environ = rest[1:], nil
	}
	if inv.has("ignore-environment") {
		environ = nil
	}
	for _, name := range inv.values("unset") {
		if name == "" || strings.Contains(name, "=") {
			inv.fail("cannot unset '%s': it is not a variable's name", name)
			return
		}
		environ = environ.Without(name)
	}
	for ; len(rest) > 0 && strings.Contains(rest[0], "="); rest = rest[1:] {
		name, value, _ := strings.Cut(rest[0], "=")
		environ = environ.With(name, value)
	}
	switch {
	case len(rest) > 0 && inv.has("null"):
		inv.fail("-0 is for printing; leave it out with a command")
	case len(rest) > 0:
		// The environment is never nil, which means "inherit" to os/exec.
		inv.status = inv.Exec(inv.ctx, Command{Args: rest, Dir: inv.Dir, Env: append([]string{}, environ...)})
	default:
		for _, entry := range environ {
			inv.printRecord([]byte(entry), inv.terminator("null"))
		}
	}
}

func (inv *invocation) getenv(name string) string { return env.List(inv.Env).Get(name) }
