package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"devctl/sys/fault"
)

// maxProblems bounds a report. A file with more is probably not a config at all.
const maxProblems = 200

// A Problem is something wrong, or doubtful, at a place in a file.
type Problem struct {
	File   string // relative to the checkout
	Line   int    // 0 if it is about the whole file
	Column int
	Cause  string
	Fix    string // may be ""
}

// WithFix returns the problem with what to do about it.
func (p Problem) WithFix(fix string) Problem {
	p.Fix = fix
	return p
}

// Position gives the place, as in devctl.toml:14:3.
func (p Problem) Position() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Text gives the cause and the fix, without the place.
func (p Problem) Text() string { return fault.New(p.Fix, "%s", p.Cause).Error() }

func (p Problem) Error() string { return p.Position() + ": " + p.Text() }

// MarshalJSON gives the problem as `validate --json` shows it.
func (p Problem) MarshalJSON() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(struct {
		File    string `json:"file"`
		Line    int    `json:"line"`
		Column  int    `json:"column"`
		Message string `json:"message"`
	}{p.File, p.Line, p.Column, p.Text()})
	return text.Bytes(), err
}

// Problems is everything wrong with a config, as one error.
type Problems []Problem

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Sorted returns the problems in reading order, each once.
func (ps Problems) Sorted() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Text(), b.Text()))
	})
	return slices.Compact(ps)
}

// A Place names a value in a scope's files. Making one is cheap: its line and
// column are looked up only if there is something to report.
type Place struct {
	Scope *Scope
	step  *step
}

type step struct {
	parent *step
	key    string // "" for an element of an array
	index  int
}

// Key is the place of a key below this one.
func (p Place) Key(keys ...string) Place {
	for _, key := range keys {
		p.step = &step{parent: p.step, key: key, index: -1}
	}
	return p
}

// Index is the place of an element of this array.
func (p Place) Index(i int) Place {
	p.step = &step{parent: p.step, index: i}
	return p
}

// path gives the keys from the top of the file, with indexes in decimal.
func (p Place) path() []string {
	var path []string
	for s := p.step; s != nil; s = s.parent {
		if s.index >= 0 {
			path = append(path, strconv.Itoa(s.index))
		} else {
			path = append(path, s.key)
		}
	}
	slices.Reverse(path)
	return path
}

// String gives the dotted key, as in services.api.dependencies[0].
func (p Place) String() string {
	if p.step == nil {
		return "the top level"
	}
	parent := ""
	if p.step.parent != nil {
		parent = Place{step: p.step.parent}.String()
	}
	if p.step.index >= 0 {
		return fmt.Sprintf("%s[%d]", parent, p.step.index)
	}
	key := p.step.key
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r == '.' || r == ' ' || !unicode.IsPrint(r) }) {
		key = strconv.Quote(key)
	}
	return strings.TrimPrefix(parent+"."+key, ".")
}

// Problem reports something about the value at this place.
func (p Place) Problem(message string) Problem {
	f, at := p.locate()
	return f.problem(at.value, message)
}

// ProblemAt reports something at a byte offset into the string at this place.
func (p Place) ProblemAt(offset int, message string) Problem {
	f, at := p.locate()
	return f.problem(at.value+literalOffset(f.text[at.value:at.end], offset), message)
}

func (p Place) keyProblem(message string) Problem {
	f, at := p.locate()
	return f.problem(at.key, message)
}

// Position gives the file and line of the place, as in devctl.toml:14.
func (p Place) Position() string {
	problem := p.keyProblem("")
	return fmt.Sprintf("%s:%d", problem.File, problem.Line)
}

// locate finds the file that won the merge for this place. For a key that no
// file has, it settles for the nearest table or shorthand that one does.
func (p Place) locate() (*file, span) {
	for path := p.path(); len(path) > 0; path = path[:len(path)-1] {
		for _, f := range slices.Backward(p.Scope.files) {
			if at, ok := f.find(path); ok {
				return f, at
			}
		}
	}
	if files := p.Scope.files; len(files) > 1 && files[0].origins != nil {
		return files[1], span{}
	}
	return p.Scope.files[0], span{}
}

// ProblemsIn returns the problems that err is or wraps, if any.
func ProblemsIn(err error) Problems {
	if problem, ok := errors.AsType[Problem](err); ok {
		return Problems{problem}
	}
	problems, _ := errors.AsType[Problems](err)
	return problems
}
