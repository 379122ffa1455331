package coreutils

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/itchyny/gojq"
)

// A keyOrder gives objects the order of keys that gojq's maps lose. It matters:
// jq is used to edit files such as package.json, where "exports" depends on it.
//
// An object that was read keeps its order. One that the filter made takes the
// order of the most similar object that was read, or written in the filter.
type keyOrder struct {
	lasting, current shapes         // of the filter and its variables; of this input
	mentions         map[string]int // the order in which the filter first has each name
}

type shapes struct {
	byObject map[unsafe.Pointer][]string // the pointer keeps the object's address from reuse
	byKey    map[string][][]string       // the orders that have each key
}

// maxShapes bounds the orders that are compared for each key.
const maxShapes = 16

func newKeyOrder() *keyOrder {
	o := &keyOrder{mentions: map[string]int{}}
	o.forget()
	return o
}

// keep makes what has been recorded outlast forget.
func (o *keyOrder) keep() {
	o.lasting = o.current
	o.forget()
}

func (o *keyOrder) forget() {
	o.current = shapes{map[unsafe.Pointer][]string{}, map[string][][]string{}}
}

func identity(object map[string]jsonValue) unsafe.Pointer {
	return reflect.ValueOf(object).UnsafePointer()
}

// record notes an order, and the object that has it, if there is one.
func (o *keyOrder) record(object map[string]jsonValue, keys []string) {
	if object != nil {
		o.current.byObject[identity(object)] = keys
	}
	for _, key := range keys {
		known := o.current.byKey[key]
		if len(known) < maxShapes && !slices.ContainsFunc(known, func(other []string) bool { return slices.Equal(other, keys) }) {
			o.current.byKey[key] = append(known, keys)
		}
	}
}

func (o *keyOrder) recorded(object map[string]jsonValue) []string {
	if keys, ok := o.current.byObject[identity(object)]; ok {
		return keys
	}
	return o.lasting.byObject[identity(object)]
}

// keys orders an object's keys. origin is the input's object at the same path, or nil.
func (o *keyOrder) keys(object, origin map[string]jsonValue) []string {
	if keys := o.recorded(object); keys != nil {
		return keys
	}
	keys := slices.Sorted(maps.Keys(object))
	model := o.closest(object, keys, o.recorded(origin))
	places := map[string]int{}
	for i, key := range model {
		places[key] = i - len(model)
	}
	place := func(key string) int { return cmp.Or(places[key], o.mentions[key], len(o.mentions)+1) }
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(place(a), place(b)) })
	return keys
}

// closest returns the order that has most of an object's keys, and then fewest others.
func (o *keyOrder) closest(object map[string]jsonValue, keys, origin []string) (best []string) {
	bestShared := 0
	seen := map[*string]bool{}
	consider := func(orders ...[]string) {
		for _, order := range orders {
			if len(order) == 0 || seen[&order[0]] {
				continue
			}
			seen[&order[0]] = true
			shared := 0
			for _, key := range order {
				if _, ok := object[key]; ok {
					shared++
				}
			}
			if shared > bestShared || shared == bestShared && len(order) < len(best) {
				best, bestShared = order, shared
			}
		}
	}
	for _, key := range keys {
		consider(o.lasting.byKey[key]...)
	}
	if bestShared == len(keys) && len(best) == len(keys) {
		return best // the filter spells it out
	}
	best, bestShared = nil, 0
	clear(seen)
	consider(origin)
	if bestShared > 0 && (bestShared == len(origin) || bestShared == len(keys)) {
		return origin // with keys added or removed
	}
	for _, key := range keys {
		consider(o.current.byKey[key]...)
		consider(o.lasting.byKey[key]...)
	}
	return best
}

// keysValue is keys for a filter, which has checked that value is an object.
func (o *keyOrder) keysValue(value jsonValue) jsonValue {
	object, _ := value.(map[string]jsonValue)
	keys := []jsonValue{}
	for _, key := range o.keys(object, nil) {
		keys = append(keys, key)
	}
	return keys
}

// inOrder gives an object the order of a list that has each of its keys at least once.
func (o *keyOrder) inOrder(value, list jsonValue) jsonValue {
	object, _ := value.(map[string]jsonValue)
	names, _ := list.([]jsonValue)
	var keys []string
	seen := map[string]bool{}
	for _, name := range names {
		if key, _ := name.(string); !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
	}
	o.record(object, keys)
	return value
}

