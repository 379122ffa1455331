package compat

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The library's declare, export, local and readonly assign each argument before
// they expand the next, know few of bash's options, and can't be reached through
// builtin, command or a variable.

// declared is one argument of such a builtin.
type declared struct {
	assignment
	text     string // as the builtin got it
	hasValue bool
}

func declaredFromText(args []string) []declared {
	all := make([]declared, len(args))
	for i, arg := range args {
		d := &all[i]
		end := max(0, strings.Index(arg, "]="), strings.Index(arg, "]+="))
		if first := strings.IndexAny(arg, "[="); first < 0 || arg[first] == '=' {
			end = 0
		}
		rest, value, hasValue := strings.Cut(arg[end:], "=")
		reference := arg[:end] + rest
		if hasValue {
			reference, d.appends = strings.CutSuffix(reference, "+")
		}
		d.text, d.value, d.hasValue = arg, value, hasValue
		if name, subscript, hasSubscript, valid := splitReference(reference); valid {
			d.name, d.subscript, d.hasSubscript = name, subscript, hasSubscript
		}
	}
	return all
}

func (in *Interpreter) declaration(stmt *syntax.Stmt, clause *syntax.DeclClause) int {
	in.starting(stmt)
	builtin := clause.Variant.Value
	words := []string{builtin}
	var args []declared
	associative := false
	for _, node := range clause.Args {
		if w := in.ordinaryWord(node); w != nil {
			for _, d := range declaredFromText(in.Fields(w)) {
				associative = associative || strings.HasPrefix(d.text, "-") && strings.Contains(d.text, "A")
				args, words = append(args, d), append(words, d.text)
			}
			continue
		}
		_, v := in.resolve(node.Name.Value)
		keeps := !in.inFunction() || in.isLocal(node.Name.Value) || builtin == "export" || builtin == "readonly"
		d := declared{in.expandAssignment(node, associative || keeps && v.Kind == expand.Associative), node.Name.Value, !node.Naked}
		if d.hasValue {
			d.text += "=" + d.value
		}
		args, words = append(args, d), append(words, d.text)
	}
	return in.withPrefix(stmt, clause.Assigns, func() int {
		if in.HasFunction(builtin) || !IsBuiltin(builtin) {
			return in.Call(words)
		}
		in.lastArgument = words[len(words)-1]
		return in.declare(builtin, args)
	}, words)
}

// ordinaryWord returns an argument that is split and globbed like any command's, or nil.
// That is one that isn't written as an assignment, or has braces to expand.
func (in *Interpreter) ordinaryWord(node *syntax.Assign) *syntax.Word {
	if node.Name == nil {
		return node.Value
	}
	if node.Value == nil || node.Index != nil || len(in.braces(node.Value)) < 2 {
		return nil
	}
	operator := "="
	if node.Append {
		operator = "+="
	}
	return word(append([]syntax.WordPart{literal(node.Name.Value + operator)}, node.Value.Parts...)...)
}

// declareFlags are the letters given with - and with +.
type declareFlags struct{ on, off string }

func (f declareFlags) has(letters string) bool { return strings.ContainsAny(f.on, letters) }

func (in *Interpreter) declare(builtin string, args []declared) (status int) {
	known := "aAfFgilnprtux"
	var flags declareFlags
	switch builtin {
	case "export":
		known = "aAfnp"
	case "readonly":
		known = "aAfp"
	case "local":
		if !in.inFunction() {
			return in.Fail(1, "local: works only in a function")
		}
	}
	for len(args) > 0 && len(args[0].text) > 1 && strings.ContainsAny(args[0].text[:1], "-+") {
		option := args[0].text
		args = args[1:]
		if option == "--" {
			break
		}
		if message := refusedCommand([]string{builtin, option}); message != "" {
			in.Refuse(message)
			return 2
		}
		switch {
		case strings.Trim(option[1:], known) != "":
			return in.Fail(2, "%s: unknown option %s", builtin, option)
		case option[0] == '-':
			flags.on += option[1:]
		default:
			flags.off += option[1:]
		}
	}
	inPlace := builtin == "export" || builtin == "readonly"
	if inPlace {
		flags.on = strings.ReplaceAll(flags.on, "p", "")
	}
	switch {
	case builtin == "export" && flags.has("n"):
		flags = declareFlags{strings.ReplaceAll(flags.on, "n", ""), "x"}
	case builtin == "export":
		flags.on += "x"
	case builtin == "readonly":
		flags.on += "r"
	}
	switch {
	case flags.has("fF"):
		return in.declareFunctions(builtin, flags, args)
	case len(args) == 0 || flags.has("p"):
		return in.listVariables(builtin, flags, args)
	}
	for _, d := range args {
		if !in.declareOne(builtin, flags, d, inPlace) {
			status = 1
		}
		if in.jump.kind != noJump {
			break
		}
	}
	return status
}

