package compat

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// The library quotes declare -p in its own way, and has neither declare -F nor a bare set.

func (in *Interpreter) listVariables(builtin string, flags declareFlags, args []declared) (status int) {
	var out strings.Builder
	for _, d := range args {
		if !in.variable(d.text).Declared() || d.name == "" {
			status = in.Fail(1, "%s: %s: not found", builtin, d.text)
			continue
		}
		out.WriteString(in.declarationOf(d.text) + "\n")
	}
	if len(args) == 0 {
		wanted := strings.NewReplacer("p", "", "g", "").Replace(flags.on)
		if flags.on == "" && builtin != "local" {
			return in.listAssignments()
		}
		for _, name := range in.names() {
			if (wanted == "" || strings.ContainsAny(in.flagsOf(name), wanted)) && (builtin != "local" || in.isLocal(name)) {
				out.WriteString(in.declarationOf(name) + "\n")
			}
		}
	}
	return max(status, in.print(builtin, out.String()))
}

// declarationOf returns the command that would make a variable again.
func (in *Interpreter) declarationOf(name string) string {
	flags, v := in.flagsOf(name), in.variable(name)
	if flags == "" {
		flags = "-"
	}
	declaration := "declare -" + flags + " " + name
	switch {
	case !v.IsSet():
		return declaration
	case isArray(v):
		return declaration + "=" + in.listText(name, v)
	}
	return declaration + "=" + in.doubleQuoted(v.Str)
}

func (in *Interpreter) listText(name string, v expand.Variable) string {
	keys, values := in.entries(name, v)
	for i, key := range keys {
		keys[i] = "[" + in.keyText(key) + "]=" + in.doubleQuoted(values[i])
	}
	if v.Kind == expand.Associative && len(keys) > 0 {
		keys = append(keys, "")
	}
	return "(" + strings.Join(keys, " ") + ")"
}

func (in *Interpreter) keyText(key string) string {
	if in.needsQuotes(key) || key == "@" {
		return in.doubleQuoted(key)
	}
	return key
}

// listAssignments is set with no arguments.
func (in *Interpreter) listAssignments() int {
	var out strings.Builder
	for _, name := range in.names() {
		switch v := in.stored(name); {
		case !v.IsSet():
		case isArray(v):
			out.WriteString(name + "=" + in.listText(name, v) + "\n")
		case !in.needsQuotes(v.Str):
			out.WriteString(name + "=" + v.Str + "\n")
		default:
			out.WriteString(name + "=" + in.singleQuoted(v.Str) + "\n")
		}
	}
	for _, name := range in.functionNames() {
		out.WriteString(in.FunctionText(name))
	}
	return in.print("set", out.String())
}

func (in *Interpreter) functionNames() []string { return slices.Sorted(maps.Keys(in.functions)) }

// declareFunctions is declare -f and -F, and export -f.
func (in *Interpreter) declareFunctions(builtin string, flags declareFlags, args []declared) (status int) {
	var out strings.Builder
	for _, d := range args {
		switch f := in.functions[d.text]; {
		case f == nil && builtin == "export":
			status = in.Fail(1, "export: %s is not a function", d.text)
		case f == nil:
			status = 1
		case flags.has("x") || strings.Contains(flags.off, "x"):
			in.functions[d.text] = &function{f.decl, f.script, flags.has("x")}
		case flags.has("F") && flags.has("p"):
			out.WriteString("declare -f " + d.text + "\n")
		case flags.has("F"):
			out.WriteString(d.text + "\n")
		default:
			out.WriteString(in.FunctionText(d.text))
		}
	}
	if len(args) > 0 {
		return max(status, in.print(builtin, out.String()))
	}
	for _, name := range in.functionNames() {
		exported := in.functions[name].exported
		if flags.has("x") && !exported {
			continue
		}
		if !flags.has("F") {
			out.WriteString(in.FunctionText(name))
		}
		if exported {
			out.WriteString("declare -fx " + name + "\n")
		} else if flags.has("F") {
			out.WriteString("declare -f " + name + "\n")
		}
	}
	return in.print(builtin, out.String())
}
