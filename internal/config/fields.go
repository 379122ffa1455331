package config

import (
	"reflect"
	"strconv"
	"strings"
	"time"
)

// A field is one key of a table, as the tags in model.go describe it.
type field struct {
	key   string
	index []int
	typ   reflect.Type
	tag   reflect.StructTag
}

// A layout is the keys of one kind of table.
type layout struct {
	fields   []field
	alone    *field        // the field that a value that isn't a table sets
	defaults reflect.Value // the struct with no key given
}

// layouts caches each type's layout, so that its tags are read once.
type layouts map[reflect.Type]*layout

func (ls layouts) of(t reflect.Type) *layout {
	if l := ls[t]; l != nil {
		return l
	}
	l := &layout{defaults: reflect.New(t).Elem()}
	ls[t] = l
	ls.collect(l, t, nil)
	return l
}

func (ls layouts) collect(l *layout, t reflect.Type, outer []int) {
	for i := range t.NumField() {
		member := t.Field(i)
		f := field{member.Tag.Get("key"), append(outer[:len(outer):len(outer)], i), member.Type, member.Tag}
		if member.Anonymous {
			ls.collect(l, member.Type, f.index)
			continue
		}
		if _, ok := member.Tag.Lookup("alone"); ok {
			l.alone = &f
		}
		if f.key == "" {
			continue
		}
		l.fields = append(l.fields, f)
		if text := member.Tag.Get("default"); text != "" {
			f.setDefault(l.defaults.FieldByIndex(f.index), text)
		} else if isTable(member.Type) {
			l.defaults.FieldByIndex(f.index).Set(ls.of(member.Type).defaults)
		}
	}
}

// DefaultService returns a service with no key given.
func DefaultService() Service {
	return layouts{}.of(reflect.TypeFor[Service]()).defaults.Interface().(Service)
}

// isTable reports whether t is a struct that is decoded key by key.
func isTable(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[selfDecoder]())
}

func (f field) setDefault(v reflect.Value, text string) {
	number, _ := strconv.ParseInt(text, 10, 64)
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(text == "true")
	case reflect.String:
		v.SetString(text)
	case reflect.Int64:
		v.SetInt(number * int64(f.unit()))
	default:
		v.SetInt(number)
	}
}

func (f field) unit() time.Duration {
	if strings.HasSuffix(f.key, "_ms") {
		return time.Millisecond
	}
	return time.Second
}

// describeTable says, for an error, what the field's table should look like.
func (f field) describeTable() string {
	if example := f.tag.Get("example"); example != "" {
		return "a table, such as " + example
	}
	return "a table"
}

func (f field) enum() []string {
	if list := f.tag.Get("enum"); list != "" {
		return strings.Split(list, ",")
	}
	return nil
}

func (f field) minimum() (float64, bool) {
	least, err := strconv.ParseFloat(f.tag.Get("min"), 64)
	return least, err == nil
}

func (l *layout) field(key string) *field {
	for i := range l.fields {
		if l.fields[i].key == key {
			return &l.fields[i]
		}
	}
	return nil
}

func (l *layout) keys() []string {
	keys := make([]string, len(l.fields))
	for i, f := range l.fields {
		keys[i] = f.key
	}
	return keys
}
