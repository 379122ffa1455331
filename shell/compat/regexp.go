package compat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/posixre"
)

// The library hands =~ to Go's regexp as it is. bash uses POSIX's: the longest
// match wins, \d is a d, a backslash in brackets is itself, and . takes a newline.

var errBackReference = errors.New(`=~ has no back-references such as \1 here; compare the parts of BASH_REMATCH, or use grep -E`)

func (in *Interpreter) matchRegexp(subject string, w *syntax.Word) int {
	var t regexpTranslator
	t.bytewise = in.CountsBytes()
	for _, p := range in.joinedPieces(w, bare) {
		for _, r := range t.widen(p.text) {
			t.chars, t.quoted = append(t.chars, r), append(t.quoted, p.kind == quoted)
		}
	}
	expr, err := t.translate()
	if errors.Is(err, errBackReference) {
		in.Refuse(err.Error())
		return 2
	}
	flags := ""
	if in.options[noCaseMatch] {
		flags = "(?i)"
	}
	compiled, compileErr := posixre.Compile(flags + expr)
	if err != nil || compileErr != nil {
		return in.Fail(2, "[[: %s is not a regular expression", t.narrow(string(t.chars)))
	}
	var groups []string
	subject = t.widen(subject)
	for _, match := range compiled.FindAll([]byte(subject), 1) {
		for span := range slices.Chunk(match, 2) { // both are -1 for a group that took no part
			groups = append(groups, t.narrow(subject[max(0, span[0]):max(0, span[1])]))
		}
	}
	if in.stored("BASH_REMATCH").Local {
		in.Refuse("a local BASH_REMATCH is not supported, since bash 5.2 never fills one; copy the matches into a local array")
		return 2
	}
	in.SetList("BASH_REMATCH", groups, -1)
	return statusOf(groups != nil)
}

type regexpTranslator struct {
	chars    []rune
	quoted   []bool
	bytewise bool
}

// wideByte plus a byte above ASCII stands for it where a character is a byte.
const wideByte = 0xe000

func (t *regexpTranslator) widen(text string) string {
	if !t.bytewise {
		return text
	}
	var wide strings.Builder
	for _, b := range []byte(text) {
		if b < utf8.RuneSelf {
			wide.WriteByte(b)
		} else {
			wide.WriteRune(wideByte + rune(b))
		}
	}
	return wide.String()
}

func (t *regexpTranslator) narrow(text string) string {
	if !t.bytewise {
		return text
	}
	var narrow []byte
	for _, r := range text {
		narrow = append(narrow, byte(r))
	}
	return string(narrow)
}

var errNoRegexp = errors.New("not a regular expression")

func (t *regexpTranslator) translate() (string, error) {
	var out string
	var groups []int // where each open one starts in out
	atom := -1       // where the last thing that can be repeated starts
	for i := 0; i < len(t.chars); i++ {
		r, start := t.chars[i], len(out)
		switch {
		case t.quoted[i], r == ')' && len(groups) == 0:
			out += regexp.QuoteMeta(string(r))
		case strings.ContainsRune("*+?{", r):
			repeat := string(r)
			if r == '{' {
				bounds, _, closed := strings.Cut(string(t.chars[i+1:]), "}")
				if !closed || bounds == "" || strings.Trim(bounds, "0123456789,") != "" {
					return "", errNoRegexp
				}
				repeat, i = strings.Replace("{"+bounds+"}", "{,", "{0,", 1), i+len(bounds)+1
			}
			if atom < 0 {
				return "", errNoRegexp
			}
			out, start = out[:atom]+"(?:"+out[atom:]+")"+repeat, atom
		case r == '(':
			out, groups, start = out+"(", append(groups, start), -1
		case r == ')':
			out, start, groups = out+")", groups[len(groups)-1], groups[:len(groups)-1]
		case r == '|', r == '^', r == '$':
			out, start = out+string(r), -1
		case r == '.':
			out += "."
		case r == '[':
			class, length := t.bracket(i + 1)
			if length == 0 {
				return "", errNoRegexp
			}
			out, i = out+class, i+length
		case r == '\\':
			i++
			if i == len(t.chars) {
				return "", errNoRegexp
			} else if '1' <= t.chars[i] && t.chars[i] <= '9' {
				return "", errBackReference
			}
			out += regexpEscape(t.chars[i])
		default:
			out += regexp.QuoteMeta(string(r))
		}
		atom = start
	}
	return out, nil
}

// regexpEscape translates what GNU's regexps allow after a backslash.
func regexpEscape(r rune) string {
	switch r {
	case 'w':
		return `[\pL\d_]`
	case 'W':
		return `[^\pL\d_]`
	case 's':
		return "[" + posixre.Class("space") + "]"
	case 'S':
		return "[^" + posixre.Class("space") + "]"
	case 'b', 'B':
		return `\` + string(r)
	case '<':
		return posixre.WordStart
	case '>':
		return posixre.WordEnd
	case '`':
		return `\A`
	case '\'':
		return `\z`
	}
	return regexp.QuoteMeta(string(r))
}

// bracket translates what follows a [. The length is 0 if nothing closes it.
func (t *regexpTranslator) bracket(from int) (class string, length int) {
	class, first := "[", from
	if from < len(t.chars) && t.chars[from] == '^' {
		class, first = "[^", from+1
	}
	for i := first; i < len(t.chars); i++ {
		r := t.chars[i]
		if r == ']' && i > first {
			return class + "]", i + 1 - from
		}
		if rest := string(t.chars[i:]); strings.HasPrefix(rest, "[:") {
			name, _, closed := strings.Cut(rest[2:], ":]")
			if !closed {
				return "", 0
			}
			class, i = class+posixre.Class(name), i+len(name)+3
			continue
		}
		// [.a.] and [=a=] are the character itself.
		if rest := t.chars[i:]; len(rest) > 1 && r == '[' && (rest[1] == '.' || rest[1] == '=') {
			if len(rest) < 5 || rest[3] != rest[1] || rest[4] != ']' {
				return "", 0
			}
			class, i = class+fmt.Sprintf(`\x{%x}`, rest[2]), i+4
			continue
		}
		if strings.ContainsRune(`\[]^`, r) {
			class += `\`
		}
		class += string(r)
	}
	return "", 0
}
