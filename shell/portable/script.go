package portable

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Script checks a script for the embedded shell, which may hold devctl's
// references. One that doesn't parse has no findings: it runs nowhere.
func Script(script string) []Finding {
	r := newReport()
	r.script(replaceReferences(script, func(reference string) string { return strings.Repeat(string(mask), len(reference)) }))
	return r.sorted()
}

func (r *report) script(source string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return
	}
	for node := range syntax.Preorder(file) {
		if f, ok := node.(*syntax.FuncDecl); ok && f.Name != nil {
			r.functions[f.Name.Value] = true
		}
	}
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.CallExpr:
			words := make([]word, len(node.Args))
			for i, arg := range node.Args {
				words[i] = unquote(source, arg)
			}
			if len(words) > 0 && r.functions[words[0].text] {
				r.arguments(words[1:])
			} else {
				r.command(words)
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				r.variable(node.Name.Value, unquote(source, node.Value))
			}
		case *syntax.Redirect:
			if node.Op != syntax.WordHdoc && node.Op != syntax.Hdoc && node.Op != syntax.DashHdoc {
				r.file(unquote(source, node.Word))
			}
		case *syntax.WordIter:
			for _, item := range node.Items {
				r.argument(unquote(source, item))
			}
		case *syntax.UnaryTest:
			if operand, ok := node.X.(*syntax.Word); ok {
				r.argument(unquote(source, operand))
			}
		case *syntax.ProcSubst:
			r.add(word{offset: int(node.Pos().Offset())}, "process substitution, %s...), is Unix-only; use a pipe, or a file from mktemp", node.Op)
		}
	}
}

// maxDepth keeps `eval eval eval ...` from taking quadratic time.
const maxDepth = 8

// nested checks the script that words make when they are joined, as eval joins them.
func (r *report) nested(words []word) {
	if r.depth == maxDepth {
		return
	}
	var source strings.Builder
	var origins []int
	for _, w := range words {
		source.WriteString(w.text + " ")
		origins = append(append(origins, w.origins...), w.offset)
	}
	inner := report{functions: r.functions, depth: r.depth + 1}
	inner.script(source.String())
	for _, finding := range inner.findings {
		r.findings = append(r.findings, Finding{origins[finding.Offset], finding.Message})
	}
}
