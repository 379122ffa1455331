package config

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// A file is one TOML file.
type file struct {
	name    string // relative to the checkout
	text    []byte
	spans   func() map[string]span
	lines   func() []int    // where each one starts
	implied map[string]bool // the paths of keys that its shorthands stand for
	// origins is set if the text was made from imports. It gives the place that a line came from.
	origins func(line int) Problem
}

func newFile(name string, text []byte) *file {
	return &file{
		name: name, text: text, implied: map[string]bool{},
		spans: sync.OnceValue(func() map[string]span { return indexSpans(text) }),
		lines: sync.OnceValue(func() (starts []int) {
			at := 0
			for line := range bytes.SplitAfterSeq(text, []byte("\n")) {
				starts, at = append(starts, at), at+len(line)
			}
			return starts
		}),
	}
}

// parse decodes the file to plain maps. Decoding straight to structs would
// match keys in any letter case, and put Go's type names in the errors.
func (f *file) parse() (map[string]any, *Problem) {
	if at := firstNonText(f.text); at >= 0 {
		return nil, new(f.problem(at, notUTF8).WithFix(useUTF8))
	}
	table, bad := parseTOML(f.text)
	if bad != nil {
		return nil, new(f.problem(bad.offset, bad.cause).WithFix(bad.fix))
	}
	return table, nil
}

const (
	notUTF8            = "this is not UTF-8 text"
	useUTF8            = "save the file as UTF-8"
	loneCarriageReturn = "a line ends with a lone carriage return"
	useLineFeeds       = "save the file with LF or CRLF line ends"
)

const invisibleSpaces = "\u00a0\u202f\u200b\u3000\ufeff"

// explainStray names what pasting or merging has left in a line, between the
// parts before and after, or returns "".
func explainStray(before, after string) (cause, fix string) {
	switch {
	case before == "" && strings.HasPrefix(after, "<<<<<<<"):
		return "the file has an unresolved merge conflict", ""
	case before == "" && strings.HasPrefix(after, "```"):
		return "this is a Markdown fence, copied with the text", "remove the line"
	case strings.IndexAny(after, "“”‘’") == 0:
		return "this is a curly quote", "replace it with a straight one"
	case strings.IndexAny(after, invisibleSpaces) == 0:
		return "this is a non-breaking or invisible space", "replace it with a plain one"
	}
	return "", ""
}

func firstNonText(text []byte) int {
	if utf8.Valid(text) {
		return bytes.IndexByte(text, 0)
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}

func (f *file) problem(offset int, message string) Problem {
	line, _ := slices.BinarySearch(f.lines(), offset+1)
	if f.origins != nil {
		problem := f.origins(line)
		problem.Cause = message
		return problem
	}
	return Problem{File: f.name, Line: line, Column: utf8.RuneCount(f.text[f.lines()[line-1]:offset]) + 1, Cause: message}
}
