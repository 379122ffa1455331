package config

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A date is any of TOML's dates and times. The format takes them only as text.
type date struct{}

// An origin is how a table was defined, which decides what may add to it.
type origin uint8

const (
	implicit origin = iota // by a longer [header]
	header
	arrayHeader
	dottedKey
)

// A tableBuilder is a table that is being built.
type tableBuilder struct {
	values map[string]any
	open   map[string]*tableBuilder // the tables below it, but for inline ones; of an [[array]], the last
	origin origin
}

// parseTOML decodes a text to plain maps. It replaces toml.Unmarshal, whose search
// for repeated keys takes quadratic time and gives no typed error to explain. With
// 10,000 tasks, running one takes 0.1 s against 0.4 s, and running all 6% less time.
func parseTOML(text []byte) (map[string]any, *flaw) {
	var parser unstable.Parser
	parser.Reset(text)
	root := &tableBuilder{values: map[string]any{}}
	var bad *flaw
	for current := root; bad == nil && parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.KeyValue:
			bad = current.set(node)
		case unstable.Table:
			current, bad = root.enter(node, header)
		case unstable.ArrayTable:
			current, bad = root.enter(node, arrayHeader)
		}
	}
	if err, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset := len(text)
		if len(err.Highlight) > 0 {
			offset = int(parser.Range(err.Highlight).Offset)
		}
		cause, fix := explainSyntax(text, offset, err.Message)
		bad = &flaw{offset, cause, fix}
	}
	return root.values, bad
}

func (b *tableBuilder) addTable(key string, how origin) *tableBuilder {
	child := &tableBuilder{values: map[string]any{}, origin: how}
	if b.open == nil {
		b.open = map[string]*tableBuilder{}
	}
	b.open[key] = child
	if how == arrayHeader {
		earlier, _ := b.values[key].([]any)
		b.values[key] = append(earlier, child.values)
	} else {
		b.values[key] = child.values
	}
	return child
}

// enter finds or makes the table that a header names.
func (b *tableBuilder) enter(node *unstable.Node, kind origin) (*tableBuilder, *flaw) {
	for parts := node.Key(); parts.Next(); {
		key, how := string(parts.Node().Data), implicit
		if parts.IsLast() {
			how = kind
		}
		child := b.open[key]
		switch _, taken := b.values[key]; {
		case !taken, child != nil && how == arrayHeader && child.origin == arrayHeader:
			child = b.addTable(key, how)
		case child != nil && how == implicit:
		case child != nil && how == header && child.origin == implicit:
			child.origin = header
		default:
			return nil, b.repeated(parts.Node())
		}
		b = child
	}
	return b, nil
}

// set adds a key = value pair.
func (b *tableBuilder) set(pair *unstable.Node) (bad *flaw) {
	for parts := pair.Key(); parts.Next(); {
		key := string(parts.Node().Data)
		switch _, taken := b.values[key]; {
		case !taken && parts.IsLast():
			b.values[key], bad = valueOf(pair.Value())
		case !taken:
			b = b.addTable(key, dottedKey)
		case !parts.IsLast() && b.open[key] != nil && b.open[key].origin == dottedKey:
			b = b.open[key]
		default:
			return b.repeated(parts.Node())
		}
	}
	return bad
}

func (b *tableBuilder) repeated(key *unstable.Node) *flaw {
	remedy := "keep one, or join them"
	if b.open[string(key.Data)] == nil {
		remedy = "a value can't be set again or added to; keep one, or write it all as one [table]"
	}
	return &flaw{int(key.Raw.Offset), fmt.Sprintf("%q is already defined above", key.Data), remedy}
}

func valueOf(node *unstable.Node) (any, *flaw) {
	switch text := string(node.Data); node.Kind {
	case unstable.String:
		return text, nil
	case unstable.Bool:
		return text == "true", nil
	case unstable.Integer, unstable.Float:
		if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
			return whole, nil
		} else if strings.HasSuffix(text, "nan") {
			return math.NaN(), nil
		}
		number, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		return number, nil
	case unstable.Array:
		array := []any{}
		for children := node.Children(); children.Next(); {
			element, bad := valueOf(children.Node())
			if bad != nil {
				return nil, bad
			}
			array = append(array, element)
		}
		return array, nil
	case unstable.InlineTable:
		table := tableBuilder{values: map[string]any{}}
		for children := node.Children(); children.Next(); {
			if bad := table.set(children.Node()); bad != nil {
				return nil, bad
			}
		}
		return table.values, nil
	}
	return date{}, nil
}

// explainSyntax gives the usual cause of the parser's error, which has no type, and its fix.
func explainSyntax(text []byte, offset int, message string) (cause, fix string) {
	start := bytes.LastIndexByte(text[:offset], '\n') + 1
	before := string(text[start:offset])
	rest, _, _ := bytes.Cut(text[offset:], []byte("\n"))
	after := string(rest)
	_, value, assigns := strings.Cut(before, "=")
	unquoted := assigns && !strings.ContainsAny(value, `"'`) && strings.TrimSpace(value+after) != ""
	if cause, fix := explainStray(before, after); cause != "" {
		return cause, fix
	}
	switch {
	case strings.HasPrefix(after, "\r") || strings.Contains(message, "carriage return"):
		return loneCarriageReturn, useLineFeeds
	case strings.Contains(message, "escape"):
		return message, "a backslash stays as it is inside 'single quotes'"
	case strings.Contains(message, "new lines"):
		return "this string is not closed on its line", "add the quote, or use ''' for several lines"
	case strings.Contains(message, "incomplete"):
		return message, "close its bracket"
	case strings.Contains(message, "table name") && after != "":
		return message, `put a name with other than letters, digits, _ and - in quotes, as in [tasks."test:unit"]`
	case strings.Contains(message, "after key"):
		return message, `TOML is key = "value", and a key with other than letters, digits, _ and - goes in quotes`
	case strings.Contains(message, "expected ','") && !unquoted:
		return message, "add the comma, or close the bracket"
	case assigns && regexp.MustCompile(`^(True|False|TRUE|FALSE)\b`).MatchString(after):
		return "write true and false in lower case, and other text in quotes", ""
	case unquoted:
		return "this value is not a number, true or false", "put it in quotes"
	case assigns && strings.HasPrefix(message, "expected newline"):
		return "the value ends before this", "if it holds quotes of its own, put it in the other kind, or in '''"
	}
	return message, ""
}
