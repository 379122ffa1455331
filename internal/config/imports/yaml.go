package imports

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxValues bounds a YAML file with its aliases spelled out, which can double it on each line.
const maxValues = 100_000

// A shape is what kind of YAML a value is.
type shape uint8

const (
	null shape = iota
	scalar
	list
	mapping
)

// A value is a piece of JSON or YAML, with aliases and merge keys resolved. Scalars stay as
// they were typed, since version 1.10 is not 1.1. Aliases share a value, so none is
// ever changed. Its methods take nil for a value that isn't there.
type value struct {
	origin
	shape shape
	key   string // its own, in a mapping
	text  string
	tag   string
	plain bool // a scalar without quotes
	items []*value
	size  int // the values in it, itself included
}

func (v *value) is(shape shape) bool { return v != nil && v.shape == shape }

func (v *value) get(path ...string) *value {
	for _, key := range path {
		if !v.is(mapping) {
			return nil
		}
		i := v.index(key)
		if i < 0 {
			return nil
		}
		v = v.items[i]
	}
	return v
}

func (v *value) index(key string) int {
	return slices.IndexFunc(v.items, func(item *value) bool { return item.key == key })
}

func (v *value) String() string {
	if v == nil {
		return ""
	}
	return v.text
}

// each gives the items of a list or mapping, or a scalar as a list of one.
func (v *value) each() []*value {
	switch {
	case v == nil:
		return nil
	case v.shape == scalar:
		return []*value{v}
	}
	return v.items
}

// texts gives the scalars among each.
func (v *value) texts() (texts []string) {
	for _, item := range v.each() {
		if item.is(scalar) && !v.is(mapping) {
			texts = append(texts, item.text)
		}
	}
	return texts
}

type yamlReader struct {
	file    string
	anchors map[string]*value
	err     error
}

// parseYAML reads a file that must be a mapping. notMapping is the error if it isn't.
func parseYAML(file string, text []byte, notMapping string) (*value, error) {
	tokens := lexer.Tokenize(string(text))
	if depth(tokens) > maxDepth {
		return nil, origin{file: file}.problem("its brackets are nested more than %d deep", maxDepth)
	}
	parsed, err := parser.Parse(tokens, 0)
	// The error's own text shows the lines around it, which may hold secrets.
	var located interface {
		GetToken() *token.Token
		GetMessage() string
	}
	if errors.As(err, &located) && located.GetToken() != nil {
		at, cause := origin{file: file, line: located.GetToken().Position.Line}, located.GetMessage()
		if strings.Contains(cause, "'\t'") {
			cause = "it is indented with a tab; use spaces"
		} else if lines := strings.Split(string(text), "\n"); at.line > 0 && at.line <= len(lines) && strings.Contains(lines[at.line-1], "\u00a0") {
			cause = "it has a non-breaking space; replace it with a plain one"
		}
		return nil, at.problem("this is not YAML: %s", printable(cause))
	} else if err != nil {
		return nil, origin{file: file}.problem("this is not YAML")
	}
	r := yamlReader{file: file, anchors: map[string]*value{}}
	var whole *value
	for _, document := range parsed.Docs {
		if v := r.read(document.Body); v.is(mapping) {
			whole = overlay(whole, v)
		} else if _, directive := document.Body.(*ast.DirectiveNode); !v.is(null) && !directive {
			r.fail(v.origin, "%s", notMapping)
		}
	}
	return whole, r.err
}

// maxDepth bounds nested brackets, for which the parser takes quadratic time and memory.
const maxDepth = 100

func depth(tokens token.Tokens) (deepest int) {
	open := 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			open++
		case token.SequenceEndType, token.MappingEndType:
			open--
		}
		deepest = max(deepest, open)
	}
	return deepest
}

func (r *yamlReader) fail(at origin, format string, args ...any) {
	if r.err == nil {
		r.err = at.problem(format, args...)
	}
}

func (r *yamlReader) read(node ast.Node) *value {
	v := &value{origin: origin{file: r.file}, size: 1}
	if node == nil || r.err != nil {
		return v
	}
	if t := node.GetToken(); t != nil {
		v.line, v.column, v.text = t.Position.Line, t.Position.Column, t.Value
	}
	switch node := node.(type) {
	case *ast.NullNode, *ast.CommentGroupNode:
		v.text = ""
	case *ast.AnchorNode:
		v = r.read(node.Value)
		r.anchors[r.read(node.Name).text] = v
	case *ast.AliasNode:
		name := r.read(node.Value).text
		if anchored := r.anchors[name]; anchored != nil {
			return anchored
		}
		r.fail(v.origin, "the alias *%s has no anchor above it", printable(name))
	case *ast.TagNode:
		*v = *r.read(node.Value)
		v.tag = node.Start.Value
	case *ast.MappingKeyNode:
		return r.read(node.Value)
	case *ast.LiteralNode:
		v.shape, v.text = scalar, node.Value.Value
	case *ast.SequenceNode:
		v.shape, v.text = list, ""
		for _, item := range node.Values {
			v.items = append(v.items, r.read(item))
		}
	case *ast.MappingNode:
		r.readPairs(v, node.Values)
	case *ast.MappingValueNode:
		r.readPairs(v, []*ast.MappingValueNode{node})
	default:
		kind := node.GetToken().Type
		v.shape, v.plain = scalar, kind != token.SingleQuoteType && kind != token.DoubleQuoteType
	}
	if v.size == 1 {
		for _, item := range v.items {
			v.size += item.size
		}
	}
	if len(v.items) > maxItems {
		r.fail(v.origin, "this has more than %d items", maxItems)
	} else if v.size > maxValues {
		r.fail(v.origin, "with its aliases spelled out it has more than %d values", maxValues)
	}
	return v
}

// readPairs fills a mapping. Its own keys win over merged ones, and of those, the first.
func (r *yamlReader) readPairs(v *value, pairs []*ast.MappingValueNode) {
	v.shape, v.text = mapping, ""
	index := map[string]int{}
	put := func(item *value, own bool) {
		if i, taken := index[item.key]; !taken {
			index[item.key], v.items = len(v.items), append(v.items, item)
		} else if own {
			v.items[i] = item
		}
	}
	for _, pair := range pairs {
		key, item := r.read(pair.Key), *r.read(pair.Value)
		if !pair.Key.IsMergeKey() {
			item.key, item.origin = key.text, key.origin
			put(&item, true)
			continue
		}
		sources := []*value{&item}
		if item.is(list) {
			sources = item.items
		}
		for _, source := range sources {
			if !source.is(mapping) {
				r.fail(key.origin, "<< takes a mapping, or a list of them")
			}
			for _, merged := range source.items {
				put(merged, false)
			}
		}
	}
}
