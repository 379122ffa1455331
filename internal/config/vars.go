package config

import (
	"fmt"
	"maps"
	"runtime"
	"strings"

	"devctl/graph"
	"devctl/sys/prose"
)

// FindVar returns the var that a name means in a scope: the scope's own, or else
// that of the nearest one which includes it. It is nil if there is none.
func (c *Config) FindVar(scope *Scope, name string) *Var {
	for ; scope != nil; scope = scope.parent {
		for _, full := range c.qualify(scope, name) {
			if found := c.Vars[full]; found != nil {
				return found
			}
		}
	}
	return nil
}

// ComputesVars reports whether any var comes from a command.
func (c *Config) ComputesVars() bool { return c.computesVars }

func (l *loader) noSuchVar(name string) string {
	return fmt.Sprintf(" names the var %q, which is not defined%s", name, prose.Hint(name, maps.Keys(l.Vars)))
}

// VarText is a var's value, which may be written as a number or a boolean.
type VarText struct{ Text }

func (v *VarText) decode(l *loader, at Place, raw any) {
	var text Scalar
	text.decode(l, at, raw)
	v.scan(l, at, &scanner{text: string(text)})
}

func (*VarText) schema() *Schema { return (*Scalar).schema(nil) }

func (l *loader) linkVarRef(ref *Ref) (problem string) {
	found := l.FindVar(ref.place.Scope, ref.Name)
	if found == nil {
		return l.noSuchVar(ref.Name)
	}
	ref.Name = found.Name
	return ""
}

// checkVars follows the linking of references.
func (l *loader) checkVars() {
	var uses graph.Graph
	for _, name := range Keys(l.Vars) {
		v := l.Vars[name]
		l.computesVars = l.computesVars || !v.Command.IsZero()
		if v.Value.Raw != "" && v.Command.Given() {
			l.fail(v.Place, fmt.Sprintf("%s has both a value and a command", v.Place), "keep one")
		} else if v.Command.Given() && v.Command.IsZero() {
			l.fail(v.Place, fmt.Sprintf("%s has no command for %s", v.Place, runtime.GOOS), "add one, or a default")
		}
		uses.Add(name)
		for _, text := range append(v.Command.Texts(), v.Value.Text) {
			for ref := range text.Refs() {
				switch {
				case ref.Kind == VarRef:
					uses.Add(name, graph.Edge{To: ref.Name})
				case ref.Kind == InstanceRef && ref.Field != "proxy_url": // which differs inside a container
				default:
					l.add(ref.Problem(ref.Text + " can't be used in a var, which is known before anything starts; put it in env"))
				}
			}
		}
	}
	for _, cycle := range uses.Cycles() {
		l.fail(l.Vars[cycle[0]].Place, "vars are defined by each other: "+strings.Join(cycle, " -> "), "")
	}
}
