package compat

import (
	"maps"

	"mvdan.cc/sh/v3/syntax"
)

// The library has only EXIT and ERR traps, lets functions inherit ERR, ignores
// exit inside it, and gives it neither the failed command nor its line.

type traps struct {
	actions          map[string]string // by EXIT, ERR, RETURN or a signal's name
	ofParent         map[string]string // what trap shows in a subshell that has set none
	running          map[string]bool
	statusBeforeTrap int

	// After -e, the EXIT trap sees the calls and parameters of the command that failed, though no locals.
	failedIn   []frame
	failedWith []string
}

// location is a statement and the script that it is in.
type location struct {
	stmt   *syntax.Stmt
	script *Script
}

// starting notes the command for $BASH_COMMAND.
func (in *Interpreter) starting(stmt *syntax.Stmt) {
	in.stmt, in.substitution = stmt, 0
	if len(in.running) == 0 {
		in.command = location{stmt, in.script}
	}
}

// Traps returns the actions that the trap builtin lists. The caller must not change them.
func (in *Interpreter) Traps() map[string]string {
	if in.ofParent != nil {
		return in.ofParent
	}
	return in.actions
}

// SetTrap sets the action for a condition. "-" removes it.
func (in *Interpreter) SetTrap(name, action string) {
	in.actions, in.ofParent = maps.Clone(in.actions), nil // subshells may have the old map
	if in.actions == nil {
		in.actions = map[string]string{}
	}
	in.actions[name] = action
	if action == "-" {
		delete(in.actions, name)
	}
}

func (in *Interpreter) inherits(name string) bool {
	return name == "ERR" && in.options[errTrace] || name == "RETURN" && in.options[funcTrace]
}

func (in *Interpreter) trapsOfSubshell() traps {
	sub := traps{actions: maps.Clone(in.actions), ofParent: in.Traps(), running: maps.Clone(in.running), statusBeforeTrap: in.statusBeforeTrap}
	maps.DeleteFunc(sub.actions, func(name, action string) bool { return action != "" && !in.inherits(name) })
	delete(sub.running, "EXIT")
	if in.running["EXIT"] {
		sub.running["parent's EXIT"] = true // which keeps $BASH_COMMAND as it is
	}
	return sub
}

// hideTrapsFromFunction removes the traps that a function doesn't inherit. One that the function sets stays.
func (in *Interpreter) hideTrapsFromFunction() (restore func()) {
	var hidden [][2]string
	for _, name := range [...]string{"ERR", "RETURN"} {
		if action := in.actions[name]; action != "" && !in.inherits(name) {
			hidden = append(hidden, [2]string{name, action})
			in.SetTrap(name, "-")
		}
	}
	return func() {
		for _, trap := range hidden {
			if _, isSet := in.actions[trap[0]]; !isSet {
				in.SetTrap(trap[0], trap[1])
			}
		}
	}
}

// RunTrap runs a condition's action with $? set to status. It reports whether that exited, and with what.
func (in *Interpreter) RunTrap(name string, status int) (exitStatus int, exited bool) {
	action := in.actions[name]
	if action == "" || in.running[name] {
		return 0, false
	}
	if in.running == nil {
		in.running = map[string]bool{}
	}
	outer := *in
	in.running[name], in.jump, in.status = true, jump{}, status
	if name != "ERR" && name != "RETURN" {
		in.line, in.tested, in.statusBeforeTrap = 1, 0, status
	}
	in.eval(name+" trap", action)
	delete(in.running, name)
	exitStatus, exited = in.jump.status, in.jump.kind == exiting
	if in.jump.kind == noJump || outer.jump.kind != noJump && !exited {
		in.jump = outer.jump
	}
	in.status, in.line, in.tested, in.pipeStatus, in.lastArgument = outer.status, outer.line, outer.tested, outer.pipeStatus, outer.lastArgument
	return exitStatus, exited
}

// Resume lets a shell that was on its way out run its traps, and returns its
// status: that of the jump, if it was making one.
func (in *Interpreter) Resume(status int) int {
	if in.jump.kind != noJump {
		status = in.jump.status
	}
	in.jump = (jump{})
	if len(in.failedIn) > 0 {
		in.frames, in.runner.Params = in.failedIn, in.failedWith
		for _, f := range in.frames {
			clear(f.locals)
		}
	}
	return status
}
