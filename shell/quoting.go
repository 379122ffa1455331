package shell

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// fixQuoting makes quotes and backslashes count where the interpreter overlooks them.
func (r *rewriter) fixQuoting(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.Assign:
		removeBackslashes(node.Value)
	case *syntax.CaseClause:
		removeBackslashes(node.Word)
	case *syntax.Redirect:
		if node.Op != syntax.Hdoc && node.Op != syntax.DashHdoc {
			removeBackslashes(node.Word)
		}
	case *syntax.UnaryTest:
		operand, _ := node.X.(*syntax.Word)
		removeBackslashes(operand)
	case *syntax.BinaryTest:
		left, _ := node.X.(*syntax.Word)
		removeBackslashes(left)
		if right, ok := node.Y.(*syntax.Word); ok && node.Op == syntax.TsReMatch {
			r.escapeQuoted(right, regexp.QuoteMeta)
		}
	case *syntax.DblQuoted:
		fixQuotedDefaults(node)
	case *syntax.ParamExp:
		if exp := node.Exp; exp != nil && exp.Word != nil && strings.ContainsAny(exp.Op.String(), "#%") {
			r.escapeQuoted(exp.Word, escapePattern)
		} else if node.Repl != nil {
			removeBackslashes(node.Repl.With)
		}
	}
	return true
}

// removeBackslashes turns each unquoted \x into 'x'.
func removeBackslashes(w *syntax.Word) {
	if w == nil {
		return
	}
	var parts []syntax.WordPart
	for _, part := range w.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			for {
				before, after, _ := strings.Cut(literal.Value, `\`)
				if after == "" {
					break
				}
				_, size := utf8.DecodeRuneInString(after)
				parts = append(parts, &syntax.Lit{Value: before}, &syntax.SglQuoted{Value: after[:size]})
				literal.Value = after[size:]
			}
		}
		parts = append(parts, part)
	}
	w.Parts = parts
}

// fixQuotedDefaults gives the word in "${x:-word}" the rules of the double quotes
// around it: a backslash escapes what is special, and a single quote is text.
func fixQuotedDefaults(quoted *syntax.DblQuoted) {
	for _, part := range quoted.Parts {
		exp, ok := part.(*syntax.ParamExp)
		if !ok || !quoted.Left.IsValid() || exp.Exp == nil || exp.Exp.Word == nil || !strings.ContainsAny(exp.Exp.Op.String(), "-+=") {
			continue
		}
		for i, part := range exp.Exp.Word.Parts {
			switch part := part.(type) {
			case *syntax.Lit:
				unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`", `\}`, `}`)
				exp.Exp.Word.Parts[i] = &syntax.SglQuoted{Value: unescape.Replace(part.Value)}
			case *syntax.SglQuoted:
				if part.Left.IsValid() && !part.Dollar { // else it is a value
					exp.Exp.Word.Parts[i] = &syntax.SglQuoted{Value: "'" + part.Value + "'"}
				}
			}
		}
	}
}

// escapeQuoted makes the quoted parts of a pattern match themselves.
func (r *rewriter) escapeQuoted(pattern *syntax.Word, escape func(string) string) {
	for i, part := range pattern.Parts {
		switch quoted := part.(type) {
		case *syntax.SglQuoted:
			if !quoted.Dollar {
				quoted.Value = escape(quoted.Value)
			}
		case *syntax.DblQuoted: // known only when it runs, so it becomes $(hook "...")
			pattern.Parts[i] = r.computedText(func(_ *shell, c call) []string {
				text := escape(strings.Join(c.args, " "))
				return []string{strings.ReplaceAll(text, "\n", "[\n]")} // or $(...) would drop it
			}, []*syntax.Word{word(quoted)})
		}
	}
}

func escapePattern(s string) string {
	var escaped strings.Builder
	for _, b := range []byte(s) {
		if strings.IndexByte(`\*?[]()|+@!`, b) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(b)
	}
	return escaped.String()
}
