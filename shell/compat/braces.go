package compat

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The library takes $x{a,b} for ${x}a ${x}b.
// bash expands braces as text, before it reads anything else in the word.

func (in *Interpreter) braces(w *syntax.Word) (words []*syntax.Word) {
	hasBrace := slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && strings.Contains(lit.Value, "{")
	})
	split := *w
	if !hasBrace || !in.options[braceExpand] || !syntax.SplitBraces(&split) {
		return []*syntax.Word{w}
	}
	for alternative, err := range expand.BracesSeq(nil, &split) {
		if err != nil {
			in.Refuse(err.Error() + "; count with for ((...))")
			return nil
		}
		words = append(words, word(rejoin(alternative.Parts)...))
	}
	return words
}

// rejoin merges the parts that would have been one if they had been written side by side.
func rejoin(parts []syntax.WordPart) (out []syntax.WordPart) {
	for _, part := range parts {
		lit, ok := part.(*syntax.Lit)
		if !ok {
			out = append(out, part)
			continue
		}
		text := lit.Value
		if last := len(out) - 1; last >= 0 {
			switch before := out[last].(type) {
			case *syntax.Lit:
				out, text = out[:last], before.Value+text
			case *syntax.ParamExp:
				if before.Short && syntax.ValidName(before.Param.Value) {
					rest := strings.TrimLeftFunc(text, isNameChar)
					longer := *before
					longer.Param = literal(before.Param.Value + text[:len(text)-len(rest)])
					out[last], text = &longer, rest
				}
			}
		}
		if text != "" {
			out = append(out, literal(text))
		}
	}
	return out
}

func isNameChar(r rune) bool {
	return r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}
