package compat

import (
	"maps"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"devctl/sys/env"
)

// variables is the way to the runner's variables. The runner copies all that it
// has each time that it is run, so one from the environment goes in only when it changes.
type variables struct {
	scope    expand.Environ // the runner's, at the current command
	imported env.List
	adopted  map[string]bool       // the names that only the runner answers for
	globals  map[string]attributes // a frame has those of its locals

	temporary []string // the names that are assigned in front of the running commands
	marked    []string // those of them that have been exported or made read-only

	foreign    bool // the words are for another machine, which has its own $HOSTNAME and $UID
	runnerUsed bool // it may hold the failure of something that a hook had it do
}

// lowerSuffix keeps `for path in` from replacing PATH on Windows, where the runner ignores case.
const lowerSuffix = "_devctl_lower"

// storedName returns the name under which the runner has a variable.
func (in *Interpreter) storedName(name string) string {
	if runtime.GOOS != "windows" || name != strings.ToLower(name) || name == strings.ToUpper(name) || !syntax.ValidName(name) {
		return name
	}
	if slices.ContainsFunc(in.imported, func(entry string) bool { return strings.HasPrefix(entry, name+"=") }) { // such as windir
		return name
	}
	return name + lowerSuffix
}

func scriptName(stored string) string {
	if runtime.GOOS == "windows" {
		return strings.TrimSuffix(stored, lowerSuffix)
	}
	return stored
}

// key identifies a variable among its other spellings.
func (in *Interpreter) key(name string) string { return env.Fold(in.storedName(name)) }

// stored returns a variable as it was assigned or imported, without following a nameref.
func (in *Interpreter) stored(name string) expand.Variable {
	stored := in.storedName(name)
	v := in.scope.Get(stored)
	if v.Kind == expand.NameRef {
		v.Str = scriptName(v.Str)
	}
	if v.Local {
		v.ReadOnly = v.ReadOnly || in.attributesOf(name).readOnly
	}
	if v.Declared() || in.adopted[env.Fold(stored)] {
		return v
	}
	if value, ok := in.imported.Lookup(stored); ok {
		return expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value}
	}
	if in.foreign {
		return v
	}
	return in.initial(name)
}

// adopt hands a variable to the runner, ahead of a change to it.
func (in *Interpreter) adopt(name string) {
	key := in.key(name)
	if in.adopted[key] {
		return
	}
	v, known := in.stored(name), in.scope.Get(in.storedName(name)).Declared()
	if in.adopted == nil {
		in.adopted = map[string]bool{}
	}
	in.adopted[key] = true
	if known || !v.IsSet() {
		return
	}
	value := &syntax.Assign{Value: exactly(v.Str)}
	if v.Kind == expand.Indexed {
		value = arrayOf(v.List)
	}
	in.declareInRunner(v.Flags(), name, value, true)
}

// declareInRunner runs `declare -flags name=value`. A nil value only declares.
func (in *Interpreter) declareInRunner(flags, name string, value *syntax.Assign, global bool) bool {
	if value == nil {
		value = &syntax.Assign{Naked: true}
	}
	value.Name = literal(in.storedName(name))
	if global {
		flags += "g"
	}
	clause := &syntax.DeclClause{Variant: literal("declare"), Args: []*syntax.Assign{value}}
	if flags != "" {
		clause.Args = []*syntax.Assign{{Naked: true, Name: literal("-" + flags)}, value}
	}
	return in.library(clause) == 0
}

// variable returns a parameter or variable, without following a nameref.
func (in *Interpreter) variable(name string) expand.Variable {
	if v, ok := in.computed(name); ok {
		return v
	}
	return in.stored(name)
}

// resolve follows namerefs, and returns the variable at their end.
func (in *Interpreter) resolve(name string) (string, expand.Variable) {
	const maxReferences = 8
	for range maxReferences {
		v := in.variable(name)
		if v.Kind != expand.NameRef || v.Str == "" {
			return name, v
		}
		name = v.Str
	}
	return name, expand.Variable{}
}

// Lookup returns what $name gives, and whether that is set.
func (in *Interpreter) Lookup(name string) (string, bool) {
	_, v := in.resolve(name)
	return firstElement(v)
}

// Get returns what $name gives.
func (in *Interpreter) Get(name string) string {
	value, _ := in.Lookup(name)
	return value
}

func firstElement(v expand.Variable) (string, bool) {
	switch v.Kind {
	case expand.Indexed:
		return elementAt(v, 0)
	case expand.Associative:
		value, ok := v.Map["0"]
		return value, ok
	}
	return v.Str, v.IsSet()
}

// elementAt returns an element of an indexed array, or of a string taken for one.
func elementAt(v expand.Variable, index int) (string, bool) {
	if v.Kind != expand.Indexed {
		if index != 0 {
			return "", false
		}
		return v.Str, v.IsSet()
	}
	found := 0 <= index && index < len(v.List)
	if v.Indexes != nil {
		index, found = slices.BinarySearch(v.Indexes, index)
	}
	if !found {
		return "", false
	}
	return v.List[index], true
}

// nextIndex returns one more than the highest index in use.
func nextIndex(v expand.Variable) int {
	switch {
	case v.Kind == expand.String && v.IsSet():
		return 1
	case len(v.Indexes) > 0:
		return v.Indexes[len(v.Indexes)-1] + 1
	}
	return len(v.List)
}

// names returns the sorted names of the declared variables.
func (in *Interpreter) names() []string {
	names := map[string]string{}
	for name := range in.imported.All() {
		names[env.Fold(name)] = name
	}
	for name := range in.scope.Each {
		names[env.Fold(name)] = scriptName(name)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Values(names)), func(name string) bool {
		return !syntax.ValidName(name) || !in.stored(name).Declared()
	})
}

// Environment returns the environment of a program that the script starts.
func (in *Interpreter) Environment() env.List {
	own := map[string]string{}
	for stored, v := range in.scope.Each { // inner scopes come later
		name := scriptName(stored)
		switch {
		case v.IsSet() && v.Exported && v.Kind == expand.String && !in.attributesOf(name).unexported:
			own[env.Fold(stored)] = name + "=" + v.Str
		case v.IsSet() && v.Exported || !v.Local:
			own[env.Fold(stored)] = ""
		}
	}
	list := make(env.List, 0, len(in.imported)+len(own))
	// Backwards, so that on Windows PATH comes after path, and wins.
	for _, entry := range slices.Backward(slices.Sorted(maps.Values(own))) {
		if entry != "" {
			list = append(list, entry)
		}
	}
	for _, entry := range in.imported {
		name, _, _ := env.Cut(entry)
		if _, replaced := own[env.Fold(name)]; !replaced && !in.adopted[env.Fold(name)] {
			list = append(list, entry)
		}
	}
	return append(list, in.exportedFunctions()...)
}

// environ shows the variables to the library's expansions.
type environ struct{ in *Interpreter }

func (e environ) Get(name string) expand.Variable {
	_, v := e.in.resolve(name)
	return v
}

func (e environ) Each(yield func(string, expand.Variable) bool) {
	for _, name := range e.in.names() {
		if !yield(name, e.in.stored(name)) {
			return
		}
	}
}
