package compat

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// The library applies -e and the ERR trap to every block around a command that
// failed, even a tested one, and leaves them on under !. So it runs without
// them, and they are applied here, once, to the command itself.

// step runs one statement. It is tested if it is a condition, or left of && or ||.
func (in *Interpreter) step(stmt *syntax.Stmt, tested bool) int {
	in.host.TakeSignals()
	if in.Stopped() {
		return in.jump.status
	}
	if in.options[noExec] {
		return 0
	}
	if tested || stmt.Negated && in.options[ErrExit] {
		in.tested++
		defer func() { in.tested-- }()
	}
	if stmt.Background {
		return in.background(stmt)
	}
	trapped := in.actions["ERR"] != ""
	status, own := in.perform(stmt)
	in.notePipeStatus(stmt, status)
	if in.jump.kind != noJump {
		if stmt.Negated && own && (in.jump.kind == breaking || in.jump.kind == continuing) {
			in.jump.status = statusOf(in.jump.status != 0)
		}
		return in.jump.status
	}
	if stmt.Negated {
		return statusOf(status != 0)
	}
	if own && status != 0 && in.tested == 0 {
		return in.failed(status, trapped)
	}
	return status
}

// runSubshell runs what stands in parentheses. If that is one command after a !, bash
// leaves -e and the ERR trap on in it, and negates every end but an exit.
func (in *Interpreter) runSubshell(stmts []*syntax.Stmt) int {
	if len(stmts) != 1 || !stmts[0].Negated || stmts[0].Background {
		return in.run(stmts)
	}
	plain := *stmts[0]
	plain.Negated, in.negatedDepth = false, in.depth
	status := in.step(&plain, false)
	in.negatedDepth = 0
	if in.jump.kind != exiting {
		status, in.jump = statusOf(status != 0), jump{}
	}
	return status
}

// failed runs the ERR trap, if it was set before the command, and then applies -e.
func (in *Interpreter) failed(status int, trapped bool) int {
	if trapped {
		in.RunTrap("ERR", status)
	}
	if in.jump.kind == noJump && in.options[ErrExit] {
		if in.depth > 0 && in.depth == in.negatedDepth {
			return in.Exit(0)
		} else if in.depth > 0 {
			return in.Exit(status)
		}
		in.jump = jump{kind: exiting, status: status}
		in.failedIn, in.failedWith = slices.Clone(in.frames), in.runner.Params
	}
	if in.jump.kind != noJump {
		return in.jump.status
	}
	return status
}
