package compat

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// In ${x////-} the third slash starts the pattern. The library's parser takes
// it for the end of an empty one.

func keepSlashPattern(exp *syntax.ParamExp, text string) {
	replace := exp.Repl
	if replace == nil || !replace.All || replace.Orig != nil {
		return
	}
	if replace.With == nil {
		if strings.HasSuffix(text[:min(len(text), int(exp.Rbrace.Offset()))], "///") {
			replace.Orig = word(literal("/"))
		}
		return
	}
	parts := replace.With.Parts
	replace.Orig, replace.With = word(literal("/")), nil
	for i, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			if at := indexUnescaped(lit.Value, '/'); at >= 0 {
				replace.Orig.Parts = append(replace.Orig.Parts, literal(lit.Value[:at]))
				replace.With = word(append([]syntax.WordPart{literal(lit.Value[at+1:])}, parts[i+1:]...)...)
				return
			}
		}
		replace.Orig.Parts = append(replace.Orig.Parts, part)
	}
}

func indexUnescaped(text string, b byte) int {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case b:
			return i
		case '\\':
			i++
		}
	}
	return -1
}
