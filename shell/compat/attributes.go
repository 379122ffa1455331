package compat

import (
	"slices"
	"strconv"
	"strings"
)

// The library has no -i, -l or -u, and can't take an export back.

// attributes are what a variable has beyond the runner's record of it.
type attributes struct {
	integer, lower, upper bool
	unexported            bool      // whatever the runner says
	readOnly              bool      // of a local, which the runner would let no other local shadow
	lastKey               *addedKey // of an associative array
}

// attributeScope returns the attributes of the scope that has a variable.
func (in *Interpreter) attributeScope(key string) map[string]attributes {
	for i := range slices.Backward(in.frames) {
		if _, ok := in.frames[i].locals[key]; ok {
			return in.frames[i].locals
		}
	}
	return in.globalAttributes()
}

func (in *Interpreter) globalAttributes() map[string]attributes {
	if in.globals == nil {
		in.globals = map[string]attributes{}
	}
	return in.globals
}

func (in *Interpreter) attributesOf(name string) attributes {
	key := in.key(name)
	return in.attributeScope(key)[key]
}

func (in *Interpreter) changeAttributes(name string, change func(*attributes)) {
	key := in.key(name)
	scope := in.attributeScope(key)
	a := scope[key]
	change(&a)
	scope[key] = a
}

// isLocal reports whether the current function has declared a variable.
func (in *Interpreter) isLocal(name string) bool {
	f := in.functionFrame()
	if f == nil {
		return false
	}
	_, ok := f.locals[in.key(name)]
	return ok
}

// isShadowed reports whether any running function has declared a variable.
func (in *Interpreter) isShadowed(name string) bool {
	key := in.key(name)
	return slices.ContainsFunc(in.frames, func(f frame) bool {
		_, ok := f.locals[key]
		return ok
	})
}

// converted returns what a variable with these attributes holds after = or +=.
func (in *Interpreter) converted(a attributes, old, value string, appends bool) string {
	if a.integer {
		n := in.integer(value)
		if appends {
			n += in.integer(old)
		}
		return strconv.Itoa(n)
	}
	if appends {
		value = old + value
	}
	switch {
	case a.lower:
		return in.changeCase(value, false, true, nil)
	case a.upper:
		return in.changeCase(value, true, true, nil)
	}
	return value
}

// flagsOf returns a variable's attributes as declare's letters, in bash's order.
func (in *Interpreter) flagsOf(name string) string {
	a, stored := in.attributesOf(name), in.variable(name).Flags()
	var flags []byte
	for _, letter := range []byte("aAinrxlu") {
		has := strings.IndexByte(stored, letter) >= 0 && (letter != 'x' || !a.unexported)
		if has || letter == 'i' && a.integer || letter == 'l' && a.lower || letter == 'u' && a.upper {
			flags = append(flags, letter)
		}
	}
	return string(flags)
}
