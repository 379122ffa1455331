package cli

import (
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/sys/prose"
)

// A line is a command line, split into its parts. It exists for what urfave/cli
// can't do: flags after names or before the command, -kj4, suggestions, and
// completion of an unfinished line.
type line struct {
	command *command // nil for the general help
	flags   []string // each in full: --name or --name=value
	names   []string
	rest    []string // after --, untouched
	help    bool
}

// An unknownCommand is a word that stands where a command should.
type unknownCommand string

func (u unknownCommand) Error() string { return "unknown command " + strconv.Quote(string(u)) }

func splitLine(all []*command, args []string) (line, error) {
	var l line
	at := commandIndex(all, args)
	switch {
	case at < 0 && len(args) == 1 && (args[0] == "--version" || args[0] == "-V"):
		l.command = commandNamed(all, "version")
		return l, nil
	case at < 0:
		l.command = commandNamed(all, "list")
	case args[at] == "help":
		l.help = true
		if at+1 < len(args) {
			l.command = commandNamed(all, args[at+1])
			if l.command == nil {
				l.command = commandNamed(all, "list")
				_ = l.split(slices.Concat(args[:at], args[at+2:])) // for -C, since it may be a task
				return l, unknownCommand(args[at+1])
			}
		}
		return l, nil
	default:
		l.command = commandNamed(all, args[at])
		if l.command == nil {
			l.command = commandNamed(all, "list")
			_ = l.split(args[:at]) // for -C; the command is the mistake to report
			return l, unknownCommand(args[at])
		}
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	err := l.split(args)
	if l.help && at < 0 {
		l.command = nil
	}
	return l, err
}

func commandNamed(all []*command, word string) *command {
	for _, c := range all {
		if word == c.name || word == c.alias && word != "" {
			return c
		}
	}
	return nil
}

// commandIndex finds the first word that is no flag and no flag's value, or -1.
func commandIndex(all []*command, args []string) int {
	common := commonFlags()
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		if !isFlag(args[i]) {
			return i
		}
		name := strings.TrimLeft(args[i], "-")
		// Whether -n has a value depends on the command, which is yet to come.
		hasValue := func(c *command) bool { return takesValue(flagNamed(c.flags, name)) }
		if takesValue(flagNamed(common, name)) || i+1 < len(args) && commandNamed(all, args[i+1]) == nil && slices.ContainsFunc(all, hasValue) {
			i++
		}
	}
	return -1
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func flagNamed(flags []cli.Flag, name string) cli.Flag {
	for _, flag := range flags {
		if slices.Contains(flag.Names(), name) {
			return flag
		}
	}
	return nil
}

func takesValue(flag cli.Flag) bool {
	described, ok := flag.(cli.DocGenerationFlag)
	return ok && described.TakesValue()
}

// split separates flags from names. It reads --name value, --name=value, -j4 and -kq.
func (l *line) split(args []string) error {
	flags := l.command.allFlags()
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		if arg == "--" {
			l.rest = args
			break
		}
		if !isFlag(arg) {
			l.names = append(l.names, arg)
			continue
		}
		if arg == "-h" || arg == "--help" {
			l.help = true
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		flag := flagNamed(flags, name)
		if flag == nil && arg[1] != '-' {
			flag, value, hasValue = flagNamed(flags, arg[1:2]), arg[2:], true
			if flag != nil && !takesValue(flag) && value[0] != '-' {
				args, hasValue = slices.Concat([]string{"-" + value}, args), false
			}
		}
		if flag == nil {
			return l.unknownFlag(arg, flags)
		}
		if takesValue(flag) && !hasValue {
			if len(args) == 0 {
				return stack.Usagef("%s needs a value", arg)
			}
			value, hasValue, args = args[0], true, args[1:]
		}
		whole := "--" + flag.Names()[0]
		if hasValue {
			if err := checkValue(flag, value); err != nil {
				return err
			}
			whole += "=" + value
		}
		l.flags = append(l.flags, whole)
	}
	return nil
}

// appArgs returns the line as urfave/cli takes it: the command, its flags, its names.
func (l *line) appArgs() []string {
	switch {
	case l.help && l.command == nil:
		return []string{"devctl", "help"}
	case l.help:
		return []string{"devctl", "help", l.command.name}
	}
	return slices.Concat([]string{"devctl", l.command.name}, l.flags, []string{"--"}, l.names)
}

// values lists every value that a flag was given.
func (l *line) values(name string) (values []string) {
	for _, whole := range l.flags {
		if value, ok := strings.CutPrefix(whole, "--"+name+"="); ok {
			values = append(values, value)
		}
	}
	return values
}

// where gives the stack that -C and --standalone choose, in a line that may be incomplete.
func (l *line) where() stack.Options {
	where := stack.Options{Standalone: slices.Contains(l.flags, "--standalone") || slices.Contains(l.values("standalone"), "true")}
	if given := l.values("directory"); len(given) > 0 {
		where.Dir = given[len(given)-1]
	}
	return where
}

// checkValue explains a bad value, which urfave/cli would only call a "parse error".
func checkValue(flag cli.Flag, value string) error {
	name := flag.Names()[0]
	switch flag.(type) {
	case *cli.IntFlag:
		if n, err := strconv.Atoi(value); err != nil || n < 0 {
			return stack.Usagef("--%s takes a whole number, not %q", name, value)
		}
	case *cli.BoolFlag:
		if _, err := strconv.ParseBool(value); err != nil {
			return stack.Usagef("--%s takes no value, but was given %q", name, value)
		}
	}
	// An unset variable in a script must not pass for a flag that was left out.
	if value == "" && (name == "instance" || name == "directory" || name == "affected") {
		return stack.Usagef("--%s needs a value", name)
	}
	return nil
}

func (l *line) unknownFlag(arg string, flags []cli.Flag) error {
	arg, _, _ = strings.Cut(arg, "=")
	var known []string
	for _, flag := range flags {
		known = append(known, "--"+flag.Names()[0])
	}
	hint := prose.Hint(arg, slices.Values(known))
	if hint == "" && l.command.takesRest {
		hint = "; put -- before arguments that are not for devctl"
	} else if hint == "" {
		hint = "; `devctl " + l.command.name + " --help` lists its flags"
	}
	return stack.Usagef("%s has no flag %s%s", l.command.name, arg, hint)
}

func (l *line) checkOperands() error {
	c := l.command
	usage := "usage: " + c.usage()
	switch {
	case len(l.rest) > 0 && !c.takesRest:
		return stack.Usagef("%s takes no arguments after --\n%s", c.name, usage)
	case len(l.names) < c.minNames:
		return stack.Usagef("%s needs a name\n%s", c.name, usage)
	case c.maxNames != unlimited && len(l.names) > c.maxNames:
		return stack.Usagef("%s has no use for %q\n%s", c.name, l.names[c.maxNames], usage)
	case len(c.subcommands) > 0 && len(l.names) > 0 && !slices.Contains(c.subcommandNames(), l.names[0]):
		return stack.Usagef("%s can only %s, not %q", c.name, strings.Join(c.subcommandNames(), " or "), l.names[0])
	}
	return nil
}
