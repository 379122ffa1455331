package config

import (
	"fmt"
	"runtime"
	"slices"
)

// anySystem is the key of a command for the systems that have none of their own.
const anySystem = "default"

func systems() []string { return []string{"linux", "darwin", "windows"} }

// Given reports whether there is a command, for this system or another.
func (c Command) Given() bool { return !c.IsZero() || len(c.BySystem) > 0 }

// For returns the command for a system, as runtime.GOOS names it.
func (c Command) For(system string) Command {
	if c.BySystem == nil {
		return c
	}
	chosen, ok := c.BySystem[system]
	if !ok {
		chosen = c.BySystem[anySystem]
	}
	if chosen.Place.Scope == nil {
		chosen.Place = c.Place
	}
	chosen.BySystem = c.BySystem
	return chosen
}

func (c *Command) decodeBySystem(l *loader, at Place, table map[string]any) {
	c.BySystem = make(map[string]Command, len(table))
	allowed := append(systems(), anySystem)
	for system, raw := range table {
		var variant Command
		if _, nested := raw.(map[string]any); nested {
			l.mismatch(at.Key(system), raw, "a script (a string) or argv (an array)")
		} else if !slices.Contains(allowed, system) {
			l.failKey(at.Key(system), fmt.Sprintf("unknown system %q in %s; use %s", system, at, joinOr(allowed)), "")
		} else {
			variant.decode(l, at.Key(system), raw)
		}
		c.BySystem[system] = variant
	}
	*c = c.For(runtime.GOOS)
}

// RunsOn reports whether a task is for a system: by its platforms, and by having
// a command for it.
func (t *Task) RunsOn(system string) bool {
	if t.Owner != nil && !t.Owner.RunsOn(system) {
		return false
	}
	return (t.Platforms == nil || slices.Contains(t.Platforms, system)) && !t.Command.Lacks(system)
}

// OnlyFor lists the systems that a task is for, or is nil if that is all of them.
func (t *Task) OnlyFor() []string {
	own := slices.DeleteFunc(systems(), func(system string) bool { return !t.RunsOn(system) })
	if len(own) == len(systems()) {
		return nil
	}
	return own
}

// Lacks reports whether the command is a table that has nothing for a system.
func (c Command) Lacks(system string) bool { return c.BySystem != nil && c.For(system).IsZero() }

// Elsewhere says which systems a task is for, if this is none of them; else "".
func (t *Task) Elsewhere() string {
	if t.RunsOn(runtime.GOOS) {
		return ""
	}
	others := t.OnlyFor()
	if len(others) == 0 {
		return "it is for no system"
	}
	return "it is only for " + joinOr(others)
}
