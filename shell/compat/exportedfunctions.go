package compat

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library's export -f prints the function. bash passes it in a variable
// named BASH_FUNC_name%%, from which another bash defines it.

func (in *Interpreter) exportedFunctions() (entries []string) {
	for _, name := range in.functionNames() {
		if in.functions[name].exported {
			entries = append(entries, "BASH_FUNC_"+name+"%%="+strings.Replace(strings.TrimPrefix(in.FunctionText(name), name+" "), "\n", "", 1))
		}
	}
	return entries
}

// ImportFunctions defines the functions that the shell which started this one has exported.
func (in *Interpreter) ImportFunctions() {
	outer := in.script
	defer func() { in.script = outer }()
	for variable, body := range in.imported.All() {
		name, ok := strings.CutPrefix(strings.TrimSuffix(variable, "%%"), "BASH_FUNC_")
		if !ok || !strings.HasPrefix(body, "() {") {
			continue
		}
		script, mistake := Parse(name + " " + body)
		if mistake != nil || len(script.File.Stmts) != 1 {
			continue
		}
		if decl, ok := script.File.Stmts[0].Cmd.(*syntax.FuncDecl); ok && decl.Name.Value == name {
			in.script = script
			in.define(decl)
			in.functions[name].exported = true
			in.imported = in.imported.Without(variable)
		}
	}
}
