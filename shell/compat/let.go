package compat

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// In `let i=0 2>/dev/null`, the library's parser takes the 2 for one more expression.

func keepLetDescriptor(stmt *syntax.Stmt) {
	clause, ok := stmt.Cmd.(*syntax.LetClause)
	if !ok || len(clause.Exprs) < 2 {
		return
	}
	last, ok := clause.Exprs[len(clause.Exprs)-1].(*syntax.Word)
	if !ok || last.Lit() == "" || strings.Trim(last.Lit(), "0123456789") != "" {
		return
	}
	for _, redirect := range stmt.Redirs {
		if redirect.N == nil && redirect.OpPos.Offset() == last.End().Offset() {
			redirect.N, clause.Exprs = last.Parts[0].(*syntax.Lit), clause.Exprs[:len(clause.Exprs)-1]
		}
	}
}
