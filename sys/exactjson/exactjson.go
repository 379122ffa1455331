// Package exactjson is encoding/json for strings that need not be UTF-8, such as
// variables, commands and paths. Their bytes come back as they were, where
// encoding/json would put U+FFFD.
//
// Each such byte travels as one of the last 128 code points, which are for private
// use. Other text is encoded as usual. A type that has a MarshalJSON method is
// left to it.
package exactjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"unicode/utf8"
)

// The byte b, from 0x80 up, travels as the code point base+b.
const (
	base        = 0x10FF00
	firstEscape = base + utf8.RuneSelf
	escapeStart = "\xf4\x8f" // how each begins in UTF-8
)

// Marshal encodes a value that holds no interface and no cycle.
func Marshal[T any](value T) ([]byte, error) {
	convert(reflect.ValueOf(&value).Elem(), escape)
	return json.Marshal(value)
}

// Unmarshal decodes what Marshal gave.
func Unmarshal[T any](data []byte) (T, error) {
	var value T
	if err := json.Unmarshal(data, &value); err != nil {
		return value, err
	}
	if bytes.Contains(data, []byte(escapeStart)) {
		convert(reflect.ValueOf(&value).Elem(), unescape)
	}
	return value, nil
}

func isEscape(r rune) bool { return r >= firstEscape }

func escape(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, isEscape) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || isEscape(r) {
			r, size = base+rune(text[0]), 1
		}
		out.WriteRune(r)
		text = text[size:]
	}
	return out.String()
}

func unescape(text string) string {
	if !strings.ContainsFunc(text, isEscape) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isEscape(r) {
			out.WriteByte(byte(r - base))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// convert passes each string in v through change. It copies whatever v refers
// to, which others may share.
func convert(v reflect.Value, change func(string) string) {
	t := v.Type()
	if v.IsZero() || t.Implements(reflect.TypeFor[json.Marshaler]()) {
		return
	}
	converted := func(v reflect.Value) reflect.Value {
		fresh := reflect.New(v.Type()).Elem()
		fresh.Set(v)
		convert(fresh, change)
		return fresh
	}
	switch t.Kind() {
	case reflect.String:
		v.SetString(change(v.String()))
	case reflect.Pointer:
		v.Set(converted(v.Elem()).Addr())
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() || t.Field(i).Anonymous && field.Kind() == reflect.Struct {
				convert(field, change)
			}
		}
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return
		}
		v.Set(reflect.AppendSlice(reflect.MakeSlice(t, 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			convert(v.Index(i), change)
		}
	case reflect.Map:
		fresh := reflect.MakeMapWithSize(t, v.Len())
		for key, value := range v.Seq2() {
			fresh.SetMapIndex(converted(key), converted(value))
		}
		v.Set(fresh)
	}
}
