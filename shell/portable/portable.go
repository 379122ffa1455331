// Package portable finds what in a command won't run on Windows. It goes by
// what is written, so it says nothing of a value known only at run time.
package portable

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Finding is one thing that won't run on Windows.
type Finding struct {
	Offset  int    // in bytes, into the text given
	Message string // names the thing, and what to write instead
}

// Argv checks a command that runs without a shell. Each Offset is the index of an argument.
func Argv(argv []string) []Finding {
	words := make([]word, len(argv))
	for i, arg := range argv {
		text := replaceReferences(arg, func(string) string { return unknown })
		words[i] = word{offset: i, text: text, origins: slices.Repeat([]int{i}, len(text))}
	}
	r := newReport()
	r.command(words)
	return r.sorted()
}

// EnvValue checks a variable of an env table.
func EnvValue(name, value string) []Finding {
	r := newReport()
	r.variable(name, word{text: value})
	return r.sorted()
}

// word is an argument or a value, unquoted.
type word struct {
	offset  int
	text    string
	origins []int // of an argument: the offset of each byte of text
}

// unknown stands in a word's text for each part that is known only at run time.
const unknown = "…"

type report struct {
	findings  []Finding
	functions map[string]bool // those that the script defines
	depth     int             // how many strings of trap and eval it is inside
}

func newReport() *report { return &report{functions: map[string]bool{}} }

func (r *report) add(at word, format string, args ...any) {
	r.findings = append(r.findings, Finding{at.offset, fmt.Sprintf(format, args...)})
}

func (r *report) sorted() []Finding {
	slices.SortStableFunc(r.findings, func(a, b Finding) int { return cmp.Compare(a.Offset, b.Offset) })
	return r.findings
}

// replaceReferences replaces each of devctl's references, such as
// ${services.db.port}. No shell expansion has a dot straight after its name.
func replaceReferences(text string, with func(reference string) string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		rest := strings.TrimLeft(after, "abcdefghijklmnopqrstuvwxyz")
		if strings.HasPrefix(rest, ".") {
			if end := strings.IndexAny(after, "${}\n"); end >= 0 && after[end] == '}' {
				out.WriteString(with("${" + after[:end+1]))
				text = after[end+1:]
				continue
			}
		}
		out.WriteString("${")
		text = after
	}
}
