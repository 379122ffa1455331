package compat

import (
	"errors"
	"fmt"
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The library's test takes an operand that looks like an operator for one, gives
// !, -a and -o no precedence, and takes any text for the number 0. bash goes by
// the count of the arguments up to four, and by a grammar beyond.

type tester struct {
	in   *Interpreter
	args []string
	err  error
}

func (in *Interpreter) test(name string, args []string) int {
	if name == "[" {
		if len(args) == 0 || args[len(args)-1] != "]" {
			return in.Fail(2, "[: the closing ] is missing")
		}
		args = args[:len(args)-1]
	}
	t := &tester{in: in, args: args}
	holds := t.byCount(len(args))
	if len(t.args) > 0 {
		t.fail(errors.New("too many arguments; put each variable in double quotes"))
	}
	if t.err != nil {
		return in.Fail(2, "%s: %v", name, t.err)
	}
	return statusOf(holds)
}

func (t *tester) fail(err error) bool {
	if t.err == nil {
		t.err = err
	}
	t.args = nil
	return false
}

func (t *tester) take() (arg string) {
	if len(t.args) == 0 {
		t.fail(errors.New("an argument is missing"))
		return ""
	}
	arg, t.args = t.args[0], t.args[1:]
	return arg
}

func (t *tester) takes(arg string) bool {
	if len(t.args) == 0 || t.args[0] != arg {
		return false
	}
	t.args = t.args[1:]
	return true
}

func (t *tester) byCount(n int) bool {
	args := t.args
	switch {
	case n == 0:
		return false
	case n == 1:
		return t.take() != ""
	case n > 4:
		return t.either()
	case n == 3 && isBinaryTest(args[1]):
		return t.binary()
	case n == 3 && (args[1] == "-a" || args[1] == "-o"):
		t.args = args[3:]
		return args[0] != "" && args[2] != "" || args[1] == "-o" && args[0]+args[2] != ""
	case t.takes("!"):
		return !t.byCount(n - 1)
	case n == 2:
		if _, ok := unaryOperator(args[0]); !ok {
			return t.fail(fmt.Errorf("%s: unary operator expected", args[0]))
		}
		return t.unary()
	case args[n-1] == ")" && t.takes("("):
		holds := t.byCount(n - 2)
		t.takes(")")
		return holds
	case n == 3:
		return t.fail(fmt.Errorf("%s: binary operator expected", args[1]))
	}
	return t.either()
}

func (t *tester) either() bool {
	holds := t.both()
	for t.takes("-o") {
		holds = t.both() || holds
	}
	return holds
}

func (t *tester) both() bool {
	holds := t.term()
	for t.takes("-a") {
		holds = t.term() && holds
	}
	return holds
}

func (t *tester) term() bool {
	switch {
	case t.takes("!"):
		return !t.term()
	case t.takes("("):
		holds := t.either()
		if !t.takes(")") {
			return t.fail(errors.New("a ) is missing"))
		}
		return holds
	case len(t.args) >= 3 && isBinaryTest(t.args[1]):
		return t.binary()
	case len(t.args) >= 2:
		if _, ok := unaryOperator(t.args[0]); ok {
			return t.unary()
		}
	}
	return t.take() != ""
}

func (t *tester) unary() bool {
	op, _ := unaryOperator(t.take())
	return t.in.unaryTest(op, t.take())
}

func (t *tester) binary() bool {
	x, op, y := t.take(), t.take(), t.take()
	if !isNumericTest(op) {
		return t.in.binaryTest(op, x, y)
	}
	m, err := parseInteger(x)
	if err != nil {
		return t.fail(err)
	}
	n, err := parseInteger(y)
	if err != nil {
		return t.fail(err)
	}
	return compareNumbers(op, m, n)
}

func isBinaryTest(op string) bool {
	return isNumericTest(op) || slices.Contains([]string{"=", "==", "!=", "<", ">", "-nt", "-ot", "-ef"}, op)
}

func unaryOperator(arg string) (syntax.UnTestOperator, bool) {
	switch arg {
	case "-a":
		return syntax.TsExists, true
	case "-h":
		return syntax.TsSmbLink, true
	}
	for _, op := range [...]syntax.UnTestOperator{
		syntax.TsExists, syntax.TsRegFile, syntax.TsDirect, syntax.TsCharSp, syntax.TsBlckSp, syntax.TsNmPipe, syntax.TsSocket,
		syntax.TsSmbLink, syntax.TsSticky, syntax.TsGIDSet, syntax.TsUIDSet, syntax.TsGrpOwn, syntax.TsUsrOwn, syntax.TsModif,
		syntax.TsRead, syntax.TsWrite, syntax.TsExec, syntax.TsNoEmpty, syntax.TsFdTerm, syntax.TsEmpStr, syntax.TsNempStr,
		syntax.TsOptSet, syntax.TsVarSet, syntax.TsRefVar,
	} {
		if op.String() == arg {
			return op, true
		}
	}
	return 0, false
}
