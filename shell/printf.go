package shell

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// printf adds -v, precisions, * and the verbs q, f, e, g and X to the interpreter's.
func (s *shell) printf(c call) int {
	args, variable := c.args, ""
	if len(args) > 1 && args[0] == "-v" {
		variable, args = s.apart.name(args[1]), args[2:]
	}
	if args = withoutDashes(args); len(args) == 0 {
		return s.fail(c, 2, "printf: usage: printf [-v NAME] FORMAT [ARGUMENTS]")
	}
	f := formatter{args: args[1:]}
	for {
		before := len(f.args)
		if f.format(args[0]); len(f.args) == 0 || len(f.args) == before {
			break
		}
	}
	var status int
	if variable != "" {
		status = s.assign(assignment(variable, f.out.String()))
	} else {
		status = s.write(c, "printf", f.out.String())
	}
	if f.err != nil {
		return s.fail(c, 1, "printf: %v", f.err)
	}
	return status
}

type formatter struct {
	args []string
	out  strings.Builder
	err  error
}

func (f *formatter) next() (arg string) {
	if len(f.args) > 0 {
		arg, f.args = f.args[0], f.args[1:]
	}
	return arg
}

func (f *formatter) format(format string) {
	for {
		text, rest, found := strings.Cut(format, "%")
		text, _, _ = expand.Format(&expand.Config{}, text, nil)
		if f.out.WriteString(text); !found {
			return
		}
		format = strings.TrimLeft(rest, "-+ #0123456789.*")
		flags := "%" + rest[:len(rest)-len(format)]
		if format = strings.TrimLeft(format, "hlL"); format == "" {
			f.err = fmt.Errorf("%s lacks a format character", flags)
			return
		}
		for strings.Contains(flags, "*") {
			flags = strings.Replace(flags, "*", strconv.FormatInt(f.integer(), 10), 1)
		}
		f.convert(flags, format[:1])
		format = format[1:]
	}
}

func (f *formatter) convert(flags, verb string) {
	switch verb {
	case "%":
		f.out.WriteByte('%')
	case "s":
		fmt.Fprintf(&f.out, flags+"s", f.next())
	case "q":
		fmt.Fprintf(&f.out, flags+"s", Quote(f.next()))
	case "b":
		text, _, _ := expand.Format(&expand.Config{}, "%b", []string{f.next()})
		fmt.Fprintf(&f.out, flags+"s", text)
	case "c":
		fmt.Fprintf(&f.out, flags+".1s", f.next())
	case "d", "i":
		fmt.Fprintf(&f.out, flags+"d", f.integer())
	case "u", "o", "x", "X":
		fmt.Fprintf(&f.out, flags+strings.Replace(verb, "u", "d", 1), uint64(f.integer()))
	case "f", "F", "e", "E", "g", "G":
		if !strings.Contains(flags, ".") {
			flags += ".6"
		}
		arg := f.next()
		n, err := strconv.ParseFloat(strings.TrimSpace(arg), 64)
		f.checkNumber(arg, err)
		fmt.Fprintf(&f.out, flags+verb, n)
	default:
		f.err = fmt.Errorf("%%%s is not a format", verb)
	}
}

func (f *formatter) integer() int64 {
	arg := f.next()
	if len(arg) > 1 && (arg[0] == '\'' || arg[0] == '"') {
		return int64([]rune(arg)[1])
	}
	n, err := strconv.ParseInt(strings.TrimSpace(arg), 0, 64)
	f.checkNumber(arg, err)
	return n
}

func (f *formatter) checkNumber(arg string, err error) {
	if err != nil && arg != "" {
		f.err = fmt.Errorf("%q is not a number", arg)
	}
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
