package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"
)

const divisorVariable = "devctl_divisor"

// guardDivisions makes a division by zero in $((...)) end the script, as in bash.
// The interpreter would complain and go on, which it doesn't after ${name?}.
func guardDivisions(expansion *syntax.ArithmExp) {
	syntax.Walk(expansion, func(node syntax.Node) bool {
		division, ok := node.(*syntax.BinaryArithm)
		if !ok {
			return true
		}
		switch division.Op {
		case syntax.Quo, syntax.Rem, syntax.QuoAssgn, syntax.RemAssgn:
			divisor, unset := word(literal(divisorVariable)), &syntax.ParamExp{Param: literal("$((...))")}
			failure := word(withOperator(unset, syntax.ErrorUnset, literal("division by zero")))
			division.Y = choice(binary(divisor, syntax.Assgn, division.Y), divisor, failure)
		}
		return true
	})
}

// fixArithmetic supplies $SECONDS, and reads as arithmetic what the interpreter takes for 0.
func (r *rewriter) fixArithmetic(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.LetClause:
		for i, expr := range node.Exprs {
			node.Exprs[i] = unquoteArithmetic(expr)
		}
	case *syntax.BinaryTest:
		if isNumericTest(node.Op.String()) {
			for _, operand := range []syntax.TestExpr{node.X, node.Y} {
				if w, ok := operand.(*syntax.Word); ok && syntax.ValidName(w.Lit()) {
					w.Parts = []syntax.WordPart{&syntax.ArithmExp{X: word(w.Parts...)}}
				}
			}
		}
	case *syntax.ArithmExp:
		node.X = r.secondsOperand(node.X)
	case *syntax.BinaryArithm:
		if node.Y = r.secondsOperand(node.Y); node.Op != syntax.Assgn {
			node.X = r.secondsOperand(node.X)
		}
	case *syntax.Assign:
		if node.Name != nil && node.Name.Value == "SECONDS" && node.Value != nil {
			node.Value = word(&syntax.ArithmExp{X: binary(node.Value, syntax.Sub, r.elapsed())})
		}
	case *syntax.Word:
		r.secondsParts(node.Parts)
	case *syntax.DblQuoted:
		r.secondsParts(node.Parts)
	}
	return true
}

// unquoteArithmetic parses the text in let "i += 1".
func unquoteArithmetic(expr syntax.ArithmExpr) syntax.ArithmExpr {
	if w, ok := expr.(*syntax.Word); ok {
		if text, plain := plainText(w.Parts, ""); plain {
			if parsed, err := syntax.NewParser().Arithmetic(strings.NewReader(text)); err == nil && parsed != nil {
				return parsed
			}
		}
	}
	return expr
}

func (r *rewriter) elapsed() *syntax.Word {
	return word(r.computedText(func(s *shell, _ call) []string {
		return []string{strconv.Itoa(int(time.Since(s.started).Seconds()))}
	}, nil))
}

// seconds is $SECONDS. The variable itself holds what to add to the script's age.
func (r *rewriter) seconds() syntax.ArithmExpr {
	offset := withOperator(&syntax.ParamExp{Param: literal("SECONDS")}, syntax.DefaultUnset)
	return binary(r.elapsed(), syntax.Add, word(offset))
}

func (r *rewriter) secondsOperand(expr syntax.ArithmExpr) syntax.ArithmExpr {
	if w, ok := expr.(*syntax.Word); ok && w.Lit() == "SECONDS" {
		return r.seconds()
	}
	return expr
}

func (r *rewriter) secondsParts(parts []syntax.WordPart) {
	for i, part := range parts {
		if exp, ok := part.(*syntax.ParamExp); ok && isPlain(exp) && exp.Param.Value == "SECONDS" {
			parts[i] = &syntax.ArithmExp{X: r.seconds()}
		}
	}
}

func isNumericTest(op string) bool {
	return slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, op)
}

// checkNumbers refuses what test would take for 0, as in [ "" -eq 0 ].
func checkNumbers(args []string) error {
	for i := 1; i < len(args)-1; i++ {
		if !isNumericTest(args[i]) || slices.Contains([]string{"=", "==", "!=", "-n", "-z"}, args[i-1]) || args[i+1] == "=" || args[i+1] == "!=" {
			continue
		}
		for _, operand := range []string{args[i-1], args[i+1]} {
			if _, err := strconv.ParseInt(strings.TrimSpace(operand), 10, 64); err != nil {
				return fmt.Errorf("%q is not an integer", operand)
			}
		}
	}
	return nil
}
