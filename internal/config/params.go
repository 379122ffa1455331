package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"devctl/sys/prose"
)

// mostChoices is how many of a param's choices a message lists.
const mostChoices = 20

// MaxCombinations bounds the nodes of one task's matrix.
const MaxCombinations = 10_000

// Defaults gives each of a task's params with its default, which may be "".
func (t *Task) Defaults() map[string]string {
	if len(t.Params) == 0 {
		return nil
	}
	defaults := make(map[string]string, len(t.Params))
	for name, param := range t.Params {
		defaults[name] = string(param.Default)
	}
	return defaults
}

// Combinations gives a set of params for each combination of the task's matrix
// that agrees with given, in order. With no matrix, that is given itself.
func (t *Task) Combinations(given map[string]string) []map[string]string {
	all := []map[string]string{given}
	for _, name := range Keys(t.Matrix) {
		if _, fixed := given[name]; fixed {
			continue
		}
		var wider []map[string]string
		for _, params := range all {
			for _, value := range t.Matrix[name] {
				combined := map[string]string{name: string(value)}
				maps.Copy(combined, params)
				wider = append(wider, combined)
			}
		}
		all = wider
	}
	return all
}

// Allows reports whether a value is among a param's choices, if it has any. One with
// no default may also be left empty, unless it is required or of the matrix.
func (t *Task) Allows(name, value string) bool {
	p := t.Params[name]
	optional := p.Default == "" && !p.Required && t.Matrix[name] == nil
	return len(p.Choices) == 0 || slices.Contains(p.Choices, Scalar(value)) || value == "" && optional
}

// ChoiceList words the choices, as in "staging or prod".
func (p *Param) ChoiceList() string {
	choices := make([]string, len(p.Choices))
	for i, choice := range p.Choices {
		choices[i] = string(choice)
	}
	if len(choices) > mostChoices {
		return "one of " + prose.List(choices, mostChoices)
	}
	return joinOr(choices)
}

// Substitute puts values in place of $name and ${name} in a text that is otherwise
// literal, and of references such as ${vars.sha}. Any name for which value says false
// stays as it is, and $$ before a known name gives a dollar sign. Values are not
// looked into.
func Substitute(text string, value func(name string) (string, bool)) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found {
			return out.String()
		}
		rest, escaped := strings.CutPrefix(rest, "$")
		name, length := rest[:nameLength(rest)], nameLength(rest)
		if end := strings.IndexByte(rest, '}'); end > 0 && rest[0] == '{' {
			name, length = rest[1:end], end+1
		}
		switch known, ok := value(name); {
		case ok && !escaped:
			out.WriteString(known)
			rest = rest[length:]
		case escaped && !ok:
			out.WriteString("$$")
		default:
			out.WriteByte('$')
		}
		text = rest
	}
}

// addMatrixParams makes each key of a task's matrix one of its params.
func (l *loader) addMatrixParams(task *Task) {
	combinations := 1
	for _, name := range Keys(task.Matrix) {
		at, values := task.Place.Key("matrix", name), task.Matrix[name]
		combinations = min(combinations*len(values), MaxCombinations+1)
		switch {
		case task.Params[name] != nil:
			l.failKey(at, fmt.Sprintf("%s is in both params and matrix", name), "keep one")
		case len(values) == 0:
			l.fail(at, fmt.Sprintf("%s has no values, so the task would never run", at), "")
		case len(slices.Compact(slices.Sorted(slices.Values(values)))) < len(values):
			l.fail(at, fmt.Sprintf("%s has a value twice", at), "")
		}
		if task.Params == nil {
			task.Params = map[string]*Param{}
		}
		task.Params[name] = &Param{Choices: values}
	}
	if combinations > MaxCombinations {
		l.fail(task.Place.Key("matrix"), fmt.Sprintf("%s.matrix has more than %d combinations, which is the limit", task.Place, MaxCombinations), "")
	}
}

func (l *loader) checkParams(task *Task) {
	if task.Owner != nil {
		return
	}
	for name, param := range task.Params {
		at := task.Place.Key("params", name)
		if task.Matrix[name] != nil {
			at = task.Place.Key("matrix", name)
		}
		switch {
		case name == "" || nameLength(name) != len(name):
			l.failKey(at, fmt.Sprintf("the param %q is seen as a variable, so its name must be letters, digits and _", name), "")
		case param.Required && param.Default != "":
			l.fail(at, fmt.Sprintf("%s is required and has a default", at), "keep one")
		case param.Default != "" && !task.Allows(name, string(param.Default)) && !strings.Contains(string(param.Default), "${vars."):
			l.fail(at, fmt.Sprintf("%s has the default %q, but must be %s", at, param.Default, param.ChoiceList()), "")
		}
		l.checkSubstituted(at, string(param.Default))
	}
	l.checkSubstituted(task.Place.Key("dir"), task.Dir)
	l.checkSubstituted(task.Place.Key("confirm"), task.Confirm)
}

// checkSubstituted reports a var that a text for Substitute names in vain.
func (l *loader) checkSubstituted(at Place, text string) {
	if !strings.Contains(text, "${vars.") {
		return
	}
	Substitute(text, func(name string) (string, bool) {
		if local, isVar := strings.CutPrefix(name, "vars."); isVar && l.FindVar(at.Scope, local) == nil {
			l.fail(at, "${"+name+"}"+l.noSuchVar(local), "")
		}
		return "", false
	})
}

// FixedDir is a task's folder or, if that depends on a param, the nearest above it that doesn't.
func (t *Task) FixedDir() string {
	fixed, _, varies := strings.Cut(t.Dir, "$")
	if varies {
		fixed = path.Dir(fixed + "x")
	}
	return t.Place.Scope.Abs(fixed)
}
