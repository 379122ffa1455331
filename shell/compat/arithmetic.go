package compat

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// bash expands an expression as text and then parses it, so with x=1+1,
// $(($x * 2)) is 3. The library evaluates each operand alone, and ignores set -u.
// Here the text is made first, and then given to the library.

// arithmeticText returns an expression with its expansions done.
func (in *Interpreter) arithmeticText(expr syntax.ArithmExpr) string {
	return in.expressionText(expr, inQuotes, true)
}

// subscriptText returns a subscript, which may turn out to be a key or an expression.
func (in *Interpreter) subscriptText(expr syntax.ArithmExpr) string {
	return in.expressionText(expr, bare, false)
}

// expandSubscript expands a subscript that a builtin got as text.
func (in *Interpreter) expandSubscript(text string) string {
	if strings.ContainsAny(text, "$`'\"\\") {
		if w, ok := parseOperand(text); ok {
			in.nested("a subscript", func() { text = in.Text(w) })
		}
	}
	return text
}

// expressionText has a space around each operator if spaced, and else only where the script has one.
func (in *Interpreter) expressionText(expr syntax.ArithmExpr, q quoting, spaced bool) string {
	operand := func(expr syntax.ArithmExpr) string { return in.expressionText(expr, q, spaced) }
	gap := func(from, to syntax.Pos, less int) string {
		if spaced {
			return " "
		}
		return strings.Repeat(" ", max(0, min(80, int(to.Offset())-int(from.Offset())-less)))
	}
	switch expr := expr.(type) {
	case *syntax.ParenArithm:
		return "(" + operand(expr.X) + ")"
	case *syntax.UnaryArithm:
		if expr.Post {
			return operand(expr.X) + expr.Op.String()
		}
		return expr.Op.String() + gap(expr.OpPos, expr.X.Pos(), len(expr.Op.String())) + operand(expr.X)
	case *syntax.BinaryArithm:
		op := expr.Op.String()
		return operand(expr.X) + gap(expr.X.End(), expr.OpPos, 0) + op + gap(expr.OpPos, expr.Y.Pos(), len(op)) + operand(expr.Y)
	case *syntax.Word:
		var text strings.Builder
		for _, part := range expr.Parts {
			text.WriteString(in.operandText(part, q))
		}
		return text.String()
	}
	return ""
}

func (in *Interpreter) operandText(part syntax.WordPart, q quoting) string {
	switch part := part.(type) {
	case *syntax.ParamExp:
		if part.Dollar.IsValid() || part.Index == nil {
			break
		}
		subscript := in.subscriptText(part.Index)
		if _, v := in.resolve(part.Param.Value); v.Kind == expand.Associative {
			subscript = "'" + strings.ReplaceAll(subscript, "'", `'"'"'`) + "'"
		}
		return part.Param.Value + "[" + subscript + "]"
	case *syntax.SglQuoted:
		if q == inQuotes && part.Left.IsValid() && !part.Dollar {
			return "'" + part.Value + "'"
		}
	}
	return textOf(in.joinedPieces(word(part), q))
}

// integer evaluates an expression in an expansion or an assignment, where a mistake abandons the line.
func (in *Interpreter) integer(text string) int {
	n, err := in.arithmetic(text)
	if err != nil {
		in.abandon("%v", err)
	}
	return n
}

func (in *Interpreter) arithmetic(text string) (int, error) {
	text = strings.TrimSpace(text)
	if text == "" || in.jump.kind != noJump {
		return 0, nil
	}
	if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text {
		return n, nil
	}
	expr, ok := in.parseExpression(text)
	if !ok {
		return 0, fmt.Errorf("%s: syntax error in the expression", text)
	}
	n, err := expand.Arithm(&expand.Config{Env: operands{environ{in}}}, expr)
	if err != nil && in.jump.kind == noJump {
		return 0, fmt.Errorf("%s: %w", text, err)
	}
	return n, nil
}

// targetSuffix marks the name left of a plain =, which may be unset under set -u.
const targetSuffix = "_devctl_target"

