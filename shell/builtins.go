package shell

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

// sourcedFile is the name under which the interpreter's source is handed a
// file that is parsed already, and of the builtin that runs it from there.
const sourcedFile = internalPrefix + "sourced"

// ownBuiltin returns a builtin that the interpreter lacks or gets wrong, or nil.
func ownBuiltin(name string) hook {
	switch name {
	case "cd", "pushd", "popd":
		return func(s *shell, c call) int { return s.changeDir(c, name) }
	case "command":
		return (*shell).describe
	case "disown":
		return (*shell).disown
	case "echo":
		return (*shell).echo
	case "eval":
		return (*shell).eval
	case "jobs":
		return (*shell).listJobs
	case "kill":
		return (*shell).kill
	case "mapfile", "readarray":
		return (*shell).readLines
	case "printf":
		return (*shell).printf
	case "read":
		return (*shell).read
	case "set":
		return (*shell).set
	case "source", ".":
		return (*shell).source
	case sourcedFile:
		return func(s *shell, _ call) int { return s.evaluate(s.sourcing) }
	case "trap":
		return (*shell).trap
	case "ulimit":
		return (*shell).ulimit
	case "umask":
		return (*shell).umask
	case "wait":
		return (*shell).wait
	}
	return nil
}

// routeBuiltin returns what the interpreter should run for a command that is not a function.
func (s *shell) routeBuiltin(args []string, lastStatus int) []string {
	name := args[0]
	if !interp.IsBuiltin(name) {
		return args
	}
	if name == "command" || name == "builtin" {
		if rest := withoutDashes(args[1:]); len(rest) > 0 && !strings.HasPrefix(rest[0], "-") {
			return append([]string{"command"}, s.routeBuiltin(rest, lastStatus)...)
		}
	}
	if name == "exec" && len(args) > 1 {
		s.traps = nil // in bash, the shell that had them is gone
		return append([]string{name}, withoutDashes(args[1:])...)
	}
	s.runsInProcess()
	switch name {
	case "break", "continue":
		s.aside = asideStatus{}
	case "return", "exit":
		return s.leave(args, lastStatus)
	case "shift":
		count := 1
		if len(args) > 1 {
			count, _ = strconv.Atoi(args[1])
		}
		if count > len(s.runner.Params) {
			return []string{statusCommand, "1"}
		}
	case "test", "[":
		if err := checkNumbers(args[1:]); err != nil {
			return []string{statusCommand, strconv.Itoa(s.fail(call{streams: s.streams()}, 2, "%s: %v", name, err))}
		}
	case "unset":
		for i := 1; i < len(args); i++ {
			args[i] = s.apart.name(args[i])
		}
	case "getopts":
		if len(args) > 2 {
			args[2] = s.apart.name(args[2])
		}
	case "shopt":
		if slices.Contains(args, "inherit_errexit") && (args[1] == "-s" || args[1] == "-u") {
			s.options.inheritErrexit = args[1] == "-s"
			if args = slices.DeleteFunc(args, func(arg string) bool { return arg == "inherit_errexit" }); len(args) == 2 {
				return []string{statusCommand, "0"}
			}
		}
	}
	if ownBuiltin(name) != nil {
		return append([]string{builtinCommand}, args...)
	}
	return args
}

// leave routes exit and return. In a subshell of a function, return ends that subshell.
func (s *shell) leave(args []string, lastStatus int) []string {
	s.aside = asideStatus{}
	if len(args) == 1 {
		args = []string{args[0], strconv.Itoa(lastStatus)}
	}
	if args[0] == "return" && s.inFunc && !s.canReturn() {
		args = append([]string{"exit"}, args[1:]...)
	}
	if args[0] == "exit" {
		s.errState.reported = true
		if status, err := strconv.Atoi(args[1]); err == nil && s.errState.running {
			s.stop(exitRequest(uint8(status))) // the interpreter ignores exit there
		}
	}
	return args
}

func withoutDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

// set passes on what the interpreter supports, and accepts what means nothing here.
func (s *shell) set(c call) int {
	var passed []string
	args := c.args
	for len(args) > 0 && len(args[0]) > 1 && args[0] != "--" && strings.ContainsAny(args[0][:1], "-+") {
		sign, letters := args[0][:1], args[0][1:]
		args = args[1:]
		for _, letter := range letters {
			option := []string{sign + string(letter)}
			if letter == 'o' && len(args) > 0 {
				option, args = append(option, args[0]), args[1:]
			}
			switch strings.TrimLeft(option[len(option)-1], "-+") {
			case "x", "xtrace": // the interpreter would trace our hooks too
				s.options.xtrace = sign == "-"
			case "E", "errtrace", "T", "functrace", "m", "monitor", "h", "hashall", "B", "braceexpand", "H", "histexpand", "posix":
			case "pipefail":
				s.options.pipefail = sign == "-"
				fallthrough
			default:
				passed = append(passed, option...)
			}
		}
	}
	return c.builtin(slices.Concat([]string{"set"}, passed, args)...)
}

