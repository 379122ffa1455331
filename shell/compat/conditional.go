package compat

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// In [[ ]] the library evaluates both sides of && and ||, takes a name or a sum
// for 0 beside -eq, knows no -v a[k], and cleans a path before it tests it.

// conditional returns the status of [[ expr ]].
func (in *Interpreter) conditional(expr syntax.TestExpr) int {
	switch expr := expr.(type) {
	case *syntax.ParenTest:
		return in.conditional(expr.X)
	case *syntax.UnaryTest:
		if expr.Op == syntax.TsNot {
			return statusOf(in.conditional(expr.X) != 0)
		}
		operand := in.Text(expr.X.(*syntax.Word))
		if _, isLiteral := LiteralText(expr.X.(*syntax.Word)); expr.Op == syntax.TsVarSet && !isLiteral && strings.Contains(in.script.source(expr.X), "[") {
			// The key in m[$k] has been expanded, and is data from here on.
			if name, key, isElement, valid := splitReference(operand); isElement && valid && key != "@" && key != "*" {
				return statusOf(in.lookup(name, key, true, false).isSet)
			}
		}
		return statusOf(in.unaryTest(expr.Op, operand))
	case *syntax.BinaryTest:
		if expr.Op != syntax.AndTest && expr.Op != syntax.OrTest {
			return in.comparison(expr.Op, in.Text(expr.X.(*syntax.Word)), expr.Y.(*syntax.Word))
		}
		if status := in.conditional(expr.X); (status == 0) == (expr.Op == syntax.OrTest) {
			return status
		}
		return in.conditional(expr.Y)
	}
	return statusOf(in.Text(expr.(*syntax.Word)) != "")
}

func (in *Interpreter) comparison(op syntax.BinTestOperator, x string, right *syntax.Word) int {
	switch op {
	case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
		outer := in.options[extGlob]
		in.options[extGlob] = true
		text := in.patternText(right)
		in.options[extGlob] = outer
		return statusOf(in.compile(text, true, in.options[noCaseMatch]).matches(x) == (op != syntax.TsNoMatch))
	case syntax.TsReMatch:
		return in.matchRegexp(x, right)
	}
	y := in.Text(right)
	if !isNumericTest(op.String()) {
		return statusOf(in.binaryTest(op.String(), x, y))
	}
	var numbers [2]int
	for i, text := range [...]string{x, y} {
		var err error
		numbers[i], err = in.arithmetic(text)
		if err != nil {
			return in.Fail(1, "[[: %v", err)
		}
	}
	return statusOf(compareNumbers(op.String(), numbers[0], numbers[1]))
}

func isNumericTest(op string) bool {
	switch op {
	case "-eq", "-ne", "-lt", "-le", "-gt", "-ge":
		return true
	}
	return false
}

func compareNumbers(op string, x, y int) bool {
	holdsFor := [...]string{"-ne -lt -le", "-eq -le -ge", "-ne -gt -ge"}
	return strings.Contains(holdsFor[1+cmp.Compare(x, y)], op)
}

// binaryTest compares two strings or two files.
func (in *Interpreter) binaryTest(op, x, y string) bool {
	switch op {
	case "=", "==":
		return x == y
	case "!=":
		return x != y
	case "<":
		return x < y
	case ">":
		return x > y
	}
	operator := map[string]syntax.BinTestOperator{"-nt": syntax.TsNewer, "-ot": syntax.TsOlder, "-ef": syntax.TsDevIno}[op]
	return in.library(&syntax.TestClause{X: &syntax.BinaryTest{Op: operator, X: exactly(in.testedPath(x)), Y: exactly(in.testedPath(y))}}) == 0
}

func (in *Interpreter) unaryTest(op syntax.UnTestOperator, operand string) bool {
	switch op {
	case syntax.TsEmpStr:
		return operand == ""
	case syntax.TsNempStr:
		return operand != ""
	case syntax.TsVarSet:
		v, _ := in.lookupReference(operand)
		if v.isList && v.variable.Kind == expand.Associative {
			_, v.isSet = v.variable.Map[v.subscript]
		}
		return v.isSet
	case syntax.TsRefVar:
		return in.stored(operand).Kind == expand.NameRef
	case syntax.TsOptSet:
		return hasOption(setOptions, operand) && in.options[Option(operand)]
	case syntax.TsFdTerm:
		fd, err := parseInteger(operand)
		return err == nil && in.host.IsTerminal(fd)
	}
	if info, ok := in.host.Stream(operand); ok {
		return testStream(op, info)
	}
	if op == syntax.TsExec && in.host.CanRun(Absolute(in.Dir, operand)) {
		return true
	}
	return in.library(&syntax.TestClause{X: &syntax.UnaryTest{Op: op, X: exactly(in.testedPath(operand))}}) == 0
}

// testStream tests one of the script's own descriptors, which is closed if info is nil.
func testStream(op syntax.UnTestOperator, info os.FileInfo) bool {
	if info == nil {
		return false
	}
	switch op {
	case syntax.TsExists, syntax.TsRead, syntax.TsWrite, syntax.TsSmbLink:
		return true
	case syntax.TsRegFile:
		return info.Mode().IsRegular()
	case syntax.TsNoEmpty:
		return info.Mode().IsRegular() && info.Size() > 0
	case syntax.TsNmPipe:
		return info.Mode()&os.ModeNamedPipe != 0
	case syntax.TsCharSp:
		return info.Mode()&os.ModeCharDevice != 0
	case syntax.TsSocket:
		return info.Mode()&os.ModeSocket != 0
	}
	return false
}

// testedPath returns a path that cleaning doesn't change the meaning of, or "" if there is no such file.
func (in *Interpreter) testedPath(path string) string {
	if path == "/dev/null" {
		return os.DevNull
	}
	path = Absolute(in.Dir, path)
	if path == "" || filepath.Clean(path) == filepath.FromSlash(path) {
		return path
	}
	dir, name := filepath.Split(path)
	if !in.isFolder(dir) {
		return ""
	}
	dir, _ = filepath.EvalSymlinks(dir)
	return filepath.Join(dir, name)
}
