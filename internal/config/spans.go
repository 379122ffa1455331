package config

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2/unstable"
)

// maxKeyDepth is more than the length of any path that the format has. What lies
// deeper is never reported, and indexing it would take quadratic time.
const maxKeyDepth = 10

// A span is where a key and its value stand in a file, in bytes.
type span struct{ key, value, end int }

func pathKey(path []string) string { return strings.Join(path, "\x00") }

// indexSpans maps each key path of a valid TOML text to where it first stands.
func indexSpans(text []byte) map[string]span {
	spans := map[string]span{}
	elements := map[string]int{} // how many [[tables]] each array has so far

	// descend follows a dotted key, and returns its path and its last part's span.
	descend := func(path []string, node *unstable.Node) ([]string, span) {
		var at span
		for parts := node.Key(); parts.Next() && len(path) < maxKeyDepth; {
			if n := elements[pathKey(path)]; n > 0 {
				path = append(slices.Clip(path), strconv.Itoa(n-1))
			}
			part := parts.Node()
			path = append(slices.Clip(path), string(part.Data))
			at = span{int(part.Raw.Offset), int(part.Raw.Offset), int(part.Raw.Offset)}
			if _, seen := spans[pathKey(path)]; !seen {
				spans[pathKey(path)] = at
			}
		}
		return path, at
	}
	var value func(path []string, at span, node *unstable.Node)
	pair := func(table []string, node *unstable.Node) {
		path, at := descend(table, node)
		value(path, at, node.Value())
	}
	value = func(path []string, at span, node *unstable.Node) {
		if node.Raw.Length > 0 {
			at.value, at.end = int(node.Raw.Offset), int(node.Raw.Offset+node.Raw.Length)
		}
		spans[pathKey(path)] = at
		for i, children := 0, node.Children(); children.Next() && len(path) < maxKeyDepth; i++ {
			if node.Kind == unstable.InlineTable {
				pair(path, children.Node())
			} else {
				element := at
				if raw := children.Node().Raw; raw.Length > 0 {
					element.key = int(raw.Offset)
				}
				value(append(slices.Clip(path), strconv.Itoa(i)), element, children.Node())
			}
		}
	}

	var parser unstable.Parser
	parser.Reset(text)
	var table []string
	for parser.NextExpression() {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			pair(table, node)
		case unstable.Table:
			table, _ = descend(nil, node)
		case unstable.ArrayTable:
			array, at := descend(nil, node)
			table = slices.Concat(array, []string{strconv.Itoa(elements[pathKey(array)])})
			elements[pathKey(array)]++
			spans[pathKey(table)] = at
		}
	}
	return spans
}

// literalOffset maps an offset into a string's value to one into the TOML
// literal that spells it.
func literalOffset(literal []byte, offset int) int {
	if len(literal) < 2 || literal[0] != '"' && literal[0] != '\'' {
		return 0
	}
	at := 1
	if bytes.HasPrefix(literal, bytes.Repeat(literal[:1], 3)) {
		at = len(literal) - len(bytes.TrimPrefix(literal[3:], []byte("\n")))
	}
	for at < len(literal)-1 {
		spelled, decoded := 1, 1
		if literal[0] == '"' && literal[at] == '\\' {
			spelled, decoded = escapeSize(literal[at:])
		}
		if offset < decoded {
			break
		}
		at, offset = at+spelled, offset-decoded
	}
	return at
}

// escapeSize gives the length of the escape that text starts with, and of what
// it stands for.
func escapeSize(text []byte) (spelled, decoded int) {
	if rest := bytes.TrimLeft(text[1:], " \t\n"); len(rest) < len(text)-1 {
		return len(text) - len(rest), 0
	}
	digits := map[byte]int{'x': 2, 'u': 4, 'U': 8}[text[1]]
	code, _ := strconv.ParseInt(string(text[2:2+digits]), 16, 32)
	return 2 + digits, utf8.RuneLen(rune(code))
}
