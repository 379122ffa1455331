package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"devctl/sys/proc"
)

// shell is what one process is in bash: a script, a subshell, a stage of a
// pipeline or a background job. One goroutine runs it.
type shell struct {
	// What a subshell inherits.
	process *Process
	name    string          // $0
	started time.Time       // for $SECONDS
	life    context.Context // ends when even traps may not run
	job     *backgroundJob  // the innermost & job that this is part of
	jobs    []*backgroundJob
	limits  proc.Limits
	options options
	apart   caseSplit
	inTrap  bool
	inFunc  bool // it was forked from inside a function

	state
}

// state is what each shell has of its own.
type state struct {
	runner   *interp.Runner
	ctx      context.Context // ends when no further command may start
	stop     context.CancelCauseFunc
	tested   bool // it was forked where -e is off, and so it is in all of it
	leadsJob bool // its first program gives $! its value
	traps    map[string]string
	aside    asideStatus
	errState errTrapState
	sourcing []*syntax.Stmt // the file that source is about to open
	compiled map[string][]*syntax.Stmt
}

// options are those of set and shopt that this package acts on itself.
type options struct{ pipefail, xtrace, inheritErrexit bool }

// call is one command, and its surroundings.
type call struct {
	args []string
	dir  string
	env  []string
	streams

	// Only for a call from the interpreter:
	variables  expand.Environ
	lastStatus int
	builtin    func(args ...string) int // runs one of the interpreter's own
}

type shellKey struct{}

// child returns a shell with no interpreter yet that inherits from s, and stops when ctx ends.
func (s *shell) child(ctx context.Context) *shell {
	child := *s
	child.state, child.jobs = state{}, slices.Clone(s.jobs)
	child.setContext(ctx)
	return &child
}

func (s *shell) setContext(parent context.Context) {
	s.ctx, s.stop = context.WithCancelCause(context.WithValue(parent, shellKey{}, s))
}

func shellOf(ctx context.Context) *shell { return ctx.Value(shellKey{}).(*shell) }

// runScript runs a whole script in a new interpreter, with c.args as its parameters.
func (s *shell) runScript(c call, script *syntax.File, flags ...string) int {
	runner, err := interp.New(
		interp.Env(expand.ListEnviron(c.env...)),
		interp.Params(flags...),
		interp.CallHandler(routeCall),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return handleExec }),
		interp.OpenHandler(handleOpen),
		func(r *interp.Runner) error {
			r.Dir, r.Params = c.dir, c.args
			return c.attach(r)
		},
	)
	if err != nil {
		return s.fail(c, 2, "%v", err)
	}
	s.runner, s.options = runner, options{pipefail: slices.Contains(flags, "pipefail")}
	s.started = time.Now()
	s.adaptInterpreter(c, script)
	setSystem := &syntax.CallExpr{Assigns: []*syntax.Assign{assignment("OSTYPE", osType)}}
	script.Stmts = slices.Insert(script.Stmts, 0, statement(setSystem))
	return s.run(s.prepare(script))
}

// prepare rewrites a parsed script for this shell.
func (s *shell) prepare(script *syntax.File) []*syntax.Stmt {
	s.adaptScript(script)
	return s.process.hooks.rewrite(script)
}

// run is a shell's whole life: its statements, and then its traps.
func (s *shell) run(stmts []*syntax.Stmt) int {
	if s.tested && len(stmts) > 0 {
		stmts = []*syntax.Stmt{tested(statement(&syntax.Block{Stmts: stmts}))}
	}
	status := s.runTraps(s.evaluate(stmts))
	s.stop(nil)
	return status
}

// evaluate runs statements in this shell. A handler may call it.
func (s *shell) evaluate(stmts []*syntax.Stmt) (status int) {
	defer func() {
		// The interpreter panics on some odd scripts, which must not take devctl down.
		if problem := recover(); problem != nil {
			fmt.Fprintf(s.streams().stderr, "%s: the shell cannot run this script: %v\n", s.name, problem)
			s.stop(exitRequest(2))
			status = 2
		}
	}()
	err := s.runner.Run(s.ctx, &syntax.File{Name: s.name, Stmts: stmts})
	if code, ok := errors.AsType[interp.ExitStatus](err); ok {
		return int(code)
	}
	switch {
	case err == nil:
		return 0
	case s.ctx.Err() != nil:
		return s.interrupted()
	}
	return s.fail(call{streams: s.streams()}, 1, "%v", err)
}