// compile parses and rewrites text that turns up while the script runs. It
// remembers what needs hooks, so that a loop doesn't grow the table.
func (s *shell) compile(text string) ([]*syntax.Stmt, error) {
	if stmts, ok := s.compiled[text]; ok {
		return stmts, nil
	}
	file, err := parseText(text)
	if err != nil {
		return nil, err
	}
	stmts := s.prepare(file)
	if slices.ContainsFunc(stmts, func(stmt *syntax.Stmt) bool { return contains(stmt, isHook) }) {
		if s.compiled == nil {
			s.compiled = map[string][]*syntax.Stmt{}
		}
		s.compiled[text] = stmts
	}
	return stmts, nil
}

func isHook(node syntax.Node) bool {
	quoted, ok := node.(*syntax.SglQuoted)
	return ok && quoted.Value == hookCommand
}

// parseText parses a script that has no values, and names the line of a mistake.
func parseText(text string) (*syntax.File, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	file, err := Command{Script: text}.parse()
	if mistake, ok := err.(*SyntaxError); ok { //nolint:errorlint // never wrapped
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(mistake.Offset, len(text))], "\n"), err)
	}
	return file, err
}

func (s *shell) eval(c call) int {
	stmts, err := s.compile(strings.Join(withoutDashes(c.args), " "))
	if err != nil {
		return s.fail(c, 2, "eval: %v", err)
	}
	return s.evaluate(stmts)
}

func (s *shell) source(c call) int {
	args := withoutDashes(c.args)
	if len(args) == 0 {
		return s.fail(c, 2, "source: a file name is missing")
	}
	text, err := s.readSource(c, args[0])
	if err != nil {
		return s.fail(c, 1, "source: %s: %v", args[0], rootCause(err))
	}
	if s.sourcing, err = s.compile(string(text)); err != nil {
		return s.fail(c, 2, "%s: %v", args[0], err)
	}
	outer := c.variables.Get("BASH_SOURCE").String()
	s.assign(arrayAssignment("BASH_SOURCE", args[:1]))
	// Only the interpreter's own source can set the parameters and allow return.
	status := c.builtin(append([]string{"source", sourcedFile}, args[1:]...)...)
	if s.runner.Exited() {
		return status
	}
	s.assign(arrayAssignment("BASH_SOURCE", []string{outer}))
	return status
}

func (s *shell) readSource(c call, name string) ([]byte, error) {
	if name == "/dev/stdin" {
		return io.ReadAll(s.reader(c.stdin))
	}
	path := absolute(c.dir, name)
	if _, err := os.Stat(path); err != nil && filepath.Base(name) == name {
		for _, dir := range filepath.SplitList(c.variables.Get("PATH").String()) {
			if text, err := os.ReadFile(absolute(c.dir, filepath.Join(dir, name))); err == nil {
				return text, nil
			}
		}
	}
	file, err := s.open(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(s.reader(file))
}

func (s *shell) changeDir(c call, name string) int {
	args, physical := c.args, false
	for len(args) > 0 && (args[0] == "-P" || args[0] == "-L") {
		args, physical = args[1:], args[0] == "-P"
	}
	if args = withoutDashes(args); physical && len(args) == 1 {
		if resolved, err := filepath.EvalSymlinks(absolute(c.dir, args[0])); err == nil {
			args = []string{resolved}
		}
	}
	status := c.builtin(append([]string{name}, args...)...)
	if slashed := filepath.ToSlash(s.runner.Dir); slashed != s.runner.Dir {
		s.assign(assignment("PWD", slashed))
	}
	return status
}

// describe is command -v, which knows of the portable utilities.
func (s *shell) describe(c call) int {
	if len(c.args) < 2 || c.args[0] != "-v" {
		return c.builtin(append([]string{"command"}, c.args...)...)
	}
	status := 1
	c.env = s.exported(c.variables)
	for _, name := range withoutDashes(c.args[1:]) {
		if s.runner.Funcs[name] == nil && !interp.IsBuiltin(name) && !syntax.IsKeyword(name) {
			path, utility, err := resolve(c, name)
			if err != nil {
				continue
			} else if utility == nil && filepath.Base(name) == name {
				name = filepath.ToSlash(path)
			}
		}
		fmt.Fprintln(c.stdout, name)
		status = 0
	}
	return status
}

// echo writes its line at once, so that those of parallel jobs don't mix.
func (s *shell) echo(c call) int {
	args, end, escapes := c.args, "\n", false
	for ; len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == ""; args = args[1:] {
		for _, flag := range args[0][1:] {
			if flag == 'n' {
				end = ""
			} else {
				escapes = flag == 'e'
			}
		}
	}
	text := strings.Join(args, " ")
	if escapes {
		text, _, _ = expand.Format(&expand.Config{}, "%b", []string{text})
	}
	return s.write(c, "echo", text+end)
}

// write prints the output of a builtin, and returns its status.
func (s *shell) write(c call, builtin, text string) int {
	_, err := io.WriteString(c.stdout, text)
	switch {
	case err == nil:
		return 0
	case s.ctx.Err() != nil:
		return s.interrupted()
	}
	return s.fail(c, 1, "%s: cannot write: %v", builtin, rootCause(err))
}
