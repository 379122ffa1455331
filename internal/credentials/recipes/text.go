package recipes

import (
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"
)

// Text is a config string with everything resolved but recipe outputs.
type Text []Part

// A Part is one of a Literal, a Value, or the Output of a Recipe. The latter
// two are escaped for the place where they stand.
type Part struct {
	Literal string `json:",omitempty"` // the user's own text
	Value   string `json:",omitempty"` // a resolved reference or variable
	Recipe  string `json:",omitempty"`
	Output  string `json:",omitempty"`
}

// Needs returns the sorted names of the recipes that t refers to.
func (t Text) Needs() []string {
	var names []string
	for _, part := range t {
		if part.Recipe != "" {
			names = append(names, part.Recipe)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// An outputSet holds the outputs of several recipes, by recipe and output.
type outputSet map[string]map[string]string

// value returns what a part that isn't a Literal stands for.
func (s outputSet) value(part Part) string {
	if part.Recipe != "" {
		return s[part.Recipe][part.Output]
	}
	return part.Value
}

// values returns all that t's parts stand for, to be kept out of errors.
func (s outputSet) values(t Text) []string {
	values := make([]string, len(t))
	for i, part := range t {
		values[i] = s.value(part)
	}
	return values
}

func (s outputSet) escaped(t Text, escape func(string) string) string {
	var out strings.Builder
	for _, part := range t {
		out.WriteString(part.Literal)
		out.WriteString(escape(s.value(part)))
	}
	return out.String()
}

func (s outputSet) plain(t Text) string {
	return s.escaped(t, func(value string) string { return value })
}

// header refuses what a header can't carry, since it has no way to escape it.
func (s outputSet) header(t Text) (string, error) {
	value := s.plain(t)
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return "", errors.New("the value holds a line break or another control character, which a header can't carry")
	}
	return value, nil
}

// json escapes a value that stands between quotes. One that stands bare goes in
// as it is if it is a single JSON value, such as a port, and else as a string.
func (s outputSet) json(t Text) string {
	var out strings.Builder
	var inString, afterBackslash bool
	for _, part := range t {
		if part.Literal != "" {
			out.WriteString(part.Literal)
			for _, r := range part.Literal {
				inString = inString != (r == '"' && !afterBackslash)
				afterBackslash = r == '\\' && !afterBackslash
			}
			continue
		}
		value := s.value(part)
		quoted, _ := json.Marshal(value) // a string always encodes
		switch {
		case inString:
			out.Write(quoted[1 : len(quoted)-1])
		case json.Valid([]byte(value)):
			out.WriteString(value)
		default:
			out.Write(quoted)
		}
	}
	return out.String()
}

// url escapes each value for the piece of the URL that it stands in. Values
// that make up the origin go in as they are.
func (s outputSet) url(t Text) (string, error) {
	var out string
	for i, part := range t {
		value := s.value(part)
		_, afterScheme, hasScheme := strings.Cut(out, "://")
		switch {
		case part.Literal != "":
			value = part.Literal
		case !hasScheme:
		case strings.ContainsAny(afterScheme, "?#"):
			value = url.QueryEscape(value)
		case strings.Contains(afterScheme, "/"):
			if value == "." || value == ".." {
				return "", errors.New("a value in the url's path is a dot segment, which would lead to another path")
			}
			value = url.PathEscape(value)
		case endsUserinfo(t[i+1:]):
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		case part.Recipe != "" && strings.ContainsAny(value, `/?#@\`):
			return "", errors.New("a recipe's output in the url's host holds more than a host and port")
		}
		out += value
	}
	return out, nil
}

// endsUserinfo reports whether the rest of a URL has an "@" before its path.
func endsUserinfo(rest Text) bool {
	for _, part := range rest {
		if i := strings.IndexAny(part.Literal, "@/?#"); i >= 0 {
			return part.Literal[i] == '@'
		}
	}
	return false
}

// URL returns a Text that needs no recipe as a URL.
func (t Text) URL() (string, error) { return outputSet{}.url(t) }
