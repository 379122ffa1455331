package config

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// What the counts tag of a key says about its node's fingerprint. A key without
// the tag counts by its value, so a new key can't be forgotten.
const (
	countsNot      = "no"       // the node's result doesn't depend on it
	countsResolved = "resolved" // by what it resolves to, which package resolve adds
	countsEach     = "each"     // as one part for each of its entries
)

// A Renderer gives the text of values that may hold references.
type Renderer interface {
	Command(Command) string
	Env(Env) string
}

// Settings gives the keys of a task or service that count by their value, as
// text. One that is unset is left out.
func Settings[T Task | Service](node *T, renderer Renderer) map[string]string {
	r, settings := rendering{renderer}, map[string]string{}
	value := reflect.ValueOf(node).Elem()
	for _, f := range countedFields(value.Type()) {
		member := value.FieldByIndex(f.index)
		switch {
		case member.IsZero():
		case f.tag.Get("counts") == countsEach:
			for key, text := range r.entries(member) {
				settings[f.key+"."+key] = text
			}
		default:
			settings[f.key] = r.text(member)
		}
	}
	return settings
}

var counted sync.Map // reflect.Type to []field

func countedFields(t reflect.Type) []field {
	if fields, ok := counted.Load(t); ok {
		return fields.([]field)
	}
	var fields []field
	for _, member := range reflect.VisibleFields(t) {
		_, alone := member.Tag.Lookup("alone")
		key, counts := member.Tag.Get("key"), member.Tag.Get("counts")
		if (key != "" || alone) && counts != countsNot && counts != countsResolved {
			fields = append(fields, field{key, member.Index, member.Type, member.Tag})
		}
	}
	counted.Store(t, fields)
	return fields
}

type rendering struct{ Renderer }

// text renders a value so that no two different ones look alike.
func (r rendering) text(v reflect.Value) string {
	switch typed := v.Interface().(type) {
	case Command:
		return r.Command(typed)
	case Text:
		return r.Command(Command{Argv: []Text{typed}})
	case Template:
		return fmt.Sprintf("%q", typed.Raw)
	case Env:
		return r.Env(typed)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return "&" + r.text(v.Elem())
	case reflect.Struct, reflect.Map:
		return fmt.Sprintf("%q", r.entries(v))
	case reflect.Slice:
		items := make([]string, v.Len())
		for i := range items {
			items[i] = r.text(v.Index(i))
		}
		return "[" + strings.Join(items, " ") + "]"
	}
	return fmt.Sprintf("%q", fmt.Sprint(v))
}

// entries renders the entries of a table, or the keys of a struct that are set.
func (r rendering) entries(v reflect.Value) map[string]string {
	entries := map[string]string{}
	if v.Kind() == reflect.Map {
		for key, value := range v.Seq2() {
			entries[key.String()] = r.text(value)
		}
		return entries
	}
	for _, f := range countedFields(v.Type()) {
		if member := v.FieldByIndex(f.index); !member.IsZero() {
			entries[f.key] = r.text(member)
		}
	}
	return entries
}
