package compat

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The library quotes a string in the shortest way. Each of bash's printf %q,
// ${x@Q} and declare -p has a way of its own.

// Quote returns text as one word of this shell or of bash.
func Quote(text string) string {
	special := func(r rune) bool { return !isNameChar(r) && !strings.ContainsRune("@%+=:,./-", r) }
	switch {
	case text != "" && !strings.ContainsFunc(text, special):
		return text
	case utf8.ValidString(text) && !strings.Contains(text, "\r"):
		return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	quoted := []byte("$'")
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' {
			quoted = fmt.Appendf(quoted, `\x%02x`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + "'"
}

// ansiQuoted returns text as $'...', if it has a character that can't be printed.
func (in *Interpreter) ansiQuoted(text string) (string, bool) {
	chars := in.chars(text)
	if !slices.ContainsFunc(chars, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return "", false
	}
	const named, letters = "\a\b\x1b\f\n\r\t\v\\'", `abEfnrtv\'`
	quoted := []byte("$'")
	for i, r := range chars {
		switch at := strings.IndexRune(named, r); {
		case at >= 0:
			quoted = append(quoted, '\\', letters[at])
		case unicode.IsGraphic(r):
			quoted = utf8.AppendRune(quoted, r)
		default:
			for _, b := range []byte(fromChars(chars[i : i+1])) {
				quoted = fmt.Appendf(quoted, `\%03o`, b)
			}
		}
	}
	return string(quoted) + "'", true
}

func (in *Interpreter) singleQuoted(text string) string {
	if quoted, ok := in.ansiQuoted(text); ok {
		return quoted
	} else if text == "'" {
		return `\'`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (in *Interpreter) doubleQuoted(text string) string {
	if quoted, ok := in.ansiQuoted(text); ok {
		return quoted
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(text) + `"`
}

func (in *Interpreter) backslashQuoted(text string) string {
	if quoted, ok := in.ansiQuoted(text); ok {
		return quoted
	} else if text == "" {
		return "''"
	}
	var quoted []byte
	for i, b := range []byte(text) {
		if b == ',' || isSpecialAt(text, i) {
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, b)
	}
	return string(quoted)
}

func isSpecialAt(text string, i int) bool {
	switch text[i] {
	case '#':
		return i == 0
	case '~':
		return i == 0 || text[i-1] == '=' || text[i-1] == ':'
	}
	return strings.IndexByte(" !\"$&'()*;<>?[\\]^`{|}", text[i]) >= 0
}

func (in *Interpreter) needsQuotes(text string) bool {
	_, unprintable := in.ansiQuoted(text)
	for i := range len(text) {
		if isSpecialAt(text, i) {
			return true
		}
	}
	return unprintable
}
