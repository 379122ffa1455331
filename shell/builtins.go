package shell

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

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

// parseFlags splits a builtin's arguments. The letters in valued take a value.
func parseFlags(args []string, plain, valued string) (flags map[byte]string, rest []string, err error) {
	flags = map[byte]string{}
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && args[0] != "--" {
		letters := args[0][1:]
		for args = args[1:]; letters != ""; {
			letter := letters[0]
			switch letters = letters[1:]; {
			case strings.IndexByte(plain, letter) >= 0:
				flags[letter] = "on"
			case strings.IndexByte(valued, letter) < 0:
				return nil, nil, fmt.Errorf("unknown option -%c", letter)
			case letters != "":
				flags[letter], letters = letters, ""
			case len(args) == 0:
				return nil, nil, fmt.Errorf("-%c needs a value", letter)
			default:
				flags[letter], args = args[0], args[1:]
			}
		}
	}
	return flags, withoutDashes(args), nil
}
