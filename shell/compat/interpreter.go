// Package compat makes mvdan.cc/sh's interpreter give bash's answers.
//
// The library parses a script, runs its lists and conditionals, and keeps its
// variables and their scopes. The commands in those lists come back here, where
// each file repairs one thing that the library gets wrong or lacks.
// library_test.go has a script for each, and fails once the library passes it.
//
// All that involves a process or an open file is left to a Host.
package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"devctl/sys/env"
)

// Work is what a subshell does. It returns that subshell's status.
type Work func(sub *Interpreter) int

// Host is the shell around an Interpreter. For a subshell it makes a copy of
// itself, and gives that the result of Interpreter.Fork.
type Host interface {
	// Stopped reports whether no further command may start, and the status to end with.
	Stopped() (status int, stopped bool)
	// Report prints one of the shell's own messages.
	Report(message string)
	// Refuse ends the whole job with a message that no redirection hides.
	Refuse(message string)
	// TakeSignals runs the traps of the signals that have come. It is called between commands.
	TakeSignals()
	// Finish runs the traps of a shell that is ending, unless they have run, and returns its status.
	Finish(status int) int

	// Write prints the output of a builtin on descriptor 1 or 2, and returns its status.
	Write(fd int, builtin, text string) int
	// IsTerminal reports whether a descriptor is open on a terminal.
	IsTerminal(fd int) bool
	// Redirect applies the redirections of a statement until undo is called. It reports its own failure.
	Redirect(stmt *syntax.Stmt) (undo func(), ok bool)
	// Stream reports whether a path such as /dev/stdin names a descriptor, and describes that if it is open.
	Stream(path string) (info fs.FileInfo, ok bool)
	// CanRun reports whether a file is a program.
	CanRun(path string) bool
	// ReadFile is $(<name).
	ReadFile(name string) (string, error)

	// FormatTime is strftime.
	FormatTime(layout string, at time.Time) (string, error)

	// Builtin returns one of the host's own builtins, or nil.
	Builtin(name string) func(args []string) int
	// InProcess says that the next command is a function or a builtin.
	InProcess()
	// Execute runs any other command.
	Execute(args []string) int

	// Subshell is (...).
	Subshell(work Work) int
	// Pipeline returns the status of each stage. With lastHere, the last one runs in this shell.
	Pipeline(stages []Stage, lastHere bool) []int
	// Background is `&`.
	Background(stage Stage) int
	// Capture is $(...).
	Capture(work Work) (output string, status int)
	// Substitute is <(...), or >(...) if work reads. It returns the path that stands for it.
	Substitute(work Work, writes bool) (path string, err error)
}

// Stage is a subshell that runs one statement.
type Stage struct {
	Stmt *syntax.Stmt
	Work Work
}

// Interpreter is the language of one shell or subshell. One goroutine uses it.
type Interpreter struct {
	// Name is $0, Dir the working folder, and LastJob $!.
	Name, Dir, LastJob string

	host   Host
	runner *interp.Runner
	ctx    context.Context // carries the Interpreter to handle

	variables
	special
	traps
	options   map[Option]bool
	functions map[string]*function
	aliases   map[string]string
	frames    []frame  // the functions and sourced files that are running
	dirs      []string // pushd's stack, after Dir

	script  *Script      // the text that is running
	command location     // the last command to start, outside traps
	stmt    *syntax.Stmt // the last statement to start
	line    int          // $LINENO
	hooks   []func() int // of the statements that the runner has
	entered bool         // none of those has run yet

	status       int // $?
	substitution int // the status of the current command's last $(...)
	jump         jump
	tested       int // the conditions, && and || around the current command
	negatedDepth int // that of the subshell whose status is to be negated, or 0
	loops        int // those that break can leave
	depth        int // of subshells
	unsetUse     *UnsetError
}

// New returns an interpreter with no options but bash's defaults.
func New(host Host, name, dir string, environment env.List, args []string) *Interpreter {
	in := &Interpreter{Name: name, Dir: dir, host: host, options: defaultOptions(), aliases: map[string]string{}, script: &Script{}}
	in.imported, in.started = environment, time.Now()
	// The runner would set these for itself, and make GID read-only, unless it finds them set.
	hidden := []string{"HOME", "UID", "EUID", "GID"}
	in.runner, _ = interp.New( // none of these options can fail
		interp.Env(expand.FuncEnviron(func(name string) string {
			if slices.Contains(hidden, name) {
				return name
			}
			return ""
		})),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return handle }),
		func(r *interp.Runner) error {
			r.Dir, r.Params = filepath.ToSlash(dir), args
			return nil
		},
	)
	in.runner.Reset()
	hidden = nil
	in.attach()
	return in
}

