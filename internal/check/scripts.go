package check

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"devctl/internal/config"
	"devctl/shell/coreutils"
)

// programsOf lists the programs that a command can't do without, as far as its text
// shows. It would rather miss one than accuse a script that works, so it passes over
// branches, stops where the script may leave or change PATH, and takes a path only
// if nothing has run yet that could have made the file.
func programsOf(command config.Command) []string {
	const unknown = "${0}"
	text := command.Shell(func(*config.Ref) string { return unknown })
	var s scan
	if len(text.Argv) > 0 && !strings.Contains(text.Argv[0], unknown) {
		s.need(text.Argv[0])
	}
	for reference := range text.Values {
		text.Script = strings.ReplaceAll(text.Script, reference, unknown)
	}
	if file, err := syntax.NewParser().Parse(strings.NewReader(text.Script), ""); err == nil {
		s.statements(file.Stmts)
	}
	return s.programs
}

// A scan follows a script from its start, for as long as what it runs is certain.
type scan struct {
	programs, functions []string

	begun  bool // a command has run, and may have made files
	unsure bool // what comes next may never run, or be found elsewhere
}

func (s *scan) statements(list []*syntax.Stmt) {
	for _, statement := range list {
		if s.unsure {
			return
		}
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			s.call(command)
		case *syntax.BinaryCmd:
			if command.Op == syntax.OrStmt || command.Op == syntax.AndStmt && isCondition(command.X) {
				s.unsure = true
			}
			s.statements([]*syntax.Stmt{command.X, command.Y})
		case *syntax.Block:
			s.statements(command.Stmts)
		case *syntax.Subshell:
			s.statements(command.Stmts)
		case *syntax.FuncDecl:
			if command.Name != nil {
				s.functions = append(s.functions, command.Name.Value)
			}
		case *syntax.DeclClause:
			s.unsure = slices.ContainsFunc(command.Args, setsPath)
		default:
			s.unsure = true
		}
	}
}

// isCondition reports whether a statement is a question, as `command -v x` is.
func isCondition(statement *syntax.Stmt) bool {
	switch command := statement.Cmd.(type) {
	case *syntax.CallExpr:
		return statement.Negated || len(command.Args) > 0 && slices.Contains([]string{"[", "test", "command", "type", "which", "hash", "grep"}, literalText(command.Args[0]))
	case *syntax.BinaryCmd:
		return isCondition(command.X) || isCondition(command.Y)
	}
	return true
}

func setsPath(assign *syntax.Assign) bool { return assign.Name != nil && assign.Name.Value == "PATH" }

func (s *scan) call(call *syntax.CallExpr) {
	s.unsure = slices.ContainsFunc(call.Assigns, setsPath)
	if s.unsure || len(call.Args) == 0 {
		return
	}
	name := literalText(call.Args[0])
	if name == "exec" && len(call.Args) > 1 {
		name = literalText(call.Args[1])
	} else if name == "env" {
		name = runByEnv(call.Args[1:])
	}
	s.unsure = slices.Contains([]string{".", "source", "eval", "exit", "return", "set"}, name) && !isStrictSet(call) || slices.Contains(s.functions, name)
	if !s.unsure && !interp.IsBuiltin(name) && !strings.HasPrefix(name, "-") {
		s.need(name)
	}
	s.begun = s.begun || name != "set"
}

// runByEnv gives the program of `env NAME=value... PROGRAM`, or "" if there is no telling.
func runByEnv(args []*syntax.Word) string {
	for _, arg := range args {
		word := literalText(arg)
		if !strings.Contains(word, "=") {
			return word
		} else if strings.HasPrefix(word, "PATH=") || word[0] == '-' {
			break
		}
	}
	return ""
}

// isStrictSet reports whether a call is a `set` that turns nothing off.
func isStrictSet(call *syntax.CallExpr) bool {
	return literalText(call.Args[0]) == "set" && !slices.ContainsFunc(call.Args, func(arg *syntax.Word) bool { return strings.HasPrefix(literalText(arg), "+") })
}

func (s *scan) need(name string) {
	_, portable := coreutils.Lookup(name)
	if name != "" && !portable && (!s.begun || !strings.ContainsAny(name, `/\`)) && !slices.Contains(s.programs, name) {
		s.programs = append(s.programs, name)
	}
}

// literalText gives a word's text, or "" if that is known only when it runs.
func literalText(word *syntax.Word) string {
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.Word, *syntax.SglQuoted, *syntax.DblQuoted:
		case *syntax.Lit:
			if strings.ContainsAny(node.Value, `~*?{\`) {
				return ""
			}
		default:
			return ""
		}
	}
	text, _ := expand.Literal(nil, word)
	return text
}
