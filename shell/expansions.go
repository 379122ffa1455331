package shell

import (
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// listVariable carries a list from a hook to the word that asked for it.
const listVariable = "devctl_list"

// fixExpansions repairs the words that the interpreter would silently get wrong.
func (r *rewriter) fixExpansions(file *syntax.File) {
	syntax.Walk(file, r.fixArithmetic)
	syntax.Walk(file, deferUnusedWord)
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			r.fixFields(node.Args...)
		case *syntax.WordIter:
			r.fixFields(node.Items...)
		case *syntax.ArrayElem:
			if node.Index == nil && node.Value != nil {
				r.fixFields(node.Value)
			}
		case *syntax.Assign:
			fixAssignment(node)
		case *syntax.Word:
			node.Parts = r.fixParts(node.Parts)
		case *syntax.DblQuoted:
			node.Parts = r.fixParts(node.Parts)
		}
		return true
	})
}

func (r *rewriter) fixFields(words ...*syntax.Word) {
	for _, w := range words {
		var parts []syntax.WordPart
		for _, part := range keepFields(w.Parts) {
			if list := quotedList(part); list != nil && list.Slice == nil {
				if compute, args := r.computation(list); compute != nil {
					parts = append(parts, r.computedList(compute, args)...)
					continue
				}
			}
			parts = append(parts, part)
		}
		w.Parts = parts
	}
}

func (r *rewriter) fixParts(parts []syntax.WordPart) (out []syntax.WordPart) {
	for _, part := range parts {
		exp, ok := part.(*syntax.ParamExp)
		if !ok {
			out = append(out, part)
		} else if compute, args := r.computation(exp); compute != nil && exp.Slice == nil {
			out = append(out, r.computedText(compute, args))
		} else if exp.Excl && exp.Index == nil && operator(exp) != 0 {
			out = append(out, indirectDefault(exp)...)
		} else {
			out = append(out, part)
		}
	}
	return out
}

// A computation gives the values of an expansion, from its expanded arguments.
type computation func(s *shell, c call) []string

// computation returns nil for an expansion that the interpreter gets right.
func (r *rewriter) computation(exp *syntax.ParamExp) (computation, []*syntax.Word) {
	if exp.Repl != nil {
		return r.anchoredReplacement(exp)
	}
	name := parameterName(exp)
	if !r.associative[name] || subscript(exp) != "@" || exp.Exp != nil {
		return nil, nil
	}
	// The interpreter finds one element in any associative array, even an empty one.
	return func(_ *shell, c call) []string {
		_, variable := c.variables.Get(name).Resolve(c.variables)
		keys, values := slices.Sorted(maps.Keys(variable.Map)), slices.Clone(variable.List)
		for i := range values { // another variable of that name
			keys = append(keys, strconv.Itoa(i))
		}
		for _, key := range keys[:len(variable.Map)] {
			values = append(values, variable.Map[key])
		}
		if exp.Length {
			return []string{strconv.Itoa(len(values))}
		} else if exp.Excl {
			return keys
		}
		return values
	}, nil
}

// anchoredReplacement is ${x/#pattern/text} and ${x/%pattern/text}.
func (r *rewriter) anchoredReplacement(exp *syntax.ParamExp) (computation, []*syntax.Word) {
	if exp.Repl.All || exp.Repl.Orig == nil || len(exp.Repl.Orig.Parts) == 0 {
		return nil, nil
	}
	first, ok := exp.Repl.Orig.Parts[0].(*syntax.Lit)
	if !ok || !strings.HasPrefix(first.Value, "#") && !strings.HasPrefix(first.Value, "%") {
		return nil, nil
	}
	removeBackslashes(exp.Repl.Orig)
	r.escapeQuoted(exp.Repl.Orig, escapePattern)
	with := word()
	if exp.Repl.With != nil {
		with = exp.Repl.With
	}
	value := &syntax.ParamExp{Param: exp.Param, Index: exp.Index}
	return replaceAtEdge, []*syntax.Word{word(quoted(exp.Repl.Orig.Parts...)), word(quoted(with.Parts...)), word(quoted(value))}
}

// replaceAtEdge takes a pattern with its # or %, the replacement, and the values.
func replaceAtEdge(_ *shell, c call) []string {
	anchor, with, values := c.args[0][0], c.args[1], c.args[2:]
	expr, err := pattern.Regexp(c.args[0][1:], 0)
	if anchor == '#' {
		expr = "^(?:" + expr + ")"
	} else {
		expr = "(?:" + expr + ")$"
	}
	edge, compileErr := regexp.Compile(expr)
	if err != nil || compileErr != nil {
		return values
	}
	for i, value := range values {
		if at := edge.FindStringIndex(value); at != nil {
			values[i] = value[:at[0]] + with + value[at[1]:]
		}
	}
	return values
}

// substitution returns $(hook args...), in which h gets the expanded args.
func (r *rewriter) substitution(args []*syntax.Word, h hook) syntax.WordPart {
	run := r.hooks.add(func(s *shell, c call) int {
		c.args = c.args[2:]
		return h(s, c)
	})
	run.Args = append(run.Args, args...)
	return &syntax.CmdSubst{Stmts: []*syntax.Stmt{statement(run)}}
}

func (r *rewriter) computedText(compute computation, args []*syntax.Word) syntax.WordPart {
	return r.substitution(args, func(s *shell, c call) int {
		_, _ = io.WriteString(c.stdout, strings.Join(compute(s, c), " "))
		return 0
	})
}

// computedList is $(hook)"${devctl_list[@]}": the hook prints nothing, and fills the array.
func (r *rewriter) computedList(compute computation, args []*syntax.Word) []syntax.WordPart {
	return []syntax.WordPart{
		r.substitution(args, func(s *shell, c call) int { return s.assign(arrayAssignment(listVariable, compute(s, c))) }),
		quoted(&syntax.ParamExp{Param: literal(listVariable), Index: word(literal("@"))}),
	}
}

// fixAssignment expands the ~ in PATH=$PATH:~/bin, and makes a[i]+=x append to that element.
func fixAssignment(assign *syntax.Assign) {
	if assign.Value == nil || assign.Name == nil {
		return
	}
	var parts []syntax.WordPart
	if index, ok := assign.Index.(*syntax.Word); ok && assign.Append {
		assign.Append = false
		parts = append(parts, withOperator(&syntax.ParamExp{Param: assign.Name, Index: index}, syntax.DefaultUnset))
	}
	for _, part := range assign.Value.Parts {
		text, ok := part.(*syntax.Lit)
		for ok && strings.Contains(text.Value, ":~/") {
			before, after, _ := strings.Cut(text.Value, ":~/")
			parts = append(parts, literal(before+":"), textIf(word(literal("1")), literal("~/")))
			text.Value = after
		}
		parts = append(parts, part)
	}
	assign.Value.Parts = parts
}
