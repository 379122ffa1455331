package compat

import (
	"strconv"

	"mvdan.cc/sh/v3/expand"
)

// The library's unset doesn't expand a subscript, as in unset 'm[$k]', and removes all of a[@].

func (in *Interpreter) unset(args []string) (status int) {
	flags, references, err := ParseFlags(args, "fnv")
	if err != nil {
		return in.Fail(2, "unset: %v", err)
	} else if flags.Has("f") && flags.Has("v") {
		return in.Fail(1, "unset: give -f or -v, and not both")
	}
	for _, reference := range references {
		name, subscript, hasSubscript, valid := splitReference(reference)
		ok := true
		switch {
		case flags.Has("f"), !flags.Has("vn") && !hasSubscript && !in.stored(name).Declared() && in.HasFunction(reference):
			delete(in.functions, reference)
		case !valid && flags.Has("v"):
			ok = in.reject("unset: %q is not a valid name", reference)
		case !valid:
		case flags.Has("n"):
			ok = in.libraryBuiltin("unset", "-n", in.storedName(name)) == 0
		case hasSubscript:
			ok = in.unsetElement(name, subscript)
		default:
			ok = in.unsetVariable(name)
		}
		if !ok {
			status = 1
		}
	}
	return status
}

func (in *Interpreter) unsetVariable(name string) bool {
	if in.stored(name).Kind == expand.NameRef {
		name, _ = in.resolve(name)
	}
	if in.stored(name).ReadOnly {
		return in.reject("unset: %s: readonly variable", name)
	}
	in.adopt(name)
	if in.libraryBuiltin("unset", "-v", in.storedName(name)) != 0 {
		return false
	}
	if in.isLocal(name) {
		in.changeAttributes(name, func(a *attributes) { *a = attributes{} })
	} else {
		delete(in.attributeScope(in.key(name)), in.key(name))
	}
	return true
}

func (in *Interpreter) unsetElement(name, subscript string) bool {
	name, v := in.resolve(name)
	if !v.IsSet() {
		return true
	} else if v.ReadOnly {
		return in.unsetVariable(name) // which says so
	}
	whole := subscript == "@" || subscript == "*"
	if whole && v.Kind == expand.Indexed {
		return in.SetList(name, nil, -1)
	}
	subscript = in.expandSubscript(subscript)
	if v.Kind == expand.Associative && whole { // which the runner would take for every key
		a := assignment{name: name, isList: true}
		for _, key := range in.orderedKeys(name, v) {
			if key != subscript {
				a.list = append(a.list, element{subscript: key, hasSubscript: true, value: v.Map[key]})
			}
		}
		return in.assign(a)
	}
	if v.Kind != expand.Associative && !whole {
		index, ok := in.index(name, subscript, nextIndex(v))
		if !ok {
			return false
		}
		subscript = strconv.Itoa(index)
	}
	in.adopt(name)
	return in.libraryBuiltin("unset", "-v", in.storedName(name)+"["+subscript+"]") == 0
}