// interrupted returns the status of a command that didn't finish because the shell was stopped.
func (s *shell) interrupted() int {
	if s.job == nil && s.process.running.Err() != nil {
		s.process.cutShort.Store(true)
	}
	return interruptedStatus(s.ctx)
}

// streams returns the shell's current streams, which the interpreter shows only to a handler.
func (s *shell) streams() (current streams) {
	probe := context.WithValue(context.Background(), probeKey{}, &current)
	_ = s.runner.Subshell().Run(probe, callOf(statusCommand, "0"))
	return current.orDiscard()
}

type probeKey struct{}

func (s *shell) assign(assignments ...*syntax.Assign) int {
	return s.evaluate([]*syntax.Stmt{tested(statement(&syntax.CallExpr{Assigns: assignments}))})
}

// fail prints one of the shell's own error messages, and returns status.
func (s *shell) fail(c call, status int, format string, args ...any) int {
	fmt.Fprintf(c.stderr, "%s: %s\n", s.name, s.redact(fmt.Sprintf(format, args...)))
	return status
}

func (s *shell) redact(message string) string {
	if redact := s.process.job.Redact; redact != nil {
		return redact(message)
	}
	return message
}

// routeCall sees every simple command first, and takes the builtins that are ours.
func routeCall(ctx context.Context, args []string) ([]string, error) {
	if strings.HasPrefix(args[0], internalPrefix) {
		return args, nil
	}
	s, hc := shellOf(ctx), interp.HandlerCtx(ctx)
	if s.options.xtrace {
		fmt.Fprintf(hc.Stderr, "+ %s\n", quoteAll(args))
	}
	s.errState.commandRan()
	if s.runner.Funcs[args[0]] != nil {
		s.runsInProcess()
		return args, nil
	}
	return s.routeBuiltin(args, hc.LastExitStatus), nil
}

func handleExec(ctx context.Context, args []string) error {
	hc := interp.HandlerCtx(ctx)
	stdin, _ := hc.Stdin.(*os.File)
	c := call{args: args, dir: hc.Dir, variables: hc.Env, lastStatus: hc.LastExitStatus}
	c.streams = streams{stdin, hc.Stdout, hc.Stderr}
	if probe, ok := ctx.Value(probeKey{}).(*streams); ok {
		*probe = c.streams
		return nil
	}

	s, status := shellOf(ctx), 0
	switch args[0] {
	case statusCommand:
		status, _ = strconv.Atoi(args[1])
	case hookCommand:
		status = s.process.hooks.get(args[1])(s, c)
	case errTrapCommand:
		s.runErrTrap(c)
	case builtinCommand:
		c.args = args[2:]
		c.builtin = func(args ...string) int { return builtinStatus(hc.Builtin(ctx, args)) }
		status = ownBuiltin(args[1])(s, c)
	default:
		c.env = withWorkingDir(s.exported(hc.Env), c.dir)
		status = s.execute(c)
	}
	if status == 0 {
		return nil
	}
	return interp.ExitStatus(status)
}

// builtinStatus reads the result of one of the interpreter's builtins, whose
// error type is private, and shows the status only in its text.
func builtinStatus(err error) int {
	if err == nil {
		return 0
	}
	text := err.Error()
	status, err := strconv.Atoi(text[strings.LastIndexByte(text, ' ')+1:])
	if err != nil {
		return 1
	}
	return status
}

// The interpreter keeps three facts to itself that subshells and loops need.
// They are read, never written; the comparison with bash covers each.

func (s *shell) private(field string) reflect.Value {
	return reflect.ValueOf(s.runner).Elem().FieldByName(field)
}

// inCondition reports whether the running command is tested, by if, while, !, && or ||.
func (s *shell) inCondition() bool { return s.private("noErrExit").Bool() }

// canReturn reports whether this shell itself has entered a function or a sourced file.
func (s *shell) canReturn() bool { return s.private("inFunc").Bool() || s.private("inSource").Bool() }

// jumping reports whether a break or continue is on its way to its loop.
func (s *shell) jumping() bool {
	return s.private("breakEnclosing").Int() > 0 || s.private("contnEnclosing").Int() > 0
}
