package compat

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The library takes (["1"]=x) for an associative array, and
// lets read and for turn an array into a string. So an assignment is
// worked out here, and the runner is handed its result.

// assignment has been expanded, but its subscripts have not been evaluated.
type assignment struct {
	name     string
	element  // the value, unless there is a list
	list     []element
	isList   bool
	isGlobal bool // past any local of that name
}

type element struct {
	subscript    string
	hasSubscript bool
	appends      bool
	value        string
}

// assignNode runs an assignment that stands alone.
func (in *Interpreter) assignNode(node *syntax.Assign) {
	_, v := in.resolve(node.Name.Value)
	a := in.expandAssignment(node, v.Kind == expand.Associative)
	if in.Stopped() {
		return
	}
	if message := refusedAssignment(a.name); message != "" {
		in.Refuse(message)
		return
	}
	if a.isList {
		in.trace(in.script.source(node), nil)
	} else {
		in.trace(a.name+"="+Quote(a.value), nil)
	}
	if !in.assign(a) {
		in.abandonLine()
	}
}

func (in *Interpreter) expandAssignment(node *syntax.Assign, associative bool) assignment {
	a := assignment{name: node.Name.Value, isList: node.Array != nil}
	a.appends, a.value = node.Append, in.assignedText(node.Value)
	if node.Index != nil {
		a.subscript, a.hasSubscript = in.subscriptText(node.Index), true
	}
	if !a.isList {
		return a
	}
	for _, elem := range node.Array.Elems {
		switch {
		case elem.Index != nil:
			subscript := in.subscriptText(elem.Index)
			a.list = append(a.list, element{subscript, true, false, in.assignedText(elem.Value)})
		case associative:
			a.list = append(a.list, element{value: in.Text(elem.Value)})
		default:
			for _, field := range in.fields(elem.Value, false) {
				a.list = append(a.list, element{value: field})
			}
		}
	}
	return a
}

// splitReference splits NAME or NAME[SUBSCRIPT].
func splitReference(reference string) (name, subscript string, hasSubscript, valid bool) {
	name, rest, hasSubscript := strings.Cut(reference, "[")
	subscript, closed := strings.CutSuffix(rest, "]")
	return name, subscript, hasSubscript, syntax.ValidName(name) && (!hasSubscript || closed && subscript != "")
}

// IsReference reports whether text is NAME or NAME[SUBSCRIPT].
func IsReference(text string) bool {
	_, _, _, valid := splitReference(text)
	return valid
}

// Set assigns a variable or an element, as a builtin does. It reports its own failure.
func (in *Interpreter) Set(reference, value string) bool {
	name, subscript, hasSubscript, valid := splitReference(reference)
	if !valid {
		return in.reject("%q is not a valid name", reference)
	}
	value, _, _ = strings.Cut(value, "\x00")
	return in.assign(assignment{name: name, element: element{in.expandSubscript(subscript), hasSubscript, false, value}})
}

// SetList replaces an indexed array. From an index of 0 or more, it keeps the other elements.
func (in *Interpreter) SetList(name string, values []string, from int) bool {
	if !syntax.ValidName(name) {
		return in.reject("%q is not a valid name", name)
	}
	if _, v := in.resolve(name); v.Kind == expand.Associative {
		return in.reject("%s is not an indexed array", name)
	}
	a := assignment{name: name, isList: true, list: make([]element, len(values))}
	for i, value := range values {
		a.list[i].value, _, _ = strings.Cut(value, "\x00")
	}
	if from >= 0 && len(values) > 0 {
		a.list[0].subscript, a.list[0].hasSubscript = strconv.Itoa(from), true
	}
	a.appends = from >= 0
	return in.assign(a)
}