func (in *Interpreter) parseExpression(text string) (syntax.ArithmExpr, bool) {
	if expr := in.expressions[text]; expr != nil {
		return expr, true
	}
	expr, err := syntax.NewParser().Arithmetic(strings.NewReader(text))
	if err != nil || expr == nil {
		return nil, false
	}
	valid := true
	syntax.Walk(expr, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp: // only a[i], whose subscript is expanded
			valid = valid && !node.Dollar.IsValid()
			return false
		case *syntax.CmdSubst, *syntax.ArithmExp, *syntax.SglQuoted:
			valid = false
		case *syntax.BinaryArithm:
			adaptOperation(node)
		}
		return true
	})
	const keptExpressions = 256
	if in.expressions == nil || len(in.expressions) > keptExpressions {
		in.expressions = map[string]syntax.ArithmExpr{}
	}
	if valid {
		in.expressions[text] = expr
	}
	return expr, valid
}

func adaptOperation(operation *syntax.BinaryArithm) {
	switch operation.Op {
	case syntax.Shl, syntax.Shr, syntax.ShlAssgn, syntax.ShrAssgn: // as the processor does for bash
		operation.Y = &syntax.BinaryArithm{Op: syntax.And, X: operation.Y, Y: word(literal("63"))}
	case syntax.Assgn:
		if target, ok := operation.X.(*syntax.Word); ok {
			switch part := target.Parts[0].(type) {
			case *syntax.Lit:
				part.Value += targetSuffix
			case *syntax.ParamExp:
				part.Param.Value += targetSuffix
			}
		}
	}
}

// operands are the variables as an expression sees them.
type operands struct{ environ }

func (o operands) Get(name string) expand.Variable {
	name, isTarget := strings.CutSuffix(name, targetSuffix)
	v := o.environ.Get(name)
	if !v.IsSet() && !isTarget && name != "IFS" && o.in.options[noUnset] {
		o.in.unbound(name)
	}
	return v
}

// Set is given the whole variable, in which the library has changed one element at most.
func (o operands) Set(name string, changed expand.Variable) error {
	a := assignment{name: strings.TrimSuffix(name, targetSuffix)}
	name, old := o.in.resolve(a.name)
	if old.ReadOnly {
		return fmt.Errorf("%s: readonly variable", name)
	}
	switch changed.Kind {
	case expand.Associative:
		keys := slices.Collect(maps.Keys(changed.Map))
		at := slices.IndexFunc(keys, func(key string) bool { return changed.Map[key] != old.Map[key] })
		if at < 0 {
			return nil
		}
		a.element = element{keys[at], true, false, changed.Map[keys[at]]}
	case expand.Indexed:
		a.element = changedElement(old, changed)
	default:
		a.value = changed.Str
	}
	if o.in.jump.kind == noJump && !o.in.assign(a) {
		return fmt.Errorf("cannot assign to %s", name)
	}
	return nil
}

func changedElement(old, changed expand.Variable) (e element) {
	for i, value := range changed.List {
		if changed.Indexes != nil {
			i = changed.Indexes[i]
		}
		e = element{strconv.Itoa(i), true, false, value}
		if before, exists := elementAt(old, i); !exists || before != value {
			break
		}
	}
	return e
}

// arithmeticCommand is ((...)), and each argument of let.
func (in *Interpreter) arithmeticCommand(name string, texts ...string) (status int) {
	for _, text := range texts {
		n, err := in.arithmetic(text)
		if err != nil {
			return in.Fail(1, "%s: %v", name, err)
		}
		status = statusOf(n != 0)
	}
	return status
}

func (in *Interpreter) letClause(clause *syntax.LetClause) int {
	args := []string{"let"}
	for _, expr := range clause.Exprs {
		args = append(args, in.expressionText(expr, bare, false))
	}
	if in.Stopped() {
		return 1
	}
	in.trace("", args)
	return in.Call(args)
}

func (in *Interpreter) let(args []string) int {
	args = WithoutDashes(args)
	if len(args) == 0 {
		return in.Fail(1, "let: an expression is missing")
	}
	return in.arithmeticCommand("let", args...)
}
