package shell

import (
	"context"
	"errors"
	"io/fs"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"devctl/shell/coreutils"
	"devctl/sys/env"
	"devctl/sys/proc"
)

// portable reports whether commands run as they would on Windows.
func portable(environment env.List) bool {
	return runtime.GOOS == "windows" || environment.Get("DEVCTL_PORTABLE") == "1"
}

// resolve finds what a command name runs: a program, or else a portable utility.
func resolve(c call, name string) (string, coreutils.Utility, error) {
	utility, isUtility := coreutils.Lookup(name)
	if isUtility && portable(c.env) {
		return "", utility, nil
	}
	search := c.search
	if search == nil {
		search = c.env
	}
	path, err := LookPath(c.dir, search, name)
	if err != nil && isUtility {
		return "", utility, nil
	}
	return path, nil, err
}

// execute runs a command that is neither a function nor a builtin.
func (s *shell) execute(c call) int {
	if s.ctx.Err() != nil {
		return s.interrupted()
	}
	name := c.args[0]
	path, utility, err := resolve(c, name)
	switch {
	case utility != nil:
		return s.runUtility(c, utility)
	case err == nil:
		return s.runFile(c, path)
	case !errors.Is(err, fs.ErrNotExist):
		return s.fail(c, 126, "%v", err)
	case isShell(name):
		return s.runAsSh(c)
	case hasStandIn(name):
		c.args = append([]string{s.name}, c.args...)
		return s.runText(c, "", `"$@"`, nil)
	}
	return s.fail(c, 127, "%v", err)
}

// hasStandIn reports whether this shell takes the place of a missing program.
// Argv and env can name these, and Windows has none of them.
func hasStandIn(name string) bool {
	return isShell(name) || slices.Contains([]string{"echo", "printf", "true", "false", "test", "[", "pwd", "kill"}, name)
}

func (s *shell) runFile(c call, path string) int {
	// With limits the system's verdict on the file comes too late, in the limiter.
	if portable(c.env) || !s.limits.Inherited() {
		switch interpreter, isText := sniff(path); {
		case !isText || isBatchFile(path):
		case len(interpreter) == 0:
			return s.runScriptFile(c, path, nil)
		case portable(c.env) && isShell(interpreter[0]):
			return s.runScriptFile(c, path, interpreter[1:])
		case runtime.GOOS == "windows":
			c.args = slices.Concat(interpreter, []string{path}, c.args[1:])
			return s.execute(c)
		}
	}

	program := proc.Program{Path: path, Args: c.args, Dir: c.dir, Env: c.env, Foreground: s.process.job.Foreground, Limits: s.limits}
	if c.argv0 != "" {
		program.Args = append([]string{c.argv0}, c.args[1:]...)
	}
	program.WantsTerminal = func() {
		s.fail(c, 0, "%s needs the terminal, and has none here; `devctl run` gives it to a task with `interactive = true`", c.args[0])
	}
	status, err := s.runProgram(program, c.streams)
	switch {
	case err == nil:
		return status
	case errors.Is(err, context.Canceled):
		return s.interrupted()
	}
	return s.startFailed(c, path, err)
}

func (s *shell) startFailed(c call, path string, err error) int {
	interpreter, isText := sniff(path)
	_, dirErr := existingDir(c.dir)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case errors.Is(err, syscall.ENOEXEC) && isText && len(interpreter) == 0:
		return s.runScriptFile(c, path, nil)
	case missing && dirErr != nil:
		return s.fail(c, 126, "%s: %v", c.args[0], dirErr)
	case missing && len(interpreter) > 0 && isShell(interpreter[0]): // no such shell here, or a CR after its name
		return s.runScriptFile(c, path, interpreter[1:])
	case missing && len(interpreter) > 0:
		return s.fail(c, 127, "%s: its interpreter, %s, was not found", c.args[0], interpreter[0])
	case missing:
		return s.fail(c, 127, "%s: cannot run it: the loader that it was built for was not found", c.args[0])
	}
	return s.fail(c, 126, "%s: cannot run it: %v", c.args[0], rootCause(err))
}

func (s *shell) runUtility(c call, utility coreutils.Utility) int {
	becomesCommand := c.args[0] == "env"
	if !becomesCommand {
		s.InProcess()
	}
	stdin := s.reader(c.stdin)
	if info, err := c.stdin.Stat(); err == nil && info.Mode().IsRegular() {
		stdin = c.stdin // never blocks, and lets head leave the rest of it
	}
	var ranProgram atomic.Bool
	status := utility(s.ctx, &coreutils.Call{
		Umask: s.fileMask(),
		Args:  c.args[1:], Dir: c.dir, Env: c.env,
		Stdin: stdin, Stdout: c.stdout, Stderr: c.stderr,
		Exec: func(_ context.Context, command coreutils.Command) int {
			ranProgram.Store(becomesCommand)
			inner := call{args: command.Args, dir: command.Dir, env: command.Env, streams: c.streams}
			if command.NoInput {
				inner.stdin = nil
			}
			return s.execute(inner)
		},
		LookPath: func(name string) (string, error) {
			path, utility, err := resolve(c, name)
			if utility != nil {
				return name, nil // which runs it, as a path would
			}
			return path, err
		},
	})
	if s.ctx.Err() != nil && !ranProgram.Load() {
		return s.interrupted()
	}
	return status
}

// fileMask returns the umask that the script has set, or nil.
func (s *shell) fileMask() *fs.FileMode {
	if s.limits.Umask == nil {
		return nil
	}
	return new(fs.FileMode(*s.limits.Umask))
}
