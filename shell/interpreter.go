package shell

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"devctl/shell/compat"
	"devctl/shell/coreutils"
	"devctl/sys/proc"
)

// shell is what one process is in bash: a script, a subshell, a stage of a
// pipeline or a background job. One goroutine runs it. It is its interpreter's compat.Host.
type shell struct {
	// What a subshell inherits.
	process *Process
	name    string          // $0
	life    context.Context // ends when even traps may not run
	job     *backgroundJob  // the innermost & job that this is part of
	jobs    []*backgroundJob
	limits  proc.Limits
	script  *mailbox // of the script that $$ means
	scripts int      // how many have run one another, down to this one
	inTrap  bool
	ownIn   bool // stdin is a pipeline's or a compound command's, so & jobs get it

	state
}

// state is what each shell has of its own.
type state struct {
	in       *compat.Interpreter
	ctx      context.Context // ends when no further command may start
	stop     context.CancelCauseFunc
	leadsJob bool     // its first program gives $! its value
	mailbox  *mailbox // if kill can name this shell
	finished bool     // its traps have run
	descriptors
}

// call is one command, and its surroundings.
type call struct {
	args []string
	dir  string
	env  []string
	streams

	search []string // PATH=..., if programs are not looked for in env's
	argv0  string   // from exec -a
}

// child returns a shell with no interpreter yet that inherits from s, and stops when ctx ends.
func (s *shell) child(ctx context.Context, streams streams) *shell {
	child := *s
	child.state, child.jobs = state{}, slices.Clone(s.jobs)
	child.current = streams
	child.setContext(ctx)
	return &child
}

func (s *shell) setContext(parent context.Context) { s.ctx, s.stop = context.WithCancelCause(parent) }

// runScript runs a whole script in a new interpreter, with c.args as its parameters, after set with flags.
func (s *shell) runScript(c call, script *compat.Script, flags ...string) int {
	s.current, s.mailbox = c.streams, newMailbox()
	s.script = s.mailbox
	s.in = compat.New(s, s.name, c.dir, c.env, c.args)
	s.in.ImportFunctions()
	return s.run(func(in *compat.Interpreter) int {
		if len(flags) > 0 && in.CallCommand(append([]string{"set"}, flags...)) != 0 {
			return 2
		}
		return in.RunMain(script)
	})
}

// run is a shell's whole life: its work, and then its traps.
func (s *shell) run(work compat.Work) (status int) {
	defer s.closeAll()
	defer func() {
		// A fault here or in the library must not take devctl down.
		if problem := recover(); problem != nil {
			s.Refuse(fmt.Sprintf(`the shell failed on this script, which is a bug in devctl (%v); until it is fixed, use ["bash", "-c", "..."]`, problem))
			status = 2
		}
		s.stop(nil)
	}()
	status = work(s.in)
	s.TakeSignals()
	return s.Finish(s.in.Resume(status))
}

func (s *shell) Stopped() (int, bool) {
	if s.ctx.Err() == nil {
		return 0, false
	}
	return s.interrupted(), true
}

// interrupted returns the status of a command that didn't finish because the shell was stopped.
func (s *shell) interrupted() int {
	if s.job == nil && s.process.running.Err() != nil {
		s.process.cutShort.Store(true)
	}
	return interruptedStatus(s.ctx)
}

// call returns a builtin's call.
func (s *shell) call(args []string) call { return call{args: args, dir: s.in.Dir, streams: s.current} }

// programCall returns the call of a program. A script's PATH counts even if it isn't exported.
func (s *shell) programCall(args []string) call {
	c := s.call(args)
	c.env, c.search = withWorkingDir(s.in.Environment(), c.dir), []string{"PATH=" + s.in.Get("PATH")}
	return c
}

func (s *shell) Execute(args []string) int {
	const handler = "command_not_found_handle"
	c := s.programCall(args)
	if s.in.HasFunction(handler) && !strings.Contains(args[0], "/") && len(s.meanings(c, args[0], false)) == 0 {
		return s.Subshell(func(sub *compat.Interpreter) int { return sub.Call(append([]string{handler}, args...)) })
	}
	return s.execute(c)
}

func (s *shell) Report(message string) { s.fail(call{streams: s.current}, 0, "%s", message) }

func (s *shell) Refuse(message string) { s.process.refuse(s.name + ": " + s.redact(message)) }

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

func (s *shell) Write(fd int, builtin, text string) int {
	c := call{streams: s.current}
	if fd == 2 {
		c.stdout = c.stderr
	}
	return s.write(c, builtin, text)
}

// write prints the output of a builtin at once, so that lines of parallel jobs don't mix, and returns its status.
func (s *shell) write(c call, builtin, text string) int {
	if text == "" {
		return 0
	}
	_, err := io.WriteString(c.stdout, text)
	switch {
	case err == nil:
		return 0
	case s.ctx.Err() != nil:
		return s.interrupted()
	}
	return s.fail(c, 1, "%s: cannot write: %v", builtin, rootCause(err))
}

func (s *shell) CanRun(path string) bool {
	_, err := findProgram(path)
	return err == nil
}

func (s *shell) Stream(path string) (fs.FileInfo, bool) {
	fd, ok := descriptorNamed(path)
	if !ok {
		return nil, false
	}
	file, err := s.current.file(fd)
	if err != nil {
		return nil, true
	}
	info, _ := file.Stat() // nil if that fails
	return info, true
}

func (s *shell) ReadFile(name string) (string, error) {
	var file *os.File
	var err error
	if fd, ok := descriptorNamed(name); ok {
		file, err = s.current.file(fd)
	} else if file, err = s.openNamed(name, os.O_RDONLY); err == nil {
		defer file.Close()
	}
	if err != nil {
		return "", rootCause(err)
	}
	text, err := io.ReadAll(s.reader(file))
	return string(text), rootCause(err)
}

// FormatTime asks the built-in date, which knows strftime's formats and the script's TZ.
func (s *shell) FormatTime(layout string, at time.Time) (string, error) {
	date, ok := coreutils.Lookup("date")
	var out, problem strings.Builder
	args := []string{"-d", "@" + strconv.FormatInt(at.Unix(), 10), "+" + layout}
	if !ok || date(s.life, &coreutils.Call{Args: args, Dir: s.in.Dir, Env: s.in.Environment(), Stdout: &out, Stderr: &problem}) != 0 {
		return "", fmt.Errorf("%s", strings.TrimSpace(problem.String()))
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}
