package config

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"devctl/sys/prose"
)

// maxDuration keeps any sum or doubling of durations far from overflow.
const maxDuration = 365 * 24 * time.Hour

// A selfDecoder decodes itself, and describes itself for the schema.
type selfDecoder interface {
	decode(l *loader, at Place, raw any)
	schema() *Schema
}

// decode stores raw, a value from the TOML decoder, in v. It reports whatever
// doesn't fit and goes on, so that one run shows every mistake.
func (l *loader) decode(at Place, raw any, v reflect.Value, f field) {
	if c, ok := v.Addr().Interface().(selfDecoder); ok {
		c.decode(l, at, raw)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		l.decode(at, raw, v.Elem(), f)
	case reflect.Struct:
		l.decodeTable(at, raw, v, f)
	case reflect.Map:
		table, ok := expect[map[string]any](l, at, raw, f.describeTable())
		if !ok {
			return
		}
		v.Set(reflect.MakeMapWithSize(v.Type(), len(table)))
		name, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		for key, value := range table {
			name.SetString(key)
			element.SetZero()
			l.decode(at.Key(key), value, element, f)
			v.SetMapIndex(name, element)
		}
	case reflect.Slice:
		array, ok := expect[[]any](l, at, raw, "an array")
		if !ok {
			return
		}
		v.Set(reflect.MakeSlice(v.Type(), len(array), len(array)))
		for i, value := range array {
			l.decode(at.Index(i), value, v.Index(i), f)
		}
	case reflect.Bool:
		if value, ok := expect[bool](l, at, raw, "true or false"); ok {
			v.SetBool(value)
		}
	case reflect.String:
		text, ok := l.text(at, raw)
		if allowed := f.enum(); ok && allowed != nil && !slices.Contains(allowed, text) {
			l.reject(at, fmt.Sprintf("%s must be %s, not %q", at, joinOr(allowed), text), prose.Suggest(text, slices.Values(allowed)))
		} else if ok {
			v.SetString(text)
		}
	default:
		l.decodeNumber(at, raw, v, f)
	}
}

func (l *loader) decodeTable(at Place, raw any, v reflect.Value, f field) {
	shape := l.layouts.of(v.Type())
	v.Set(shape.defaults)
	table, isTable := raw.(map[string]any)
	if !isTable && shape.alone != nil {
		l.decode(at, raw, v.FieldByIndex(shape.alone.index), *shape.alone)
	} else if !isTable {
		l.mismatch(at, raw, f.describeTable())
	}
	for key, value := range table {
		if f := shape.field(key); f != nil {
			l.decode(at.Key(key), value, v.FieldByIndex(f.index), *f)
		} else if !l.full() {
			meant, hint := l.guessKey(key, v.Type())
			l.failKey(at.Key(key), fmt.Sprintf("unknown key %q in %s", key, at), hint)
			if _, given := table[meant]; !given {
				l.markRejected(at.Key(meant))
			}
		}
	}
}

// guessKey finds the key that an unknown one was meant to be, if it can, knowing
// what other tools call the same things.
func (l *loader) guessKey(key string, table reflect.Type) (meant, hint string) {
	elsewhere := map[string]string{
		"cmd": "command", "cmds": "command", "run": "command", "script": "command",
		"deps": "dependencies", "depends": "dependencies", "depends_on": "dependencies", "needs": "dependencies",
		"environment": "env", "dotenv": "env_files", "cwd": "dir", "working_dir": "dir", "desc": "description",
		"healthcheck": "health", "inputs": "sources", "generates": "outputs",
	}
	shape, task, service := l.layouts.of(table), l.layouts.of(reflect.TypeFor[Task]()), l.layouts.of(reflect.TypeFor[Service]())
	switch {
	case shape == task && service.field(key) != nil:
		return "", "it is for services, not tasks"
	case shape == service && key == "timeout_seconds":
		return "", `did you mean "startup.timeout_seconds"?`
	case shape == service && task.field(key) != nil:
		return "", "it is for tasks, not services"
	case shape == service && l.layouts.of(reflect.TypeFor[Container]()).field(key) != nil:
		return "container", fmt.Sprintf("did you mean %q?", "container."+key)
	}
	meant = elsewhere[key]
	if shape.field(meant) == nil {
		meant = prose.Nearest(key, slices.Values(shape.keys()))
	}
	if meant == "" {
		return "", "the keys here are " + strings.Join(shape.keys(), ", ")
	}
	return meant, fmt.Sprintf("did you mean %q?", meant)
}