// Fork returns a copy of the interpreter for a subshell.
func (in *Interpreter) Fork(host Host) *Interpreter {
	sub := *in
	sub.host, sub.runner = host, in.runner.Subshell()
	sub.options, sub.functions, sub.dirs = maps.Clone(in.options), maps.Clone(in.functions), slices.Clone(in.dirs)
	sub.adopted, sub.globals, sub.frames = maps.Clone(in.adopted), maps.Clone(in.globals), slices.Clone(in.frames)
	for i := range sub.frames {
		sub.frames[i].locals = maps.Clone(sub.frames[i].locals)
	}
	sub.traps, sub.aliases, sub.random, sub.expressions = in.trapsOfSubshell(), maps.Clone(in.aliases), 0, nil
	sub.jump, sub.loops, sub.depth = jump{}, 0, in.depth+1
	sub.attach()
	return &sub
}

type interpreterKey struct{}

func (in *Interpreter) attach() {
	in.ctx = context.WithValue(context.Background(), interpreterKey{}, in)
	_ = interp.StdIO(nil, libraryOutput{in}, libraryMessages{in})(in.runner) // fails only for a stdin
	in.scope = nil
	in.within(hookCall(0), func() int { return 0 }) // to learn the scope
}

type libraryOutput struct{ in *Interpreter }

func (w libraryOutput) Write(text []byte) (int, error) {
	if w.in.host.Write(1, "output", string(text)) != 0 {
		return 0, io.ErrShortWrite
	}
	return len(text), nil
}

type libraryMessages struct{ in *Interpreter }

func (w libraryMessages) Write(text []byte) (int, error) {
	w.in.Fail(1, "%s", strings.TrimSuffix(string(text), "\n"))
	return len(text), nil
}

// hookCall returns a command that calls entry n of the running hooks.
func hookCall(n int) *syntax.CallExpr {
	return &syntax.CallExpr{Args: []*syntax.Word{word(literal(strconv.Itoa(n)))}}
}

// handle is how the runner calls a hook.
func handle(ctx context.Context, args []string) error {
	in, hc := ctx.Value(interpreterKey{}).(*Interpreter), interp.HandlerCtx(ctx)
	if !in.entered {
		in.status = hc.LastExitStatus
	}
	in.scope, in.entered = hc.Env, false
	n, _ := strconv.Atoi(args[0])
	status := in.hooks[n]()
	in.entered = false
	// What the hook had the runner do must not count as the hook's own result.
	if in.runnerUsed {
		in.library(&syntax.Block{})
		in.runnerUsed = false
	}
	switch {
	case in.jump.kind != noJump:
		return interp.Exit(status)
	case status != 0:
		return interp.ExitStatus(status)
	}
	return nil
}

// library has the runner run a node, in the scope that it is in.
func (in *Interpreter) library(node syntax.Command) int {
	err := in.runner.Run(in.ctx, node)
	if err == nil && !in.runner.Exited() {
		return 0
	}
	in.runnerUsed = true
	if status, ok := errors.AsType[interp.ExitStatus](err); ok || err == nil {
		return int(status)
	}
	in.Refuse("the script is nested too deeply; look for a function that calls itself without end")
	return 2
}

// libraryBuiltin runs one of the runner's builtins.
func (in *Interpreter) libraryBuiltin(args ...string) int {
	call := &syntax.CallExpr{}
	for _, arg := range args {
		call.Args = append(call.Args, exactly(arg))
	}
	return in.library(call)
}

// within has the runner run a node whose hook calls are to hooks.
func (in *Interpreter) within(node syntax.Command, hooks ...func() int) int {
	outerHooks, outerScope := in.hooks, in.scope
	in.hooks, in.entered = hooks, true
	status := in.library(node)
	in.hooks = outerHooks
	if outerScope != nil {
		in.scope = outerScope
	}
	if in.jump.kind != noJump {
		return in.jump.status
	}
	return status
}

// Status is $?.
func (in *Interpreter) Status() int { return in.status }

// Statement returns the statement of the builtin that is running.
func (in *Interpreter) Statement() *syntax.Stmt { return in.stmt }

// Fail prints one of the shell's own error messages, and returns status.
func (in *Interpreter) Fail(status int, format string, args ...any) int {
	message := fmt.Sprintf(format, args...)
	if in.script.Path != "" || strings.Contains(strings.TrimSpace(in.script.Text), "\n") {
		message = in.place() + message
	}
	in.host.Report(message)
	return status
}

// reject is Fail for a step that answers whether it worked. It returns false.
func (in *Interpreter) reject(format string, args ...any) bool {
	in.Fail(1, format, args...)
	return false
}

func (in *Interpreter) place() string {
	place := fmt.Sprintf("line %d: ", in.line)
	if in.script.Path != "" && in.script.Path != in.Name {
		return in.script.Path + ": " + place
	}
	return place
}

func (in *Interpreter) print(builtin, text string) int { return in.host.Write(1, builtin, text) }

func word(parts ...syntax.WordPart) *syntax.Word { return &syntax.Word{Parts: parts} }

func literal(text string) *syntax.Lit { return &syntax.Lit{Value: text} }

// exactly returns a word that expands to text.
func exactly(text string) *syntax.Word { return word(&syntax.SglQuoted{Value: text}) }

func statusOf(ok bool) int {
	if ok {
		return 0
	}
	return 1
}
