package shell

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// standIn starts the name of a variable that holds a value's place while a
// script is parsed. The key's number follows.
const standIn = "devctl_value_"

// source is a script made ready for the parser: with stand-ins, and without CRs at line ends.
type source struct {
	text   string
	keys   []string
	values map[string]string
	edits  []edit
}

// edit is one replacement, by its offsets in the source and in the original.
type edit struct{ start, end, originalStart, originalEnd int }

func standInText(key int) string { return "${" + standIn + strconv.Itoa(key) + "}" }

func (c Command) source() source {
	src := source{text: c.Script, values: c.Values}
	if len(c.Values) == 0 && !strings.Contains(c.Script, "\r\n") {
		return src
	}
	src.keys = c.keys()
	var text strings.Builder
	for at := 0; at < len(c.Script); {
		rest, start, length := c.Script[at:], text.Len(), 1
		if key := slices.IndexFunc(src.keys, func(key string) bool { return strings.HasPrefix(rest, key) }); key >= 0 {
			text.WriteString(standInText(key))
			length = len(src.keys[key])
		} else if !strings.HasPrefix(rest, "\r\n") {
			text.WriteByte(rest[0])
			at++
			continue
		}
		src.edits = append(src.edits, edit{start, text.Len(), at, at + length})
		at += length
	}
	src.text = text.String()
	return src
}

func (src source) originalOffset(offset int) int {
	for _, e := range slices.Backward(src.edits) {
		if offset >= e.end {
			return e.originalEnd + offset - e.end
		} else if offset >= e.start {
			return e.originalStart
		}
	}
	return offset
}

var parsers = sync.Pool{New: func() any { return syntax.NewParser() }}

// parse returns the syntax tree with the stand-ins still in it.
func (src source) parse() (*syntax.File, error) {
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	file, err := parser.Parse(strings.NewReader(src.text), "")
	if err == nil {
		return file, nil
	}
	pos, message := syntax.Pos{}, err.Error()
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		pos, message = e.Pos, e.Text
	} else if e, ok := errors.AsType[syntax.LangError](err); ok {
		pos, message = e.Pos, "the shell doesn't support "+e.Feature
	}
	return nil, &SyntaxError{Offset: src.originalOffset(int(pos.Offset())), Message: src.withKeys(message)}
}

func (src source) withKeys(text string) string {
	for i, key := range src.keys {
		// Where a backslash or another dollar took the stand-in's own, the key is plain text.
		text = strings.ReplaceAll(text, standInText(i)[1:], strings.TrimPrefix(key, "$"))
	}
	return text
}

// parse returns the script's syntax tree, with its values in place.
func (c Command) parse() (*syntax.File, error) {
	src := c.source()
	file, err := src.parse()
	if err == nil && len(src.keys) > 0 {
		syntax.Walk(file, src.fill)
	}
	return file, err
}

// fill turns the stand-ins directly below node into single-quoted text. The
// interpreter takes that literally even in double quotes and here-documents.
func (src source) fill(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Word:
		for i, part := range node.Parts {
			// The interpreter splits all of ${x:-...}, whatever is quoted inside.
			if exp, ok := part.(*syntax.ParamExp); ok && (exp.Exp != nil || exp.Repl != nil) && contains(exp, holdsValue) {
				node.Parts[i] = quoted(exp)
			}
		}
		node.Parts = src.fillParts(node.Parts)
	case *syntax.DblQuoted:
		node.Parts = src.fillParts(node.Parts)
	case *syntax.ExtGlob:
		node.Pattern.Value = src.fillText(node.Pattern.Value, escapePattern)
	case *syntax.Redirect:
		if node.Hdoc != nil && isQuoted(node.Word) {
			src.fillQuotedDocument(node)
		}
	}
	return true
}

func holdsValue(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.ParamExp:
		return strings.HasPrefix(parameterName(node), standIn)
	case *syntax.SglQuoted:
		return strings.Contains(node.Value, standIn)
	}
	return false
}

func identity(s string) string { return s }

func (src source) fillParts(parts []syntax.WordPart) []syntax.WordPart {
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.ParamExp:
			if number, ok := strings.CutPrefix(parameterName(part), standIn); ok {
				if key, err := strconv.Atoi(number); err == nil && key < len(src.keys) {
					parts[i] = &syntax.SglQuoted{Value: src.values[src.keys[key]]}
				}
			}
		case *syntax.SglQuoted:
			if part.Left.IsValid() { // else it is a value already
				part.Value = src.fillText(part.Value, func(value string) string {
					if part.Dollar {
						return strings.ReplaceAll(value, `\`, `\\`)
					}
					return value
				})
			}
		case *syntax.Lit:
			part.Value = src.withKeys(part.Value)
		}
	}
	return parts
}

func (src source) fillText(text string, escape func(string) string) string {
	if !strings.Contains(text, standIn) {
		return text
	}
	var pairs []string
	for i, key := range src.keys {
		pairs = append(pairs, standInText(i), escape(src.values[key]))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func isQuoted(delimiter *syntax.Word) bool {
	return delimiter.Lit() == "" || strings.Contains(delimiter.Lit(), `\`)
}

func (src source) fillQuotedDocument(redirect *syntax.Redirect) {
	text := redirect.Hdoc.Lit()
	if redirect.Op == syntax.DashHdoc { // now, so that a value keeps its own tabs
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = strings.TrimLeft(line, "\t")
		}
		text, redirect.Op = strings.Join(lines, "\n"), syntax.Hdoc
	}
	redirect.Hdoc = exactly(src.fillText(text, identity))
}