// assign reports its own failure.
func (in *Interpreter) assign(a assignment) bool {
	if in.assignComputed(a.name, a.value) {
		return true
	}
	name, v := in.resolve(a.name)
	attrs := in.attributesOf(name)
	if a.isGlobal {
		attrs = in.globals[in.key(name)]
	}
	var node *syntax.Assign
	switch {
	case !v.Declared() && in.stored(name).Kind == expand.NameRef:
		in.Fail(1, "%s: circular name reference", a.name)
	case v.ReadOnly:
		in.Fail(1, "%s: readonly variable", name)
	case a.isList && a.hasSubscript:
		in.Fail(1, "%s[%s]: an element can't be a list", name, a.subscript)
	case a.isList && v.Kind == expand.Associative:
		node = in.keyedList(name, v, attrs, a)
	case a.isList:
		node = in.indexedList(name, v, attrs, a)
	case v.Kind == expand.NameRef:
		node = &syntax.Assign{Value: exactly(in.storedName(a.value))}
	default:
		node = in.oneElement(name, v, attrs, a.element)
	}
	if node == nil || in.jump.kind != noJump {
		return false
	}
	in.adopt(name)
	if name == "OPTIND" {
		in.optionOffset = 0
	}
	if a.isGlobal {
		return in.declareInRunner("", name, node, true)
	}
	node.Name = literal(in.storedName(name))
	if in.library(&syntax.CallExpr{Assigns: []*syntax.Assign{node}}) != 0 {
		return false
	}
	if in.options[allExport] && !a.isList && !a.hasSubscript {
		return in.export(name)
	}
	return true
}

func (in *Interpreter) oneElement(name string, v expand.Variable, attrs attributes, e element) *syntax.Assign {
	node := &syntax.Assign{}
	old, _ := firstElement(v)
	switch {
	case v.Kind == expand.Associative:
		key := "0"
		if e.hasSubscript {
			key = e.subscript
		}
		if key == "" {
			in.Fail(1, "%s: a key can't be empty", name)
			return nil
		}
		old = v.Map[key]
		if _, exists := v.Map[key]; !exists {
			in.noteKey(name, key)
		}
		node.Index = exactly(key)
	case e.hasSubscript:
		index, ok := in.index(name, e.subscript, nextIndex(v))
		if !ok {
			return nil
		}
		old, _ = elementAt(v, index)
		node.Index = word(literal(strconv.Itoa(index)))
	}
	node.Value = exactly(in.converted(attrs, old, e.value, e.appends))
	return node
}

// index evaluates a subscript. A negative one counts back from next.
func (in *Interpreter) index(name, subscript string, next int) (int, bool) {
	index := in.integer(subscript)
	if index < 0 {
		index += next
	}
	if index < 0 {
		in.Fail(1, "%s[%s]: bad array subscript", name, subscript)
	}
	return index, index >= 0 && in.jump.kind == noJump
}

func arrayOf(values []string) *syntax.Assign {
	array := &syntax.ArrayExpr{}
	for _, value := range values {
		array.Elems = append(array.Elems, &syntax.ArrayElem{Value: exactly(value)})
	}
	return &syntax.Assign{Array: array}
}

func (in *Interpreter) indexedList(name string, v expand.Variable, attrs attributes, a assignment) *syntax.Assign {
	if !a.appends {
		v = expand.Variable{}
	}
	node := &syntax.Assign{Append: a.appends, Array: &syntax.ArrayExpr{}}
	index, end := nextIndex(v), nextIndex(v)
	for _, e := range a.list {
		elem := &syntax.ArrayElem{}
		if e.hasSubscript {
			var ok bool
			if index, ok = in.index(name, e.subscript, end); !ok {
				return nil
			}
			elem.Index = word(literal(strconv.Itoa(index)))
		}
		elem.Value = exactly(in.converted(attrs, "", e.value, false))
		node.Array.Elems = append(node.Array.Elems, elem)
		index++
		end = max(end, index)
	}
	return node
}

func (in *Interpreter) keyedList(name string, v expand.Variable, attrs attributes, a assignment) *syntax.Assign {
	if !a.appends {
		v = expand.Variable{}
		in.changeAttributes(name, func(a *attributes) { a.lastKey = nil })
	}
	node := &syntax.Assign{Append: a.appends, Array: &syntax.ArrayExpr{}}
	added := map[string]bool{}
	for i := 0; i < len(a.list); i++ {
		e := a.list[i]
		if !a.list[0].hasSubscript { // keys and values take turns
			e = element{subscript: e.value}
			i++
			if i < len(a.list) {
				e.value = a.list[i].value
			}
		}
		if e.subscript == "" {
			in.Fail(1, "%s: each element needs a key, as in [key]=value", name)
			return nil
		}
		if _, exists := v.Map[e.subscript]; !exists && !added[e.subscript] {
			in.noteKey(name, e.subscript)
			added[e.subscript] = true
		}
		node.Array.Elems = append(node.Array.Elems, &syntax.ArrayElem{Index: exactly(e.subscript), Value: exactly(in.converted(attrs, "", e.value, false))})
	}
	return node
}
