package compat

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// The library opens a command's files before it expands its words, so that
// `echo "$(cat f)" >f` empties f. bash expands words, then assignments, and only then redirects.

func (in *Interpreter) simple(stmt *syntax.Stmt, call *syntax.CallExpr) int {
	in.starting(stmt)
	args := in.Fields(call.Args...)
	if len(args) == 0 {
		for _, node := range call.Assigns {
			in.assignNode(node)
		}
		in.lastArgument = ""
		return in.redirected(stmt, func() int { return in.substitution })
	}
	status := in.withPrefix(stmt, call.Assigns, func() int { return in.Call(args) }, args)
	in.lastArgument = args[len(args)-1]
	return status
}

// withPrefix runs a command under its redirections, with the variables that are assigned in front of it.
func (in *Interpreter) withPrefix(stmt *syntax.Stmt, nodes []*syntax.Assign, run func() int, args []string) int {
	var prefix []*syntax.Assign
	for _, node := range nodes {
		name, _ := in.resolve(node.Name.Value)
		var value string
		in.withVariables(prefix, func() int {
			value = in.assignedText(node.Value)
			if node.Append {
				value = in.Get(name) + value
			}
			return 0
		})
		if in.stored(name).ReadOnly {
			in.Fail(1, "%s: readonly variable", name)
			if in.options[ErrExit] {
				return in.Exit(1)
			}
			continue
		}
		in.adopt(name)
		in.trace(name+"="+Quote(value), nil)
		prefix = append(prefix, &syntax.Assign{Name: literal(in.storedName(name)), Value: exactly(value)})
	}
	in.trace("", args)
	return in.redirected(stmt, func() int { return in.withVariables(prefix, run) })
}

func (in *Interpreter) withVariables(variables []*syntax.Assign, run func() int) int {
	if len(variables) == 0 {
		return run()
	}
	for _, variable := range variables {
		if name := scriptName(variable.Name.Value); in.attributesOf(name).unexported {
			in.changeAttributes(name, func(a *attributes) { a.unexported = false })
			defer in.changeAttributes(name, func(a *attributes) { a.unexported = true })
		}
	}
	call := hookCall(0)
	call.Assigns = variables
	outer := in.temporary
	in.temporary = slices.Clip(outer)
	for _, variable := range variables {
		in.temporary = append(in.temporary, scriptName(variable.Name.Value))
	}
	var lasting []declared
	status := in.within(call, func() int {
		outerMarked := in.marked
		in.marked = nil
		status := run()
		for _, name := range in.temporary[len(outer):] {
			if slices.Contains(in.marked, name) && in.stored(name).IsSet() {
				lasting = append(lasting, declared{assignment{name: name, element: element{value: in.Get(name)}}, name, true})
			}
		}
		in.marked = outerMarked
		return status
	})
	in.temporary = outer
	for _, d := range lasting { // after x=1 export x, x stays
		in.declareOne("export", declareFlags{on: "x"}, d, true)
	}
	return status
}

// trace prints a command under set -x.
func (in *Interpreter) trace(text string, args []string) {
	if !in.options[xTrace] || in.jump.kind != noJump {
		return
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = Quote(arg)
	}
	prompt := in.Get("PS4")
	if parsed, err := syntax.NewParser().Document(strings.NewReader(prompt)); err == nil && parsed != nil {
		in.options[xTrace] = false
		prompt = in.Document(parsed)
		in.options[xTrace] = true
	}
	in.host.Write(2, "set -x", prompt+text+strings.Join(words, " ")+"\n")
}

func (in *Interpreter) traceStatement(stmt *syntax.Stmt) {
	if in.options[xTrace] {
		in.trace(in.StatementText(stmt), nil)
	}
}

// Call runs a function, a builtin or a program.
func (in *Interpreter) Call(args []string) int {
	if f := in.functions[args[0]]; f != nil {
		in.host.InProcess()
		return in.callFunction(f, args)
	}
	return in.CallCommand(args)
}

// CallCommand is Call without functions.
func (in *Interpreter) CallCommand(args []string) int {
	name := args[0]
	if !IsBuiltin(name) {
		return in.host.Execute(args)
	}
	if message := refusedCommand(args); message != "" {
		in.Refuse(message)
		return 2
	}
	if name != "exec" && name != "command" { // which may yet start a program
		in.host.InProcess()
	}
	if builtin := in.host.Builtin(name); builtin != nil {
		return builtin(args[1:])
	}
	return in.builtin(name, args[1:])
}

// IsBuiltin reports whether bash has a builtin of this name.
func IsBuiltin(name string) bool { return interp.IsBuiltin(name) && name != "newgrp" }

func (in *Interpreter) builtin(name string, args []string) int {
	switch name {
	case ":", "true":
		return 0
	case "false":
		return 1
	case "[", "test":
		return in.test(name, args)
	case "alias":
		return in.alias(args)
	case "break":
		return in.leaveLoops(name, breaking, args)
	case "builtin":
		args = WithoutDashes(args)
		if len(args) == 0 {
			return 0
		} else if !IsBuiltin(args[0]) {
			return in.Fail(1, "builtin: %s is not a builtin", args[0])
		}
		return in.CallCommand(args)
	case "caller":
		return in.caller(args)
	case "cd":
		return in.cd(args)
	case "compgen":
		return in.compgen(args)
	case "continue":
		return in.leaveLoops(name, continuing, args)
	case "declare", "export", "local", "readonly", "typeset":
		return in.declare(name, declaredFromText(args))
	case "dirs":
		return in.listDirs(args)
	case "echo":
		return in.print(name, Echo(args, in.options[xpgEcho]))
	case "eval":
		if _, rest, err := ParseFlags(args, ""); err == nil {
			return in.eval(name, strings.Join(rest, " "))
		}
		return in.Fail(2, "eval: takes no options")
	case "exit":
		return in.exit(args)
	case "getopts":
		return in.getopts(args)
	case "let":
		return in.let(args)
	case "popd":
		return in.popd(args)
	case "printf":
		return in.printf(args)
	case "pushd":
		return in.pushd(args)
	case "pwd":
		return in.pwd(args)
	case "return":
		return in.returnBuiltin(args)
	case "set":
		return in.SetOptions(args)
	case "shift":
		return in.shift(args)
	case "shopt":
		return in.shopt(args)
	case "unalias":
		return in.unalias(args)
	case "unset":
		return in.unset(args)
	}
	return in.libraryBuiltin(append([]string{name}, args...)...)
}

func (in *Interpreter) shift(args []string) int {
	count := 1
	args = WithoutDashes(args)
	if len(args) > 0 {
		var err error
		if count, err = parseInteger(args[0]); err != nil || count < 0 {
			return in.Fail(1, "shift: %q is not a count", args[0])
		}
	}
	if len(args) > 1 {
		in.abandon("shift: too many arguments")
	}
	if len(args) > 1 || count > len(in.runner.Params) {
		return 1
	}
	in.runner.Params = in.runner.Params[count:]
	return 0
}
