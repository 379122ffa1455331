package compat

import (
	"fmt"
	"strconv"
	"strings"
)

// The library acts on break and continue only at a loop's own level, and runs
// the rest of an inner block; a bare return forgets $?. So every early way out
// is a jump: the runner is told to exit, which unwinds it as far as the loop,
// function or script that then looks at the jump.

type jumpKind int

const (
	noJump jumpKind = iota
	breaking
	continuing
	returning
	abandoning // the rest of the line, after an error in an expansion
	exiting
)

type jump struct {
	kind   jumpKind
	status int
	loops  int // that are still to be left
}

// Stopped reports whether the shell must not start what it was about to.
func (in *Interpreter) Stopped() bool {
	if in.jump.kind == noJump {
		if status, stopped := in.host.Stopped(); stopped {
			in.jump = jump{kind: exiting, status: status}
		}
	}
	return in.jump.kind != noJump
}

// Exit ends the shell. Its EXIT trap runs at once, among the current variables
// and redirections, except at the top level of a script that is not a file.
func (in *Interpreter) Exit(status int) int {
	if in.inFunction() || in.depth > 0 || in.mainPath != "" {
		status = in.host.Finish(status)
	}
	in.jump = jump{kind: exiting, status: status}
	return status
}

// fatal reports an error that ends the shell, unless it is already on its way out.
func (in *Interpreter) fatal(format string, args ...any) {
	in.abandon(format, args...)
	if in.jump.kind == abandoning {
		in.jump.kind = exiting
	}
}

// abandon reports an error that skips the rest of the line, or under -e ends the shell.
func (in *Interpreter) abandon(format string, args ...any) {
	if in.jump.kind == noJump {
		in.Fail(1, format, args...)
		in.abandonLine()
	}
}

func (in *Interpreter) abandonLine() {
	switch {
	case in.jump.kind != noJump:
	case in.options[ErrExit]:
		in.Exit(1)
	default:
		in.jump = jump{kind: abandoning, status: 1}
	}
}

// Refuse ends the job, because the script asks for what this shell can't do as bash would.
func (in *Interpreter) Refuse(message string) {
	if in.jump.kind != exiting {
		in.host.Refuse(in.place() + message)
	}
	in.jump = jump{kind: exiting, status: 2}
}

// parseInteger reads a builtin's decimal argument.
func parseInteger(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimRight(strings.TrimLeft(text, " \t\n\r\f\v"), " \t"))
	if err != nil {
		return 0, fmt.Errorf("%q is not an integer", text)
	}
	return n, nil
}

// statusArgument reads the argument of exit or return.
func (in *Interpreter) statusArgument(name string, args []string) (status int, ok bool) {
	args = WithoutDashes(args)
	if len(args) == 0 {
		return in.status, true
	}
	n, err := parseInteger(args[0])
	if err != nil {
		return in.Fail(2, "%s: %v", name, err), true
	}
	if len(args) > 1 {
		in.abandon("%s: too many arguments", name)
	}
	return n & 0xff, len(args) == 1
}

func (in *Interpreter) exit(args []string) int {
	status, ok := in.statusArgument("exit", args)
	if !ok {
		return 1
	}
	if len(args) == 0 && in.running["EXIT"] {
		status = in.statusBeforeTrap
	}
	return in.Exit(status)
}

func (in *Interpreter) returnBuiltin(args []string) int {
	status, ok := in.statusArgument("return", args)
	if !ok {
		return 1
	}
	if len(in.frames) == 0 {
		return in.Fail(2, "return: works only in a function or a sourced file; use exit")
	}
	in.jump = jump{kind: returning, status: status}
	return status
}

func (in *Interpreter) leaveLoops(name string, kind jumpKind, args []string) int {
	if in.loops == 0 {
		return in.Fail(0, "%s: works only in a for, while or until loop", name)
	}
	count := 1
	args = WithoutDashes(args)
	if len(args) > 0 {
		var err error
		if count, err = parseInteger(args[0]); err != nil {
			return in.Exit(in.Fail(128|in.status, "%s: %v", name, err))
		}
	}
	switch {
	case len(args) > 1:
		in.abandon("%s: too many arguments", name)
	case count < 1:
		in.jump = jump{kind: breaking, loops: in.loops, status: in.Fail(1, "%s: the count must be 1 or more", name)}
	default:
		in.jump = jump{kind: kind, loops: min(count, in.loops)}
	}
	return in.jump.status
}

// loopEnds is asked after each part of a loop. It takes a break or continue that is meant for that loop.
func (in *Interpreter) loopEnds() bool {
	kind := in.jump.kind
	if kind != breaking && kind != continuing {
		return kind != noJump
	}
	in.jump.loops--
	if in.jump.loops > 0 {
		return true
	}
	in.jump = jump{}
	return kind == breaking
}
