package compat

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// In ${x:-word} and its kin, the library expands the word even when it isn't
// used, and splits the result whatever was quoted in it.

// value is what a parameter holds: one string, or the elements of @ or *.
type value struct {
	name         string // past any nameref
	variable     expand.Variable
	subscript    string
	hasSubscript bool

	elems        []string
	isSet        bool
	isList, star bool
}

func (v value) String() string {
	if v.hasSubscript {
		return v.name + "[" + v.subscript + "]"
	}
	return v.name
}

func wholeArray(index syntax.ArithmExpr) (subscript string, ok bool) {
	if w, isWord := index.(*syntax.Word); isWord {
		subscript = w.Lit()
	}
	return subscript, subscript == "@" || subscript == "*"
}

// entries returns the keys and values of an array, or of a string taken for one.
func (in *Interpreter) entries(name string, v expand.Variable) (keys, values []string) {
	switch {
	case v.Kind == expand.Associative:
		keys = in.orderedKeys(name, v)
		for _, key := range keys {
			values = append(values, v.Map[key])
		}
	case v.Kind == expand.Indexed:
		for i := range v.List {
			if v.Indexes != nil {
				i = v.Indexes[i]
			}
			keys = append(keys, strconv.Itoa(i))
		}
		return keys, v.List
	case v.IsSet():
		return []string{"0"}, []string{v.Str}
	}
	return keys, values
}

// lookup reads a parameter. With whole, the subscript is an unquoted @ or *.
func (in *Interpreter) lookup(name, subscript string, hasSubscript, whole bool) value {
	v := value{subscript: subscript, hasSubscript: hasSubscript}
	v.name, v.variable = in.resolve(name)
	var one string
	switch {
	case whole || name == "@" || name == "*":
		v.elems = v.variable.List
		if v.variable.Kind != expand.Indexed {
			_, v.elems = in.entries(v.name, v.variable)
		}
		v.isList, v.isSet, v.star = true, len(v.elems) > 0, name == "*" || subscript == "*"
		return v
	case !hasSubscript:
		one, v.isSet = firstElement(v.variable)
	case v.variable.Kind == expand.Associative:
		one, v.isSet = v.variable.Map[subscript]
		if subscript == "" {
			in.badSubscript(v.name + ": a key can't be empty")
		}
	default:
		index := in.integer(subscript)
		_, v.variable = in.resolve(name) // which the subscript may have changed
		if index < 0 && v.variable.Kind == expand.Indexed {
			index += nextIndex(v.variable)
		}
		one, v.isSet = elementAt(v.variable, index)
		if index < 0 {
			in.badSubscript(v.String() + ": bad array subscript")
		}
	}
	v.elems = []string{one}
	return v
}

// badSubscript reports an error after which the expansion goes on, unless -e is on.
func (in *Interpreter) badSubscript(message string) {
	if in.options[ErrExit] {
		in.fatal("%s", message)
	} else {
		in.Fail(1, "%s", message)
	}
}

func isParameterName(name string) bool {
	return syntax.ValidName(name) || len(name) == 1 && strings.ContainsAny(name, "@*#?-$!") || name != "" && strings.Trim(name, "0123456789") == ""
}

// lookupReference reads NAME or NAME[SUBSCRIPT], given as text.
func (in *Interpreter) lookupReference(reference string) (value, bool) {
	name, subscript, hasSubscript, valid := splitReference(reference)
	if !valid && !isParameterName(reference) {
		return value{elems: []string{""}}, false
	}
	return in.lookup(name, in.expandSubscript(subscript), hasSubscript, subscript == "@" || subscript == "*"), true
}

// parameterValue returns what an expansion's operator works on.
func (in *Interpreter) parameterValue(exp *syntax.ParamExp) value {
	name := exp.Param.Value
	if exp.Names != 0 {
		names := slices.DeleteFunc(in.names(), func(each string) bool { return !strings.HasPrefix(each, name) || !in.stored(each).IsSet() })
		return value{elems: names, isList: true, isSet: true, star: exp.Names == syntax.NamesPrefix}
	}
	subscript, whole := wholeArray(exp.Index)
	if exp.Index != nil && !whole {
		subscript = in.subscriptText(exp.Index)
	}
	v := in.lookup(name, subscript, exp.Index != nil, whole)
	if !exp.Excl {
		return v
	}
	switch reference := in.variable(name); {
	case whole && !hasOperator(exp):
		v.elems, _ = in.entries(v.name, v.variable)
		return v
	case reference.Kind == expand.NameRef && exp.Index == nil:
		return value{name: name, elems: []string{reference.Str}, isSet: true}
	case !v.isSet && (v.variable.Declared() || !syntax.ValidName(name)):
		return value{name: "!" + name, elems: []string{""}}
	}
	target, ok := in.lookupReference(strings.Join(v.elems, " "))
	if !ok {
		in.abandon("${!%s}: %q is not the name of a variable", name, strings.Join(v.elems, " "))
	}
	return target
}

