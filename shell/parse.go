package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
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

func (src source) syntaxError(mistake *compat.Mistake) error {
	return &SyntaxError{src.originalOffset(int(mistake.Pos.Offset())), int(mistake.Pos.Line()), src.withKeys(mistake.Message)}
}

func (src source) withKeys(text string) string {
	for i, key := range src.keys {
		// Where a backslash or another dollar took the stand-in's own, the key is plain text.
		text = strings.ReplaceAll(text, standInText(i)[1:], strings.TrimPrefix(key, "$"))
	}
	return text
}

// script returns the parsed script, with its values in place.
func (src source) script() (*compat.Script, error) {
	script, mistake := compat.Parse(src.text)
	if mistake != nil {
		return nil, src.syntaxError(mistake)
	}
	if len(src.keys) > 0 {
		syntax.Walk(script.File, src.fill)
		script.Show = func(text string) string { return src.fillText(text, Quote) }
	}
	return script, nil
}

func (c Command) parse() (*syntax.File, error) {
	script, err := c.source().script()
	if err != nil {
		return nil, err
	}
	return script.File, nil
}

// checked returns the parsed script, unless it has something that is refused.
func (c Command) checked() (*compat.Script, error) {
	src := c.source()
	script, err := src.script()
	if err != nil {
		return nil, err
	}
	if refusal := compat.Check(script); refusal != nil {
		return nil, src.syntaxError(refusal)
	}
	return script, nil
}

// fill replaces the stand-ins directly below node.
func (src source) fill(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Word:
		for i, part := range node.Parts {
			if exp, ok := part.(*syntax.ParamExp); ok && losesQuotes(exp) && contains(exp, holdsValue) {
				node.Parts[i] = &syntax.DblQuoted{Left: exp.Pos(), Right: exp.Rbrace, Parts: []syntax.WordPart{exp}}
			}
		}
		node.Parts = src.fillParts(node.Parts)
	case *syntax.DblQuoted:
		node.Parts = src.fillParts(node.Parts)
	case *syntax.ExtGlob:
		node.Pattern.Value = src.fillText(node.Pattern.Value, compat.EscapePattern)
	case *syntax.Redirect:
		if node.Hdoc != nil && isQuoted(node.Word) {
			src.fillQuotedDocument(node)
		}
	}
	return true
}

// losesQuotes reports whether an expansion is split whatever is quoted inside it, as ${x/a/"b"} and ${x:="b"} are.
func losesQuotes(exp *syntax.ParamExp) bool {
	return exp.Repl != nil || exp.Exp != nil && strings.HasSuffix(exp.Exp.Op.String(), "=")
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
					parts[i] = compat.Value(src.values[src.keys[key]], part)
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
		text, redirect.Op = compat.StripTabs(text), syntax.Hdoc
	}
	redirect.Hdoc = exactly(src.fillText(text, identity))
}
