package compat

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The library keeps no call stack, and so has no FUNCNAME, BASH_SOURCE,
// BASH_LINENO or caller, and lets break leave a caller's loop.

// maxNesting bounds calls of functions and sourced files, and evals.
const maxNesting = 900

type function struct {
	decl     *syntax.FuncDecl
	script   *Script
	exported bool
}

// frame is a running function or sourced file.
type frame struct {
	name, path string
	calledAt   int                   // the caller's line
	locals     map[string]attributes // nil for a file
	options    map[Option]bool       // from before `local -`
}

func (in *Interpreter) inFunction() bool { return in.functionFrame() != nil }

func (in *Interpreter) functionFrame() *frame {
	for i := range slices.Backward(in.frames) {
		if in.frames[i].locals != nil {
			return &in.frames[i]
		}
	}
	return nil
}

func (in *Interpreter) define(decl *syntax.FuncDecl) int {
	name := decl.Name.Value
	if in.functions == nil {
		in.functions = map[string]*function{}
	}
	old := in.functions[name]
	in.functions[name] = &function{decl, in.script, old != nil && old.exported}
	return 0
}

// HasFunction reports whether a function is defined.
func (in *Interpreter) HasFunction(name string) bool { return in.functions[name] != nil }

func (in *Interpreter) enter(f frame) bool {
	if len(in.frames) >= maxNesting {
		in.Refuse(fmt.Sprintf("%s: calls are nested over %d deep; use a loop", f.name, maxNesting))
		return false
	}
	f.calledAt = in.line
	in.frames = append(in.frames, f)
	return true
}

// returned takes the jump of a return, and runs the RETURN trap.
func (in *Interpreter) returned(status int) int {
	if in.jump.kind == returning {
		status, in.jump = in.jump.status, jump{}
	}
	if in.jump.kind == noJump {
		in.RunTrap("RETURN", in.status)
	}
	return status
}

// scopeFunction is the one function that the runner knows. It gives a call its scope and its parameters.
const scopeFunction = "function"

func (in *Interpreter) callFunction(f *function, args []string) int {
	if !in.enter(frame{name: args[0], path: cmp.Or(f.script.Path, "environment"), locals: map[string]attributes{}}) {
		return 2
	}
	script, line, loops, restoreTraps := in.script, in.line, in.loops, in.hideTrapsFromFunction()
	in.script, in.loops = f.script, 0
	if in.runner.Funcs == nil {
		in.library(&syntax.FuncDecl{Name: literal(scopeFunction), Body: &syntax.Stmt{Cmd: hookCall(0)}})
	}
	status := in.within(&syntax.CallExpr{Args: []*syntax.Word{exactly(scopeFunction)}}, func() int {
		in.runner.Params = args[1:]
		return in.returned(in.run([]*syntax.Stmt{f.decl.Body}))
	})
	restoreTraps()
	if saved := in.functionFrame().options; saved != nil {
		for name := range strings.FieldsSeq(setOptions) {
			in.options[Option(name)] = saved[Option(name)]
		}
	}
	in.frames = in.frames[:len(in.frames)-1]
	in.script, in.line, in.loops = script, line, loops
	return status
}

// Source runs a file in this shell, with args as its parameters if there are any.
func (in *Interpreter) Source(script *Script, args []string) int {
	if !in.enter(frame{name: "source", path: script.Path}) {
		return 2
	}
	if outer := in.runner.Params; len(args) > 0 {
		in.runner.Params, in.setParameters = args, false
		defer func() {
			if !in.setParameters || in.inFunction() {
				in.runner.Params = outer
			}
		}()
	}
	status := in.Run(script)
	in.frames = in.frames[:len(in.frames)-1]
	return in.returned(status)
}

// RunMain runs the script that the shell was started on.
func (in *Interpreter) RunMain(script *Script) int {
	in.mainPath = script.Path
	return in.Run(script)
}

// callStack returns the columns FUNCNAME, BASH_SOURCE and BASH_LINENO, innermost first.
func (in *Interpreter) callStack() (names, paths, lines []string) {
	frames := in.frames
	if in.mainPath != "" {
		frames = append([]frame{{name: "main", path: in.mainPath}}, frames...)
	}
	for _, f := range slices.Backward(frames) {
		names, paths, lines = append(names, f.name), append(paths, f.path), append(lines, strconv.Itoa(f.calledAt))
	}
	return names, paths, lines
}

func (in *Interpreter) caller(args []string) int {
	names, paths, lines := in.callStack()
	if len(lines) == 0 {
		return 1
	}
	if len(args) == 0 {
		return in.print("caller", lines[0]+" "+append(paths, "NULL")[1]+"\n")
	}
	n, err := parseInteger(args[0])
	if err != nil {
		return in.Fail(2, "caller: %v", err)
	} else if n < 0 || n+1 >= len(names) {
		return 1
	}
	return in.print("caller", lines[n]+" "+names[n+1]+" "+paths[n+1]+"\n")
}
