package portable

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// mask replaces each byte of a reference, which keeps the offsets. The parser takes it for a letter.
const mask = '\x01'

// unquote returns what a word of source expands to, as far as that is written out.
func unquote(source string, w *syntax.Word) word {
	u := unquoter{source: source}
	u.parts(w.Parts, false)
	return word{int(w.Pos().Offset()), string(u.text), u.origins}
}

type unquoter struct {
	source  string
	text    []byte
	origins []int
}

func (u *unquoter) parts(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		at := int(part.Pos().Offset())
		switch part := part.(type) {
		case *syntax.Lit:
			u.literal(part.Value, at, func(b byte) bool { return !quoted || strings.IndexByte("$`\"\\", b) >= 0 })
		case *syntax.SglQuoted:
			u.literal(part.Value, at, func(byte) bool { return false })
		case *syntax.DblQuoted:
			u.parts(part.Parts, true)
		default:
			u.add(unknown, at)
		}
	}
}

// literal adds text that the parser found from offset at on, without each
// backslash that escapes the next byte.
func (u *unquoter) literal(text string, at int, escapes func(byte) bool) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && escapes(text[i+1]) {
			i++
		}
		// The source also has quotes, CRs and continued lines, which text lacks.
		at += strings.IndexByte(u.source[at:], text[i]) + 1
		if text[i] != mask {
			u.add(text[i:i+1], at-1)
		} else if i == 0 || text[i-1] != mask {
			u.add(unknown, at-1)
		}
	}
}

func (u *unquoter) add(text string, origin int) {
	u.text = append(u.text, text...)
	for range len(text) {
		u.origins = append(u.origins, origin)
	}
}
