package compat

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The library's case knows no nocasematch, and only some uses of !(...).

func (in *Interpreter) caseClause(clause *syntax.CaseClause) (status int) {
	e := expansion{in: in, joined: true}
	e.addWord(e.addAssignedName(clause.Word), bare)
	subject, fallsIn := textOf(e.pieces), false
	matches := func(w *syntax.Word) bool {
		return in.compile(in.patternText(w), in.options[extGlob], in.options[noCaseMatch]).matches(subject)
	}
	for _, item := range clause.Items {
		if !fallsIn && !slices.ContainsFunc(item.Patterns, matches) {
			continue
		}
		status = in.run(item.Stmts)
		if item.Op == syntax.Break || in.jump.kind != noJump {
			break
		}
		fallsIn = item.Op == syntax.Fallthrough
	}
	return status
}
