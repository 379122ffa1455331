package config

import (
	"reflect"
	"slices"
)

// merge lays over on base, both tables of type t (nil if the format has no such
// table): tables merge by key, and anything else is replaced. A shorthand below a
// table counts as the table that it stands for, so that giving a one-line task
// an env doesn't take its command away.
func (l *loader) merge(at Place, base, over map[string]any, t reflect.Type) {
	for key, value := range over {
		below, given := base[key]
		overTable, isTable := value.(map[string]any)
		if !given || !isTable {
			base[key] = value
			continue
		}
		inner := l.layouts.member(t, key)
		baseTable, isTable := below.(map[string]any)
		if !isTable {
			baseTable = l.expandShorthand(at.Key(key), below, inner)
			base[key] = baseTable
		}
		l.merge(at.Key(key), baseTable, overTable, inner)
	}
}

// expandShorthand returns the table that a shorthand stands for, or else an empty one.
func (l *loader) expandShorthand(at Place, shorthand any, t reflect.Type) map[string]any {
	if t == nil || !isTable(t) {
		return map[string]any{}
	}
	alone := l.layouts.of(t).alone
	if alone == nil || alone.key == "" {
		return map[string]any{}
	}
	for _, f := range at.Scope.files {
		f.implied[pathKey(at.Key(alone.key).path())] = true
	}
	return map[string]any{alone.key: shorthand}
}

// member gives the type of a key's value in a table of type t, or nil.
func (ls layouts) member(t reflect.Type, key string) reflect.Type {
	switch {
	case t != nil && t.Kind() == reflect.Map:
		t = t.Elem()
	case t != nil && isTable(t) && ls.of(t).field(key) != nil:
		t = ls.of(t).field(key).typ
	default:
		return nil
	}
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// find gives the span of a path in the file, where a shorthand may leave out one of its keys.
func (f *file) find(path []string) (span, bool) {
	at, found := f.spans()[pathKey(path)]
	for i := 0; !found && i < len(path); i++ {
		if f.implied[pathKey(path[:i+1])] {
			at, found = f.spans()[pathKey(slices.Concat(path[:i], path[i+1:]))]
		}
	}
	return at, found
}