// orderedBuiltins replace those of gojq that go through an object in the order of sorted keys.
const orderedBuiltins = `
def keys_unsorted: if type == "object" then _ordered_keys else keys end;
def _each: if type == "object" then .[_ordered_keys[]] else .[] end;
def map(f): [_each | f];
def add: reduce _each as $x (null; . + $x);
def to_entries: [keys_unsorted[] as $k | {key: $k, value: .[$k]}];
def _from_entries: from_entries;
def from_entries: map([.] | _from_entries | keys[0]) as $keys | _from_entries | _in_order($keys);
def with_entries(f): to_entries | map(f) | from_entries;
def _flatten: flatten;
def flatten: [_each] | _flatten;
def recurse: ., (_each? | recurse);
def paths: path(recurse) | select(length > 0);
def paths(f): . as $in | paths | select(. as $p | $in | getpath($p) | f);
def leaf_paths: paths(scalars);
def _join($glue): join($glue);
def join($glue): [_each] | _join($glue);
def tojson: _ordered_json;
def tostring: if type == "string" then . else tojson end;
.`

// parse reads a filter, and makes it go through objects in order.
func (o *keyOrder) parse(filter string) (*gojq.Query, error) {
	query, err := gojq.Parse(cmp.Or(filter, "."))
	if err != nil {
		return nil, err
	}
	o.adapt(reflect.ValueOf(query))
	builtins, err := gojq.Parse(orderedBuiltins)
	if err != nil {
		return nil, err
	}
	o.record(nil, []string{"key", "value"})
	query.FuncDefs = append(builtins.FuncDefs, query.FuncDefs...)
	return query, nil
}

// adapt walks the syntax tree, for which gojq has no visitor.
func (o *keyOrder) adapt(node reflect.Value) {
	switch node.Kind() {
	case reflect.Slice:
		for i := range node.Len() {
			o.adapt(node.Index(i))
		}
	case reflect.Pointer:
		if node.IsNil() {
			return
		}
		for i := range node.Elem().NumField() {
			o.adapt(node.Elem().Field(i))
		}
		switch node := node.Interface().(type) {
		case *gojq.Term:
			formatInOrder(node)
			iterateInOrder(node)
		case *gojq.Index:
			o.mention(node.Name, node.Str)
		case *gojq.Object:
			var keys []string
			for _, entry := range node.KeyVals {
				keys = append(keys, o.mention(entry.Key, entry.KeyString))
			}
			o.record(nil, keys)
		}
	}
}

// mention notes a key that the filter writes bare, as a variable or in quotes, and returns it.
func (o *keyOrder) mention(name string, quoted *gojq.String) string {
	if quoted != nil {
		name = quoted.Str
	} else if name != "" && name[0] == '$' {
		name = name[1:]
	}
	if o.mentions[name] == 0 {
		o.mentions[name] = len(o.mentions) + 1
	}
	return name
}

// formatInOrder turns a format that takes any value as text, such as "@base64", into "(tostring | @base64)".
func formatInOrder(term *gojq.Term) {
	if term.Type != gojq.TermTypeFormat || term.Str != nil || !slices.Contains([]string{"@base64", "@base32", "@uri", "@html"}, term.Format) {
		return
	}
	text := &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: "tostring"}}
	format := &gojq.Term{Type: gojq.TermTypeFormat, Format: term.Format}
	piped := &gojq.Query{Left: &gojq.Query{Term: text}, Op: gojq.OpPipe, Right: &gojq.Query{Term: format}}
	*term = gojq.Term{Type: gojq.TermTypeQuery, Query: piped, SuffixList: term.SuffixList}
}

// iterateInOrder turns each "x[]" of a term into "(x | _each)".
func iterateInOrder(term *gojq.Term) {
	for {
		i := slices.IndexFunc(term.SuffixList, func(s *gojq.Suffix) bool { return s.Iter })
		if i < 0 {
			return
		}
		before, after := *term, term.SuffixList[i+1:]
		before.SuffixList = term.SuffixList[:i]
		each := &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: "_each"}}
		if len(after) > 0 && after[0].Optional {
			each.SuffixList, after = after[:1], after[1:]
		}
		piped := &gojq.Query{Left: &gojq.Query{Term: &before}, Op: gojq.OpPipe, Right: &gojq.Query{Term: each}}
		*term = gojq.Term{Type: gojq.TermTypeQuery, Query: piped, SuffixList: after}
	}
}
