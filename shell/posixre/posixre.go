// Package posixre matches as GNU's regular expressions do, given one in Go's syntax.
package posixre

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// Go has no assertion for one side of a word. A translation has no other use
// for those about lines, so they stand in.
const (
	WordStart = `(?m:^)`
	WordEnd   = `(?m:$)`
)

// A Regexp finds leftmost-longest matches, and knows words beyond ASCII.
type Regexp struct {
	fast *regexp.Regexp
	// slow is set if the expression asks about words, which fast gets right only in ASCII.
	slow  *syntax.Prog
	sided bool // it has a WordStart or WordEnd, which fast never gets right
}

// Compile takes a translated expression. Its errors leave that out, since the user never saw it.
func Compile(expression string) (*Regexp, error) {
	expression = "(?s)" + expression
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, errors.New(string(bad.Code))
	}
	re := &Regexp{sided: uses(parsed, syntax.OpBeginLine, syntax.OpEndLine)}
	if re.fast, err = regexp.Compile(expression); err != nil {
		return nil, err
	}
	re.fast.Longest()
	if re.sided || uses(parsed, syntax.OpWordBoundary, syntax.OpNoWordBoundary) {
		re.slow, err = syntax.Compile(parsed.Simplify())
	}
	return re, err
}

func uses(re *syntax.Regexp, ops ...syntax.Op) bool {
	return slices.Contains(ops, re.Op) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return uses(sub, ops...) })
}

// Groups counts the groups that capture.
func (re *Regexp) Groups() int { return re.fast.NumSubexp() }

func (re *Regexp) isFast(text []byte) bool {
	return re.slow == nil || !re.sided && !slices.ContainsFunc(text, func(b byte) bool { return b >= utf8.RuneSelf })
}

// Matches reports whether text holds a match.
func (re *Regexp) Matches(text []byte) bool {
	if re.isFast(text) {
		return re.fast.Match(text)
	}
	return re.findFrom(text, 0) != nil
}

// FindAll is regexp's FindAllSubmatchIndex.
func (re *Regexp) FindAll(text []byte, limit int) (found [][]int) {
	if re.isFast(text) {
		return re.fast.FindAllSubmatchIndex(text, limit)
	}
	for at, lastEnd := 0, -1; at <= len(text) && len(found) != limit; {
		match := re.findFrom(text, at)
		if match == nil {
			break
		}
		if match[1] != lastEnd {
			found = append(found, match)
		}
		at, lastEnd = match[1], match[1]
		if match[0] == match[1] {
			_, size := utf8.DecodeRune(text[at:])
			at += max(size, 1)
		}
	}
	return found
}

// A thread is one way of matching so far, with the offsets of its groups.
type thread struct {
	pc      uint32
	offsets []int
}

// findFrom runs all threads in step, so its time grows only as the text does.
func (re *Regexp) findFrom(text []byte, at int) (best []int) {
	seenAt := slices.Repeat([]int{-1}, len(re.slow.Inst))
	unset := slices.Repeat([]int{-1}, 2*re.Groups()+2)
	var waiting, moved []thread
	var holds syntax.EmptyOp
	var follow func(t thread)
	follow = func(t thread) {
		if seenAt[t.pc] == at {
			return
		}
		seenAt[t.pc] = at
		switch inst := &re.slow.Inst[t.pc]; inst.Op {
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			follow(thread{inst.Out, t.offsets})
			follow(thread{inst.Arg, t.offsets})
		case syntax.InstNop:
			follow(thread{inst.Out, t.offsets})
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^holds == 0 {
				follow(thread{inst.Out, t.offsets})
			}
		case syntax.InstCapture:
			follow(thread{inst.Out, withOffset(t.offsets, int(inst.Arg), at)})
		case syntax.InstMatch:
			if best == nil || t.offsets[0] <= best[0] {
				best = withOffset(t.offsets, 1, at)
			}
		default:
			waiting = append(waiting, t)
		}
	}
	for {
		holds, waiting = assertionsAt(text, at), waiting[:0]
		for _, t := range moved {
			follow(t)
		}
		if best == nil {
			follow(thread{uint32(re.slow.Start), withOffset(unset, 0, at)})
		}
		char, size := utf8.DecodeRune(text[at:])
		moved = moved[:0]
		for _, t := range waiting {
			if inst := &re.slow.Inst[t.pc]; inst.MatchRune(char) && (best == nil || t.offsets[0] <= best[0]) {
				moved = append(moved, thread{inst.Out, t.offsets})
			}
		}
		if size == 0 || best != nil && len(moved) == 0 {
			return best
		}
		at += size
	}
}

func withOffset(offsets []int, index, value int) []int {
	offsets = slices.Clone(offsets)
	offsets[index] = value
	return offsets
}

func assertionsAt(text []byte, at int) (holds syntax.EmptyOp) {
	before, _ := utf8.DecodeLastRune(text[:at])
	after, _ := utf8.DecodeRune(text[at:])
	switch {
	case IsWordChar(before) == IsWordChar(after):
		holds = syntax.EmptyNoWordBoundary
	case IsWordChar(after):
		holds = syntax.EmptyWordBoundary | syntax.EmptyBeginLine
	default:
		holds = syntax.EmptyWordBoundary | syntax.EmptyEndLine
	}
	if at == 0 {
		holds |= syntax.EmptyBeginText
	}
	if at == len(text) {
		holds |= syntax.EmptyEndText
	}
	return holds
}

// IsWordChar reports whether words are made of r.
func IsWordChar(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Class returns what stands within brackets for a class such as "alpha". Go's own end with ASCII.
func Class(name string) string {
	const (
		marks  = `\pP\pS\p{No}\x{a0}\x{2007}\x{202f}\p{Cf}`
		graph  = `\pL\pM\pN` + marks
		blanks = `\x{1680}\x{2000}-\x{2006}\x{2008}-\x{200a}\x{205f}\x{3000}`
	)
	beyondASCII := map[string]string{
		"alpha": `\pL`, "alnum": `\pL\p{Nd}`, "upper": `\p{Lu}`, "lower": `\p{Ll}`, "punct": marks, "graph": graph,
		"print": graph + blanks, "blank": blanks, "space": blanks + `\x{2028}\x{2029}`, "cntrl": `\p{Cc}\x{2028}\x{2029}`,
	}
	return beyondASCII[name] + "[:" + name + ":]"
}