// UnsetError is the use of an unset variable under set -u.
type UnsetError struct{ Name string }

func (e *UnsetError) Error() string { return e.Name + ": unbound variable" }

func (in *Interpreter) unbound(name string) {
	if in.jump.kind == noJump {
		in.unsetUse = &UnsetError{name}
		in.fatal("%v", in.unsetUse)
	}
}

func (e *expansion) addParameter(exp *syntax.ParamExp, q quoting) {
	in := e.in
	if message := refusedExpansion(exp); message != "" {
		in.Refuse(message)
		return
	}
	v := in.parameterValue(exp)
	if exp.Exp != nil && strings.ContainsAny(exp.Exp.Op.String(), "-+=?") {
		e.addConditional(v, exp.Exp, q)
		return
	}
	missing := !v.isSet && !v.isList
	if exp.Length && exp.Index != nil {
		missing = !v.variable.IsSet() || !isArray(v.variable)
	}
	if missing && in.options[noUnset] {
		in.unbound(v.String())
	}
	switch {
	case in.jump.kind != noJump:
	case exp.Length && v.isList:
		e.addResult(strconv.Itoa(len(v.elems)), q)
	case exp.Length:
		e.addResult(strconv.Itoa(len(in.chars(v.elems[0]))), q)
	case exp.Excl && v.isList && hasOperator(exp) && (e.joined || v.star && q.isQuoted() || removesPattern(exp)) && in.joiner() != " ":
		in.Refuse("an operator in ${!" + exp.Param.Value + "...} is not supported on a list that IFS would join; copy the list to an array first")
	default:
		v.star = v.star || e.joined && joinsAsStar(exp, q)
		e.addValue(in.operate(v, exp), q)
	}
}

func hasOperator(exp *syntax.ParamExp) bool {
	return exp.Exp != nil || exp.Repl != nil || exp.Slice != nil
}

func removesPattern(exp *syntax.ParamExp) bool {
	return exp.Exp != nil && strings.ContainsAny(exp.Exp.Op.String(), "#%")
}

// joinsAsStar reports whether bash, where it needs one string, joins this expansion's @ with IFS as it does a *.
func joinsAsStar(exp *syntax.ParamExp, q quoting) bool {
	if exp.Names != 0 || exp.Exp != nil && strings.ContainsAny(exp.Exp.Op.String(), "#%@") {
		return true
	}
	return q.isQuoted() && (exp.Excl && exp.Index != nil || hasOperator(exp))
}

func (in *Interpreter) joiner() string {
	separators := in.chars(in.separators())
	return fromChars(separators[:min(1, len(separators))])
}

func (e *expansion) addValue(v value, q quoting) {
	if !v.isList {
		e.addResult(v.elems[0], q)
		return
	}
	joiner := e.in.joiner()
	switch {
	case e.joined && !v.star:
		e.addResult(strings.Join(v.elems, " "), q)
	case e.joined, q.isQuoted() && v.star, !q.isQuoted() && joiner != "":
		e.addResult(strings.Join(v.elems, joiner), q)
	default:
		e.emptyList = e.emptyList || len(v.elems) == 0 && q == inQuotes
		for i, elem := range v.elems {
			if i > 0 {
				e.add("", boundary)
			}
			e.addResult(elem, q)
		}
	}
}

// addConditional is ${x-word}, ${x+word}, ${x=word} and ${x?word}, each with or without a colon.
func (e *expansion) addConditional(v value, exp *syntax.Expansion, q quoting) {
	in, joiner := e.in, " "
	if v.star && q.isQuoted() {
		joiner = in.joiner()
	}
	operator, colon := strings.CutPrefix(exp.Op.String(), ":")
	missing := !v.isSet || colon && strings.Join(v.elems, joiner) == ""
	operand := bareOperand
	if q.isQuoted() {
		operand = quotedOperand
	}
	switch {
	case operator == "+" && missing:
		if v.isList && !v.isSet {
			e.addValue(v, q)
		}
	case operator != "+" && !missing:
		e.addValue(v, q)
	case operator == "+", operator == "-":
		e.addWord(exp.Word, operand)
	case operator == "?":
		reason := "parameter not set"
		if colon {
			reason = "parameter null or not set"
		}
		in.fatal("%s: %s", v, cmp.Or(in.Text(exp.Word), reason))
	case v.isList || !syntax.ValidName(v.name):
		in.abandon("$%s: cannot assign in this way", v)
	default:
		text := textOf(in.joinedPieces(exp.Word, operand))
		if in.jump.kind != noJump || !in.assign(assignment{name: v.name, element: element{v.subscript, v.hasSubscript, false, text}}) {
			in.abandonLine()
			return
		}
		if !v.hasSubscript {
			text = in.Get(v.name) // as its attributes have made it
		}
		e.addResult(text, q)
	}
}
