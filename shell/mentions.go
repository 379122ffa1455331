package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
	"devctl/shell/coreutils"
)

// Variables returns the sorted names of the variables that the script reads,
// whether or not it also sets them. It is nil for argv.
func (c Command) Variables() []string {
	names := map[string]bool{}
	add := func(name string) {
		if syntax.ValidName(name) {
			names[name] = true
		}
	}
	c.walk(func(node syntax.Node) {
		for _, expr := range arithmeticOperands(node) {
			if text, ok := literalText(expr); ok {
				for _, name := range strings.FieldsFunc(text, separatesNames) {
					add(name)
				}
			}
		}
		switch node := node.(type) {
		case *syntax.ParamExp:
			if node.Names == 0 {
				add(parameterName(node))
			}
		case *syntax.Assign:
			if node.Append && node.Name != nil {
				add(node.Name.Value)
			}
		case *syntax.CallExpr:
			if name := commandName(node); name == "test" || name == "[" {
				words := literalTexts(node.Args)
				for i, word := range words[1:] {
					if words[i] == "-v" {
						add(word)
					}
				}
			}
		}
	})
	return slices.Sorted(maps.Keys(names))
}

func separatesNames(r rune) bool { return r > '~' || r != '#' && !isNameByte(byte(r)) }

// arithmeticOperands returns the nodes directly below node in which a bare name is a variable.
func arithmeticOperands(node syntax.Node) (operands []syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		return []syntax.Node{node.X}
	case *syntax.ArithmCmd:
		return []syntax.Node{node.X}
	case *syntax.ParenArithm:
		return []syntax.Node{node.X}
	case *syntax.UnaryArithm:
		return []syntax.Node{node.X}
	case *syntax.BinaryArithm:
		if node.Op == syntax.Assgn {
			return []syntax.Node{node.Y}
		}
		return []syntax.Node{node.X, node.Y}
	case *syntax.CStyleLoop:
		return []syntax.Node{node.Init, node.Cond, node.Post}
	case *syntax.LetClause:
		for _, expr := range node.Exprs {
			operands = append(operands, expr)
		}
	case *syntax.Assign:
		return []syntax.Node{node.Index}
	case *syntax.ParamExp:
		if node.Slice != nil {
			operands = append(operands, node.Slice.Offset, node.Slice.Length)
		}
		return append(operands, node.Index)
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet {
			return []syntax.Node{node.X}
		}
	case *syntax.BinaryTest:
		if slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, node.Op.String()) {
			return []syntax.Node{node.X, node.Y}
		}
	}
	return operands
}

// Programs returns the sorted names, as written, of the programs that the
// command may call, directly or through env, xargs and the like. Builtins, the
// script's functions and the built-in utilities are left out. For argv it is the first word.
func (c Command) Programs() []string {
	if len(c.Argv) > 0 {
		return []string{c.Argv[0]}
	}
	names, functions := map[string]bool{}, map[string]bool{}
	c.walk(func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			functions[node.Name.Value] = true
		case *syntax.CallExpr:
			for words := literalTexts(node.Args); len(words) > 0; words = wrappedCommand(words) {
				names[words[0]] = true
			}
		}
	})
	maps.DeleteFunc(names, func(name string, _ bool) bool {
		_, isUtility := coreutils.Lookup(name)
		return name == "" || isUtility || functions[name] || compat.IsBuiltin(name)
	})
	return slices.Sorted(maps.Keys(names))
}

// wrappedCommand returns the command that words such as `nice -n 5 make` run, or nil.
func wrappedCommand(words []string) []string {
	var valued []string // the flags whose value is the next word
	name, rest := words[0], words[1:]
	switch name {
	case "command", "nohup":
	case "exec":
		valued = []string{"-a"}
	case "env":
		valued = []string{"-u", "--unset", "-C", "--chdir"}
	case "time":
		valued = []string{"-f", "--format", "-o", "--output"}
	case "nice":
		valued = []string{"-n", "--adjustment"}
	case "timeout":
		valued = []string{"-k", "--kill-after", "-s", "--signal"}
	case "xargs":
		valued = []string{"-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s", "--arg-file", "--delimiter", "--max-args", "--max-procs", "--max-chars"}
	default:
		return nil
	}
	for len(rest) > 0 && (strings.HasPrefix(rest[0], "-") || name == "env" && strings.Contains(rest[0], "=")) {
		if slices.Contains(valued, rest[0]) && len(rest) > 1 {
			rest = rest[1:]
		}
		rest = rest[1:]
	}
	if name == "timeout" && len(rest) > 0 {
		return rest[1:] // after the duration
	}
	return rest
}

// Words returns, sorted and without their quotes, the words of the command that need no expansion.
func (c Command) Words() []string {
	words := slices.Clone(c.Argv)
	c.walk(func(node syntax.Node) {
		if text, _ := literalText(node); text != "" {
			words = append(words, text)
		}
	})
	slices.Sort(words)
	return slices.Compact(words)
}

// walk visits the nodes of the script, and of the text that it gives to trap and eval.
// It visits nothing of argv, or of a script that doesn't parse.
func (c Command) walk(visit func(syntax.Node)) {
	if len(c.Argv) > 0 {
		return
	}
	file, err := c.parse()
	if err != nil {
		return
	}
	for node := range syntax.Preorder(file) {
		visit(node)
		switch name := commandName(node); name {
		case "trap", "eval":
			words := compat.WithoutDashes(literalTexts(node.(*syntax.CallExpr).Args[1:]))
			if name == "trap" && len(words) > 0 {
				if len(words) == 1 || strings.HasPrefix(words[0], "-") {
					continue // it sets no action
				}
				words = words[:1]
			}
			Command{Script: strings.Join(words, " ")}.walk(visit)
		}
	}
}

// literalTexts returns each word's text. That of a word with an expansion is
// what comes before it if that has an "=", as in NAME=$value, and else "".
func literalTexts(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, w := range words {
		text, ok := literalText(w)
		if first, isLit := w.Parts[0].(*syntax.Lit); !ok && isLit && strings.Contains(first.Value, "=") {
			text = first.Value
		}
		texts[i] = text
	}
	return texts
}

// literalText returns the text of a word that has only quotes to remove.
func literalText(node syntax.Node) (string, bool) {
	w, ok := node.(*syntax.Word)
	if !ok || w == nil {
		return "", false
	}
	return compat.LiteralText(w)
}
