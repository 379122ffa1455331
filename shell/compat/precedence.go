package compat

import "mvdan.cc/sh/v3/syntax"

// In [[ ]], the library's parser lets !, && and || each take all that follows.

// withPrecedence regroups a condition so that ! binds tightest, and || loosest.
func withPrecedence(expr syntax.TestExpr) syntax.TestExpr {
	operands, operators := flattenCondition(expr)
	var either syntax.TestExpr
	both := operands[0]
	for i, operator := range operators {
		if operator.Op == syntax.AndTest {
			both = &syntax.BinaryTest{OpPos: operator.OpPos, Op: syntax.AndTest, X: both, Y: operands[i+1]}
		} else {
			either, both = or(either, both), operands[i+1]
		}
	}
	return or(either, both)
}

func or(x, y syntax.TestExpr) syntax.TestExpr {
	if x == nil {
		return y
	}
	return &syntax.BinaryTest{Op: syntax.OrTest, X: x, Y: y}
}

// flattenCondition returns a condition's operands, each with its own !, and the && and || between them.
func flattenCondition(expr syntax.TestExpr) (operands []syntax.TestExpr, operators []*syntax.BinaryTest) {
	switch expr := expr.(type) {
	case *syntax.ParenTest:
		expr.X = withPrecedence(expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			operands, operators = flattenCondition(expr.X)
			operands[0] = &syntax.UnaryTest{OpPos: expr.OpPos, Op: syntax.TsNot, X: operands[0]}
			return operands, operators
		}
	case *syntax.BinaryTest:
		if expr.Op == syntax.AndTest || expr.Op == syntax.OrTest {
			operands, operators = flattenCondition(expr.X)
			rest, between := flattenCondition(expr.Y)
			return append(operands, rest...), append(append(operators, expr), between...)
		}
	}
	return []syntax.TestExpr{expr}, nil
}
