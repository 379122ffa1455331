package coreutils

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"devctl/shell/posixre"
)

// wordClass is the inside of a class of the characters that words are made of.
const wordClass = `\pL\p{Nd}_`

// translator rewrites a POSIX regular expression, with GNU's escapes, in Go's syntax.
type translator struct {
	extended bool
	rest     string
	out      []byte
	atom     int   // where the last thing that can be repeated begins in out, or -1
	repeated bool  // that thing already has a repetition
	groups   []int // where the open groups begin in out
	atStart  bool  // of the pattern, a group or an alternative
}

func translate(pattern string, extended bool) (string, error) {
	t := translator{extended: extended, rest: pattern, atom: -1, atStart: true}
	for t.rest != "" {
		if err := t.step(); err != nil {
			return "", err
		}
	}
	if len(t.groups) > 0 {
		return "", errors.New("a ( is not closed")
	}
	return string(t.out), nil
}

func (t *translator) next() string {
	_, size := utf8.DecodeRuneInString(t.rest)
	char := t.rest[:size]
	t.rest = t.rest[size:]
	return char
}

func (t *translator) step() error {
	atStart := t.atStart
	t.atStart = false
	char := t.next()
	escaped := char == `\`
	if escaped {
		char = t.next()
	}
	switch {
	case char == "":
		return errors.New("it ends in a backslash")
	case strings.ContainsAny(char, "(){|+?") && escaped != t.extended:
		// These are operators when escaped in a basic pattern, and when bare in an extended one.
		return t.operator(char)
	case escaped:
		return t.escape(char)
	case char == "*":
		t.repeat(char, char)
	case char == ".":
		t.add(char)
	case char == "[":
		return t.bracket()
	case char == "^" && (t.extended || atStart),
		char == "$" && (t.extended || t.rest == "" || strings.HasPrefix(t.rest, `\)`) || strings.HasPrefix(t.rest, `\|`)):
		t.add(char)
		if !t.extended {
			t.atom = -1
		}
	default:
		t.add(regexp.QuoteMeta(char))
	}
	return nil
}

func (t *translator) add(atom string) {
	t.atom, t.repeated = len(t.out), false
	t.out = append(t.out, atom...)
}

// repeat applies a repetition. With nothing before it, a basic pattern takes it for the text literal.
func (t *translator) repeat(repetition, literal string) {
	switch {
	case t.atom < 0 && t.extended:
	case t.atom < 0:
		t.add(regexp.QuoteMeta(literal))
	case t.repeated: // to Go, a** is an error and a+? is lazy
		t.out = append(t.out[:t.atom], "(?:"+string(t.out[t.atom:])+")"+repetition...)
	default:
		t.out, t.repeated = append(t.out, repetition...), true
	}
}

func (t *translator) operator(char string) error {
	switch char {
	case "(":
		t.groups = append(t.groups, len(t.out))
		t.out, t.atom, t.atStart = append(t.out, '('), -1, true
	case "|":
		t.out, t.atom, t.atStart = append(t.out, '|'), -1, true
	case ")":
		switch last := len(t.groups) - 1; {
		case last >= 0:
			t.add(")")
			t.atom, t.groups = t.groups[last], t.groups[:last]
		case t.extended:
			t.add(`\)`)
		default:
			return errors.New(`a \) closes nothing`)
		}
	case "{":
		return t.interval()
	default:
		t.repeat(char, char)
	}
	return nil
}

func (t *translator) interval() error {
	closer := `\}`
	if t.extended {
		closer = "}"
	}
	after := strings.TrimLeft(t.rest, "0123456789,")
	bounds := t.rest[:len(t.rest)-len(after)]
	least, most, isRange := strings.Cut(bounds, ",")
	after, closed := strings.CutPrefix(after, closer)
	switch {
	case t.extended && !closed, !t.extended && t.atom < 0:
		t.add(`\{`)
		return nil
	case !closed || bounds == "" || strings.Contains(most, ","):
		return errors.New("a count is not like {2}, {2,} or {2,5}")
	}
	// Go takes a count with a leading zero for text.
	plain := func(n string) string { return cmp.Or(strings.TrimLeft(n, "0"), "0") }
	bounds = plain(least)
	if isRange {
		bounds += ","
	}
	if most != "" {
		bounds += plain(most)
	}
	t.rest = after
	t.repeat("{"+bounds+"}", "")
	return nil
}

func (t *translator) escape(char string) error {
	switch char {
	case "w":
		t.add("[" + wordClass + "]")
	case "W":
		t.add("[^" + wordClass + "]")
	case "s":
		t.add("[[:space:]]")
	case "S":
		t.add("[^[:space:]]")
	case "b":
		t.add(`\b`)
	case "<":
		t.add(posixre.WordStart)
	case ">":
		t.add(posixre.WordEnd)
	case "`":
		t.add("^")
	case "'":
		t.add("$")
	case "B":
		t.add(`\B`)
	case "1", "2", "3", "4", "5", "6", "7", "8", "9":
		return errors.New("devctl's portable version has no back-references")
	default:
		t.add(regexp.QuoteMeta(char))
	}
	return nil
}

// bracket translates a bracket expression, in which a backslash is an ordinary character.
func (t *translator) bracket() error {
	var class strings.Builder
	class.WriteString("[")
	if rest, negated := strings.CutPrefix(t.rest, "^"); negated {
		t.rest = rest
		class.WriteString("^")
	}
	for start, first := t.rest, true; ; first = false {
		switch char := t.next(); {
		case char == "":
			return errors.New("a [ is not closed")
		case char == "]" && !first:
			if inside := start[:len(start)-len(t.rest)-1]; len(inside) > 2 && inside[0] == ':' && strings.HasSuffix(inside, ":") {
				return fmt.Errorf("a class is written [[%s]]", inside)
			}
			t.add(class.String() + "]")
			return nil
		case char == "[" && strings.IndexAny(t.rest, ":.=") == 0:
			name, rest, closed := strings.Cut(t.rest[1:], ":]")
			if !closed || t.rest[0] != ':' {
				return errors.New("only classes such as [:alpha:] may stand within brackets")
			}
			t.rest = rest
			class.WriteString(posixre.Class(name))
		default:
			class.WriteString(regexp.QuoteMeta(char))
		}
	}
}

// bracketLength measures the bracket expression that text starts with. It is 0 if there is none.
func bracketLength(text string) int {
	t := translator{rest: text[1:]}
	if t.bracket() != nil {
		return 0
	}
	return len(text) - len(t.rest)
}

// compilePattern compiles a POSIX regular expression.
func compilePattern(pattern string, extended, ignoreCase bool) (*posixre.Regexp, error) {
	expression, err := translate(pattern, extended)
	if err != nil {
		return nil, err
	}
	if ignoreCase {
		expression = "(?i)" + expression
	}
	return posixre.Compile(expression)
}
