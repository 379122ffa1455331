package coreutils

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"devctl/shell/posixre"
)

// A substitution is an s command.
type substitution struct {
	pattern       *posixre.Regexp // nil is the one that was used last
	replacement   []piece
	first         int // which match is replaced, from 1
	global, print bool
}

// A piece of a replacement is some text, a group or a change of case.
type piece struct {
	text   []byte
	group  int  // or -1
	casing byte // one of "ULEul", or 0
}

func (p *sedParser) substitution() (*substitution, error) {
	delimiter := p.delimiter()
	pattern, err := p.delimited(delimiter, true)
	if err != nil {
		return nil, err
	}
	replacement, err := p.delimited(delimiter, false)
	if err != nil {
		return nil, err
	}
	s := &substitution{replacement: parseReplacement(replacement), first: 1}
	ignoreCase := false
	for p.skip(" \t\r"); p.rest != "" && strings.IndexAny(p.rest, ";\n}#") != 0; p.skip(" \t\r") {
		switch n, isNumber := p.integer(); {
		case isNumber && n == 0:
			return nil, errors.New("matches count from 1")
		case isNumber:
			s.first = n
		case p.take("g"):
			s.global = true
		case p.take("p"):
			s.print = true
		case p.take("i") || p.take("I"):
			ignoreCase = true
		default:
			return nil, fmt.Errorf("%c is not a flag of s; devctl's portable version takes g, i, p and a number", p.rest[0])
		}
	}
	if s.pattern, err = p.compile(pattern, ignoreCase); err != nil {
		return nil, err
	}
	for _, part := range s.replacement {
		if s.pattern != nil && part.group > s.pattern.Groups() {
			return nil, fmt.Errorf(`the pattern has no group for \%d`, part.group)
		}
	}
	return s, nil
}

func parseReplacement(text string) (pieces []piece) {
	literal := func(char byte) {
		if last := len(pieces) - 1; last < 0 || pieces[last].text == nil {
			pieces = append(pieces, piece{group: -1})
		}
		last := &pieces[len(pieces)-1]
		last.text = append(last.text, char)
	}
	for text != "" {
		if char, ok := cutEscape(&text); ok {
			literal(char)
			continue
		}
		escaped := text[0] == '\\' && len(text) > 1
		if escaped {
			text = text[1:]
		}
		switch char := text[0]; {
		case !escaped && char == '&':
			pieces = append(pieces, piece{group: 0})
		case escaped && isDigit(char):
			pieces = append(pieces, piece{group: int(char - '0')})
		case escaped && strings.IndexByte("ULEul", char) >= 0:
			pieces = append(pieces, piece{group: -1, casing: char})
		default:
			literal(char)
		}
		text = text[1:]
	}
	return pieces
}

// apply returns text with the replacements made, and whether there were any.
func (s *substitution) apply(pattern *posixre.Regexp, text []byte) ([]byte, bool) {
	limit := s.first
	if s.global {
		limit = -1
	}
	matches := pattern.FindAll(text, limit)
	if len(matches) < s.first {
		return text, false
	}
	var out []byte
	copied := 0
	for _, match := range matches[s.first-1:] {
		out = s.expand(append(out, text[copied:match[0]]...), text, match)
		copied = match[1]
	}
	return append(out, text[copied:]...), true
}

func (s *substitution) expand(out, text []byte, match []int) []byte {
	var lasting, once byte
	for _, part := range s.replacement {
		addition := part.text
		switch at := 2 * part.group; {
		case part.casing == 'u' || part.casing == 'l':
			once = part.casing
		case part.casing != 0:
			lasting = part.casing
		case at >= 0 && at < len(match) && match[at] >= 0:
			addition = text[match[at]:match[at+1]]
		}
		if once != 0 && len(addition) > 0 {
			_, size := utf8.DecodeRune(addition)
			out, addition, once = appendCased(out, addition[:size], once), addition[size:], 0
		}
		out = appendCased(out, addition, lasting)
	}
	return out
}

func appendCased(out, text []byte, casing byte) []byte {
	switch casing {
	case 'U', 'u':
		return appendMapped(out, text, unicode.ToUpper)
	case 'L', 'l':
		return appendMapped(out, text, unicode.ToLower)
	}
	return append(out, text...)
}

// appendMapped is like bytes.Map, but leaves bytes that aren't UTF-8 as they are.
func appendMapped(out, text []byte, change func(rune) rune) []byte {
	for len(text) > 0 {
		char, size := utf8.DecodeRune(text)
		if changed := change(char); changed != char {
			out = utf8.AppendRune(out, changed)
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return out
}
