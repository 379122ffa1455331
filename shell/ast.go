package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// contains reports whether match accepts root or any node below it.
func contains(root syntax.Node, match func(syntax.Node) bool) (found bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		found = found || node != nil && match(node)
		return !found
	})
	return found
}

func isSubstitution(node syntax.Node) bool {
	switch node.(type) {
	case *syntax.CmdSubst, *syntax.ProcSubst:
		return true
	}
	return false
}

// commandName returns the name of a simple command, if it is written out.
func commandName(node syntax.Node) string {
	if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// loneCall returns the script's one simple command, if that is all it has.
func loneCall(file *syntax.File) *syntax.CallExpr {
	if len(file.Stmts) != 1 || file.Stmts[0].Background || file.Stmts[0].Negated {
		return nil
	}
	if call, ok := file.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call
	}
	return nil
}

// usesArgs reports whether a script reads its own positional parameters.
func usesArgs(file *syntax.File) (uses bool) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			return false
		case *syntax.ParamExp:
			name := parameterName(node)
			uses = uses || name != "" && strings.ContainsAny(name[:1], "@*#123456789")
		case *syntax.WordIter:
			uses = uses || !node.InPos.IsValid()
		case *syntax.CallExpr:
			uses = uses || commandName(node) == "getopts" && len(node.Args) == 3
		}
		return !uses
	})
	return uses
}

func parameterName(exp *syntax.ParamExp) string {
	if exp.Param == nil {
		return ""
	}
	return exp.Param.Value
}

func word(parts ...syntax.WordPart) *syntax.Word { return &syntax.Word{Parts: parts} }

// exactly returns a word that expands to s.
func exactly(s string) *syntax.Word { return word(&syntax.SglQuoted{Value: s}) }
