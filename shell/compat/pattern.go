package compat

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// The library turns a pattern into a regular expression, which can't say
// !(...) in general, nor find an extglob's shortest match.

// pattern matches by carrying along the set of all positions that it can have
// reached, so that no pattern takes exponential time.
type pattern struct {
	in       *Interpreter
	nodes    []patternNode
	foldCase bool
}

type patternNode struct {
	kind         byte // 0 for char, '?', '*', '[', or '(' for a group
	char         rune // of a group: which of ?*+@! it is
	accepts      func(rune) bool
	alternatives [][]patternNode
}

// patternText expands a word, with a backslash before each special character that was quoted.
func (in *Interpreter) patternText(w *syntax.Word) string {
	return escapedText(in.joinedPieces(w, bare))
}

func escapedText(pieces []piece) string {
	var text strings.Builder
	for _, p := range pieces {
		if p.kind == quoted {
			text.WriteString(EscapePattern(p.text))
		} else {
			text.WriteString(p.text)
		}
	}
	return text.String()
}

// EscapePattern returns a pattern that matches only text.
func EscapePattern(text string) string {
	var escaped []byte
	for _, b := range []byte(text) {
		if strings.IndexByte("\\*?[]()|+@!^-#%$`'\"{}", b) >= 0 {
			escaped = append(escaped, '\\')
		}
		escaped = append(escaped, b)
	}
	return string(escaped)
}

func (in *Interpreter) compile(text string, extended, foldCase bool) *pattern {
	p := &pattern{in: in, foldCase: foldCase}
	p.nodes = p.parse(in.chars(text), extended)
	return p
}