func (in *Interpreter) declareOne(builtin string, flags declareFlags, d declared, inPlace bool) bool {
	if builtin == "local" && d.text == "-" {
		if f := in.functionFrame(); f.options == nil {
			f.options = maps.Clone(in.options)
		}
		return true
	}
	if d.name == "" || inPlace && d.hasSubscript {
		return in.reject("%s: %q is not a valid name", builtin, d.text)
	}
	if message := refusedAssignment(d.name); message != "" && d.hasValue {
		in.Refuse(message)
		return false
	}
	local := in.inFunction() && !inPlace && !flags.has("g")
	if flags.has("n") || strings.Contains(flags.off, "n") {
		return in.declareReference(builtin, flags, d, local)
	}
	if !local || in.isLocal(d.name) {
		d.name, _ = in.resolve(d.name)
	}
	v := in.stored(d.name)
	fresh := local && !in.isLocal(d.name)
	changesKind := flags.has("a") && v.Kind == expand.Associative || flags.has("A") && v.Kind == expand.Indexed
	switch {
	case v.ReadOnly && (!fresh || !v.Local) && (d.hasValue || fresh || strings.Contains(flags.off, "r")):
		in.Fail(1, "%s: %s: readonly variable", builtin, d.name)
		if d.isList {
			in.abandonLine()
		}
		return false
	case !fresh && (changesKind || strings.ContainsAny(flags.off, "aA") && isArray(v)):
		return in.reject("%s: %s can't stop being that kind of array; unset it first", builtin, d.name)
	}
	if !inPlace || d.isList {
		if !in.declareKind(flags, d, local, fresh) {
			return false
		}
	}
	d.isGlobal = flags.has("g") && in.isShadowed(d.name)
	in.setAttributes(d, flags)
	if d.hasValue {
		if (flags.has("aA") || !inPlace && isArray(in.stored(d.name))) && !d.isList && !d.hasSubscript {
			d.assignment = in.listFromText(d.assignment)
		}
		if !in.assign(d.assignment) {
			return false
		}
	}
	if d.isGlobal {
		return !flags.has("rx") || in.declareInRunner(strings.Map(onlyMarks, flags.on), d.name, nil, true)
	}
	return (!flags.has("x") || in.export(d.name)) && (!flags.has("r") || in.mark("readonly", d.name))
}

func onlyMarks(letter rune) rune {
	if letter != 'r' && letter != 'x' {
		return -1
	}
	return letter
}

func isArray(v expand.Variable) bool { return v.Kind == expand.Indexed || v.Kind == expand.Associative }

// declareKind creates a variable in its scope, as an array if it is to be one.
func (in *Interpreter) declareKind(flags declareFlags, d declared, local, fresh bool) bool {
	kind := ""
	if flags.has("A") {
		kind = "A"
	} else if flags.has("a") || d.hasSubscript && !d.hasValue && !isArray(in.stored(d.name)) {
		kind = "a"
	}
	if fresh {
		return in.declareLocal(kind, d.name, nil)
	}
	if kind == "" && (d.hasValue || in.stored(d.name).Declared()) {
		return true
	}
	in.adopt(d.name)
	return in.declareInRunner(kind, d.name, nil, !local)
}

