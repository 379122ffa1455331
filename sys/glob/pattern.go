// Package glob finds the files that a list of patterns selects.
//
// A pattern is slash-separated and relative to a folder; it may also start
// with ../ or be absolute. It may hold *, ?, [a-z], {a,b} and **, and a
// backslash makes the next character literal. A leading ! excludes, and later
// patterns win. A pattern that matches a folder stands for all files under it.
// Only a pattern that spells out .git enters it, and the same goes for a git
// checkout that is nested in the folder's own and is not a submodule.
package glob

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxAlternatives bounds what the braces of one pattern may expand to.
const maxAlternatives = 4096

// Check says what is wrong with a pattern, if anything.
func Check(pattern string) error {
	_, err := parse(pattern)
	return err
}

// Escape returns the pattern that matches just the given path.
func Escape(path string) string {
	path = filepath.ToSlash(path)
	var escaped strings.Builder
	for i := range len(path) {
		if strings.IndexByte(`\*?[]{},`, path[i]) >= 0 || i == 0 && path[i] == '!' {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(path[i])
	}
	return escaped.String()
}

// A branch is one alternative of a pattern, free of braces.
type branch struct {
	root       string // where an absolute pattern starts, such as "/" or "C:/"
	up         int    // how many leading ".."
	segments   []segment
	folderOnly bool
}

// A segment matches one name in a path.
type segment struct {
	kind segmentKind
	text string
}

type segmentKind int

const (
	literal  segmentKind = iota // text is the name
	suffix                      // text is what follows a leading *
	wildcard                    // text is a pattern
	anyDepth                    // **
)

func (s segment) matches(name string) bool {
	if s.kind == suffix {
		return strings.HasSuffix(name, s.text)
	}
	return doublestar.MatchUnvalidated(s.text, name)
}

func (s segment) String() string {
	switch s.kind {
	case literal:
		return Escape(s.text)
	case suffix:
		return "*" + s.text
	default:
		return s.text
	}
}

func parse(pattern string) ([]branch, error) {
	body := strings.TrimPrefix(pattern, "!")
	if body == "" {
		return nil, fmt.Errorf(`pattern %q is empty; write "." for the whole folder`, pattern)
	}
	texts, err := expand(body, nil)
	branches := make([]branch, len(texts))
	for i := 0; err == nil && i < len(texts); i++ {
		branches[i], err = parseBranch(texts[i])
	}
	if err != nil {
		return nil, fmt.Errorf("pattern %q %w", pattern, err)
	}
	return branches, nil
}

// expand appends the alternatives that the braces in text stand for.
func expand(text string, done []string) ([]string, error) {
	var cuts []int // the first outermost {, and its commas
	depth, inClass := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			var err error
			for j := 1; j < len(cuts) && err == nil; j++ {
				done, err = expand(text[:cuts[0]]+text[cuts[j-1]+1:cuts[j]]+text[i+1:], done)
			}
			return done, err
		}
	}
	if depth > 0 {
		return nil, errors.New(`has a { with no }; write \{ for the character itself`)
	}
	if len(done) == maxAlternatives {
		return nil, fmt.Errorf("has more than %d alternatives; use * in place of some braces", maxAlternatives)
	}
	return append(done, text), nil
}

func parseBranch(text string) (branch, error) {
	var b branch
	if text == "" {
		return b, errors.New("has an empty alternative")
	}
	if volume := filepath.VolumeName(text); strings.HasPrefix(text[len(volume):], "/") {
		b.root, text = text[:len(volume)+1], text[len(volume):]
	}
	for part := range strings.SplitSeq(text, "/") {
		b.folderOnly = part == "" || part == "." || part == ".."
		switch last := len(b.segments) - 1; {
		case part == "" || part == ".":
		case part == ".." && last < 0:
			b.up++
		case part == ".." && b.segments[last].kind == literal:
			b.segments = b.segments[:last]
		case part == "..":
			return b, errors.New("has .. after a wildcard; name the folder directly")
		case part == "**" && last >= 0 && b.segments[last].kind == anyDepth:
		default:
			s, err := parseSegment(part)
			if err != nil {
				return b, err
			}
			b.segments = append(b.segments, s)
		}
	}
	// a/** and a/**/* both mean a/, and in that form an excluded folder is
	// known to be so without a look inside.
	n := len(b.segments)
	if n > 1 && !b.folderOnly && b.segments[n-1] == (segment{kind: suffix}) && b.segments[n-2].kind == anyDepth {
		n--
	}
	if n > 0 && b.segments[n-1].kind == anyDepth {
		b.segments, b.folderOnly = b.segments[:n-1], true
	}
	return b, nil
}

func parseSegment(part string) (segment, error) {
	const special = `\*?[`
	switch {
	case part == "**":
		return segment{anyDepth, part}, nil
	case !strings.ContainsAny(part, special):
		return segment{literal, part}, nil
	case part[0] == '*' && !strings.ContainsAny(part[1:], special):
		return segment{suffix, part[1:]}, nil
	case !doublestar.ValidatePattern(part):
		return segment{}, errors.New(`has an unpaired bracket or a stray \; separate folders with /, and write \[ for the character itself`)
	}
	name := make([]byte, 0, len(part))
	for i := 0; i < len(part); i++ {
		switch part[i] {
		case '*', '?', '[':
			return segment{wildcard, part}, nil
		case '\\':
			i++
			if c := part[i] | ' '; 'a' <= c && c <= 'z' || part[i] == '.' {
				return segment{}, errors.New(`has a \ in a name; separate folders with / on every system`)
			}
		}
		name = append(name, part[i])
	}
	return segment{literal, string(name)}, nil
}
