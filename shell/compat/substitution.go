package compat

import (
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library leaves -e on inside $(...), and runs no EXIT trap at its end.

func (in *Interpreter) substitute(node *syntax.CmdSubst) string {
	if len(node.Stmts) == 0 || in.Stopped() {
		return ""
	}
	var output string
	if name := fileToRead(node.Stmts); name != nil {
		output, in.status = in.readFile(name)
	} else {
		output, in.status = in.host.Capture(func(sub *Interpreter) int {
			sub.options[ErrExit] = sub.options[ErrExit] && sub.options[inheritErrExit]
			sub.loops = in.loops // break and continue end the subshell
			return sub.run(node.Stmts)
		})
	}
	in.substitution = in.status
	output = strings.ReplaceAll(output, "\x00", "")
	for strings.HasSuffix(output, "\n") {
		output = output[:len(output)-1]
		if runtime.GOOS == "windows" { // as in Git Bash
			output = strings.TrimSuffix(output, "\r")
		}
	}
	return output
}

// fileToRead returns the word of $(<word), or nil.
func fileToRead(stmts []*syntax.Stmt) *syntax.Word {
	if stmt := stmts[0]; len(stmts) == 1 && stmt.Cmd == nil && len(stmt.Redirs) == 1 && stmt.Redirs[0].Op == syntax.RdrIn {
		return stmt.Redirs[0].Word
	}
	return nil
}

func (in *Interpreter) readFile(name *syntax.Word) (string, int) {
	names := in.Fields(name)
	if in.Stopped() {
		return "", 1
	}
	if len(names) != 1 {
		return "", in.Fail(1, "%s: ambiguous redirect", in.script.source(name))
	}
	text, err := in.host.ReadFile(names[0])
	if err != nil {
		in.Fail(1, "cannot open %s: %v", names[0], err)
		if in.options[ErrExit] {
			in.Exit(1)
		}
		return "", 1
	}
	return text, 0
}

func (in *Interpreter) substituteProcess(node *syntax.ProcSubst) string {
	path, err := in.host.Substitute(func(sub *Interpreter) int { return sub.run(node.Stmts) }, node.Op == syntax.CmdIn)
	if err != nil {
		in.fatal("%v", err)
	}
	return path
}