func (in *Interpreter) declareLocal(kind, name string, value *syntax.Assign) bool {
	if in.stored(name).IsSet() {
		in.adopt(name)
	}
	outer := in.attributesOf(name)
	if v := in.stored(name); value == nil && kind == "" && slices.Contains(in.temporary, name) && v.Exported && v.IsSet() {
		value = &syntax.Assign{Value: exactly(v.Str)} // as in x=1 f, where f says local x
	}
	if in.stored(name).Kind == expand.NameRef && value == nil {
		// Given only a name, the runner would declare what an outer nameref refers to.
		if !in.declareInRunner("n", name, nil, false) || in.libraryBuiltin("unset", "-n", in.storedName(name)) != 0 {
			return false
		}
	}
	if !in.declareInRunner(kind, name, value, false) {
		return false
	}
	in.functionFrame().locals[in.key(name)] = attributes{unexported: outer.unexported}
	return true
}

func (in *Interpreter) setAttributes(d declared, flags declareFlags) {
	key := in.key(d.name)
	scope := in.attributeScope(key)
	if d.isGlobal {
		scope = in.globalAttributes()
	}
	a := scope[key]
	kept := func(has bool, letter string) bool {
		return (has || flags.has(letter)) && !strings.Contains(flags.off, letter)
	}
	a.integer = kept(a.integer, "i")
	a.lower, a.upper = kept(a.lower, "l") && !flags.has("u"), kept(a.upper, "u") && !flags.has("l")
	a.unexported = a.unexported || strings.Contains(flags.off, "x")
	scope[key] = a
}

func (in *Interpreter) export(name string) bool {
	in.changeAttributes(name, func(a *attributes) { a.unexported = false })
	return in.mark("export", name)
}

// mark has the runner export a variable, or make it read-only, in whichever scope it is.
func (in *Interpreter) mark(builtin, name string) bool {
	if _, isComputed := in.computed(name); isComputed {
		return true
	}
	if builtin == "readonly" && in.isShadowed(name) {
		in.changeAttributes(name, func(a *attributes) { a.readOnly = true })
		return true
	}
	if slices.Contains(in.temporary, name) && !in.isShadowed(name) {
		in.marked = append(slices.Clip(in.marked), name)
	}
	in.adopt(name)
	return in.library(&syntax.DeclClause{Variant: literal(builtin), Args: []*syntax.Assign{{Naked: true, Name: literal(in.storedName(name))}}}) == 0
}

// listFromText reads the value of declare -a x="(1 2)" as a list.
func (in *Interpreter) listFromText(a assignment) assignment {
	if !strings.HasPrefix(a.value, "(") || !strings.HasSuffix(a.value, ")") {
		return a
	}
	script, mistake := Parse("x=" + a.value)
	if mistake != nil {
		in.abandon("%s: %s", a.name, mistake.Message)
		return a
	}
	call, ok := script.File.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(script.File.Stmts) > 1 || len(call.Assigns) != 1 {
		in.abandon("%s: %s is not a list", a.name, a.value)
		return a
	}
	outer := in.script
	in.script = script
	a.isList = true
	in.nested("declare", func() {
		a.list = in.expandAssignment(call.Assigns[0], in.stored(a.name).Kind == expand.Associative).list
	})
	in.script = outer
	return a
}

// declareReference is declare -n and +n.
func (in *Interpreter) declareReference(builtin string, flags declareFlags, d declared, local bool) bool {
	v := in.stored(d.name)
	if !flags.has("n") {
		return v.Kind != expand.NameRef || in.libraryBuiltin("unset", "-n", in.storedName(d.name)) == 0 && in.Set(d.name, v.Str)
	}
	fresh := local && !in.isLocal(d.name)
	if !d.hasValue && !fresh {
		d.value, d.hasValue = v.Str, v.IsSet()
	}
	var target *syntax.Assign
	if d.hasValue {
		switch _, _, isElement, valid := splitReference(d.value); {
		case !valid:
			return in.reject("%s: %q is not a name that %s can refer to", builtin, d.value, d.name)
		case isElement:
			in.Refuse(builtin + " -n can't refer to one element here; refer to the array, and add the subscript where it is used")
			return false
		case d.value == d.name && local:
			in.Refuse(builtin + " -n " + d.name + " refers to its own name; call the reference something else")
			return false
		}
		target = &syntax.Assign{Value: exactly(in.storedName(d.value))}
	}
	if fresh {
		return in.declareLocal("n", d.name, target)
	}
	in.adopt(d.name)
	return in.declareInRunner("n", d.name, target, !local)
}