func (p *pattern) parse(text []rune, extended bool) (nodes []patternNode) {
	for i := 0; i < len(text); i++ {
		r := text[i]
		if extended && strings.ContainsRune("?*+@!", r) && i+1 < len(text) && text[i+1] == '(' {
			if alternatives, length := p.splitGroup(text[i+2:]); length > 0 {
				group := patternNode{kind: '(', char: r}
				for _, alternative := range alternatives {
					group.alternatives = append(group.alternatives, p.parse(alternative, true))
				}
				nodes, i = append(nodes, group), i+1+length
				continue
			}
			for _, r := range text[i:] { // nothing closes it, and the rest is only text
				nodes = append(nodes, patternNode{char: r})
			}
			return nodes
		}
		node := patternNode{char: r}
		switch r {
		case '*', '?':
			node.kind = byte(r)
		case '[':
			if accepts, length := p.parseBracket(text[i+1:]); length > 0 {
				node.kind, node.accepts, i = '[', accepts, i+length
			}
		case '\\':
			if i+1 < len(text) {
				i++
				node.char = text[i]
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// splitGroup reads up to a group's closing parenthesis. The length is 0 if it has none.
func (p *pattern) splitGroup(text []rune) (alternatives [][]rune, length int) {
	depth, start := 0, 0
	for i := 0; i < len(text); i++ {
		switch r := text[i]; {
		case r == '\\':
			i++
		case r == '[':
			_, length := p.parseBracket(text[i+1:])
			i += length
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case r == ')':
			return append(alternatives, text[start:i]), i + 1
		case r == '|' && depth == 0:
			alternatives, start = append(alternatives, text[start:i]), i+1
		}
	}
	return nil, 0
}

// parseBracket reads what follows a [. The length is 0 if nothing closes it.
func (p *pattern) parseBracket(text []rune) (accepts func(rune) bool, length int) {
	var tests []func(rune) bool
	i, negated := 0, len(text) > 0 && (text[0] == '!' || text[0] == '^')
	if negated {
		i++
	}
	next := func() rune {
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		i++
		return p.fold(text[i-1])
	}
	for i < len(text) {
		if text[i] == ']' && len(tests) > 0 {
			return func(r rune) bool {
				return slices.ContainsFunc(tests, func(test func(rune) bool) bool { return test(r) }) != negated
			}, i + 1
		}
		if rest := string(text[i:min(len(text), i+12)]); len(rest) > 1 && rest[0] == '[' && strings.ContainsAny(rest[1:2], ":=.") {
			if name, _, closed := strings.Cut(rest[2:], rest[1:2]+"]"); closed {
				test := func(r rune) bool { return string(r) == name }
				if rest[1] == ':' {
					test = func(r rune) bool { return inClass(name, r) }
				}
				tests, i = append(tests, test), i+len([]rune(name))+4
				continue
			}
		}
		low := next()
		high := low
		if i+1 < len(text) && text[i] == '-' && text[i+1] != ']' {
			i++
			high = next()
		}
		tests = append(tests, func(r rune) bool { return low <= p.fold(r) && p.fold(r) <= high })
	}
	return nil, 0
}

func inClass(name string, r rune) bool {
	digit := '0' <= r && r <= '9'
	alnum := digit || unicode.IsLetter(r)
	switch name {
	case "alnum":
		return alnum
	case "alpha":
		return unicode.IsLetter(r)
	case "ascii":
		return r <= unicode.MaxASCII
	case "blank":
		return r == ' ' || r == '\t'
	case "cntrl":
		return unicode.IsControl(r)
	case "digit":
		return digit
	case "graph":
		return unicode.IsPrint(r) && r != ' '
	case "lower":
		return unicode.IsLower(r)
	case "print":
		return unicode.IsPrint(r)
	case "punct":
		return unicode.IsPrint(r) && r != ' ' && !alnum
	case "space":
		return unicode.IsSpace(r)
	case "upper":
		return unicode.IsUpper(r)
	case "word":
		return alnum || r == '_'
	case "xdigit":
		return digit || 'a' <= r|0x20 && r|0x20 <= 'f'
	}
	return false
}

func (p *pattern) fold(r rune) rune {
	if p.foldCase {
		return unicode.ToLower(r)
	}
	return r
}

// ends returns, in order, where nodes can stop if they start at one of the ordered positions.
func (p *pattern) ends(nodes []patternNode, text []rune, positions []int) []int {
	for _, node := range nodes {
		if len(positions) == 0 {
			break
		}
		var next []int
		switch node.kind {
		case '*':
			next = span(positions[0], len(text))
		case '(':
			next = p.groupEnds(node, text, positions)
		default:
			for _, at := range positions {
				if at < len(text) && (node.kind == '?' || node.kind == '[' && node.accepts(text[at]) || node.kind == 0 && p.fold(node.char) == p.fold(text[at])) {
					next = append(next, at+1)
				}
			}
		}
		positions = next
	}
	return positions
}

func span(first, last int) []int {
	all := make([]int, last-first+1)
	for i := range all {
		all[i] = first + i
	}
	return all
}

func ordered(positions []int) []int {
	slices.Sort(positions)
	return slices.Compact(positions)
}

func (p *pattern) groupEnds(group patternNode, text []rune, starts []int) (ends []int) {
	once := func(starts []int) (ends []int) {
		for _, alternative := range group.alternatives {
			ends = append(ends, p.ends(alternative, text, starts)...)
		}
		return ordered(ends)
	}
	switch group.char {
	case '!':
		for _, start := range starts {
			matched := once([]int{start})
			ends = ordered(append(ends, slices.DeleteFunc(span(start, len(text)), func(at int) bool {
				_, found := slices.BinarySearch(matched, at)
				return found
			})...))
		}
	case '@', '?':
		ends = once(starts)
	default:
		seen := map[int]bool{}
		for fresh := starts; len(fresh) > 0; {
			fresh = slices.DeleteFunc(once(fresh), func(at int) bool { return seen[at] })
			for _, at := range fresh {
				seen[at], ends = true, append(ends, at)
			}
		}
	}
	if group.char == '?' || group.char == '*' {
		ends = append(ends, starts...)
	}
	return ordered(ends)
}

func (p *pattern) matches(text string) bool {
	chars := p.in.chars(text)
	n, ok := p.prefix(chars, true)
	return ok && n == len(chars)
}

func (p *pattern) occursIn(text []rune) bool {
	return len(p.ends(p.nodes, text, span(0, len(text)))) > 0
}

// prefix returns the length of the shortest or longest match at the start of text.
func (p *pattern) prefix(text []rune, longest bool) (int, bool) {
	ends := p.ends(p.nodes, text, []int{0})
	switch {
	case len(ends) == 0:
		return 0, false
	case longest:
		return ends[len(ends)-1], true
	}
	return ends[0], true
}

// suffix is prefix from the other end.
func (p *pattern) suffix(text []rune, longest bool) (int, bool) {
	text = slices.Clone(text)
	slices.Reverse(text)
	return (&pattern{p.in, reversed(p.nodes), p.foldCase}).prefix(text, longest)
}

func reversed(nodes []patternNode) (out []patternNode) {
	for _, node := range slices.Backward(nodes) {
		alternatives := node.alternatives
		node.alternatives = nil
		for _, alternative := range alternatives {
			node.alternatives = append(node.alternatives, reversed(alternative))
		}
		out = append(out, node)
	}
	return out
}

// literal returns the one text that the pattern matches, if it has no wildcard.
func (p *pattern) literal() (string, bool) {
	chars := make([]rune, len(p.nodes))
	for i, node := range p.nodes {
		if node.kind != 0 {
			return "", false
		}
		chars[i] = node.char
	}
	return fromChars(chars), true
}