func (l *loader) decodeNumber(at Place, raw any, v reflect.Value, f field) {
	whole, isWhole := raw.(int64)
	number, ok := float64(whole), isWhole
	switch {
	case isWhole:
	case v.Kind() == reflect.Int:
		l.mismatch(at, raw, "a whole number")
	default:
		number, ok = expect[float64](l, at, raw, "a number")
	}
	if !ok {
		return
	}
	most := float64(math.MaxInt32)
	if v.Kind() == reflect.Int64 {
		most = float64(maxDuration / f.unit())
	}
	switch least, bounded := f.minimum(); {
	case bounded && number < least:
		l.reject(at, fmt.Sprintf("%s must be at least %v", at, least), "")
	case !bounded && number <= 0:
		l.reject(at, fmt.Sprintf("%s must be more than 0", at), "")
	case number > most || math.IsNaN(number):
		l.reject(at, fmt.Sprintf("%s must be at most %.0f", at, most), "")
	case v.Kind() == reflect.Float64:
		v.SetFloat(number)
	case v.Kind() == reflect.Int64:
		v.SetInt(int64(math.Ceil(number * float64(f.unit()))))
	default:
		v.SetInt(whole)
	}
}

// text decodes a string, refusing what can't be what the user meant.
func (l *loader) text(at Place, raw any) (string, bool) {
	text, ok := expect[string](l, at, raw, "a string")
	switch {
	case strings.ContainsRune(text, 0):
		l.reject(at, fmt.Sprintf("%s holds a NUL character, which no program can be given", at), "")
	case mangledWindowsPath(text):
		l.reject(at, fmt.Sprintf(`%s looks like a Windows path whose \t or \n became a control character`, at), "put it in 'single quotes', or use /")
	default:
		return text, ok
	}
	return "", false
}

// mangledWindowsPath detects "C:\temp", which TOML reads as C:<tab>emp.
func mangledWindowsPath(text string) bool {
	for i := 1; i+2 < len(text); i++ {
		if text[i] != ':' || text[i-1] < 'A' || text[i-1] > 'Z' || text[i+2] < 'a' || text[i+2] > 'z' {
			continue
		}
		if i == 1 && text[i+1] == '\n' {
			return true
		}
		if (i == 1 || strings.IndexByte(` "'=;`, text[i-2]) >= 0) && strings.IndexByte("\t\b\f\r", text[i+1]) >= 0 {
			return true
		}
	}
	return false
}

func expect[T any](l *loader, at Place, raw any, want string) (T, bool) {
	value, ok := raw.(T)
	if !ok {
		l.mismatch(at, raw, want)
	}
	return value, ok
}

func (l *loader) mismatch(at Place, raw any, want string) {
	got, hint := "a date", ""
	switch raw := raw.(type) {
	case string:
		got = "a string"
		switch {
		case want == "an array":
			hint = fmt.Sprintf("write [%q]", raw)
		case strings.Contains(want, "number") && strings.ContainsAny(raw, "0123456789"):
			hint = "write just the number, with no quotes"
		case want == "true or false":
			hint = "write it with no quotes"
		}
	case int64:
		got = "a number"
	case float64:
		got = "a fraction"
	case bool:
		got = fmt.Sprint(raw)
	case []any:
		got = "an array"
	case map[string]any:
		got = "a table"
	}
	if want == "a string" && got != "an array" && got != "a table" {
		hint = "put it in quotes"
	}
	l.reject(at, fmt.Sprintf("%s must be %s, not %s", at, want, got), hint)
}

// joinOr formats a choice, as in "a, b or c".
func joinOr(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
