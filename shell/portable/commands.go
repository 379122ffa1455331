package portable

import (
	"path"
	"slices"
	"strings"

	"devctl/shell/coreutils"
)

// command checks a program and its arguments.
func (r *report) command(words []word) {
	if len(words) == 0 {
		return
	}
	program, args := words[0], words[1:]
	name := program.text
	if isAbsolute(name) {
		name = path.Base(name)
	}
	if instead := replacement(name); instead != "" {
		r.add(program, "%s is Unix-only; %s", name, instead)
		return
	}
	if name != program.text {
		r.add(program, "%s is an absolute Unix path; write %s, and let PATH find it", program.text, name)
	}
	if _, ok := coreutils.Lookup(name); ok {
		r.utility(name, args)
		return
	}
	switch name {
	case "command", "exec", "builtin":
		for len(args) > 0 && strings.HasPrefix(args[0].text, "-") {
			if strings.ContainsAny(args[0].text, "vV") {
				return // it only asks whether the program exists
			}
			args = args[1:]
		}
		r.command(args)
	case "eval":
		r.nested(withoutDashes(args))
	case "trap":
		if args = withoutDashes(args); len(args) > 1 && !strings.HasPrefix(args[0].text, "-") {
			r.nested(args[:1])
		}
	case "cd", "pushd", "source", ".":
		if len(args) > 0 {
			r.file(args[0])
		}
	case "echo", "printf":
		// Their arguments are text.
	case "docker", "docker-compose", "podman", "podman-compose", "kubectl", "ssh", "wsl", "devctl":
		// Their paths may well be another machine's.
	default:
		r.arguments(args)
	}
}

func withoutDashes(args []word) []word {
	if len(args) > 0 && args[0].text == "--" {
		return args[1:]
	}
	return args
}

// utility checks the arguments of one of devctl's own utilities.
func (r *report) utility(name string, args []word) {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = arg.text
	}
	operands, err := coreutils.Operands(name, texts)
	if err != nil {
		if flag, _, _ := strings.Cut(texts[err.Index], "="); !strings.Contains(flag, unknown) {
			r.add(args[err.Index], "%s: %s", name, err)
		}
		return
	}
	switch name {
	case "basename", "dirname":
	case "env":
		for _, i := range operands {
			if variable, value, ok := strings.Cut(texts[i], "="); ok {
				r.variable(variable, word{offset: args[i].offset, text: value})
			} else if texts[i] != "-" {
				r.command(args[i:])
				return
			}
		}
	default:
		for i, arg := range args {
			if _, isOperand := slices.BinarySearch(operands, i); isOperand {
				r.file(arg)
			} else if name != "grep" {
				r.argument(arg)
			}
		}
	}
}

// replacement says what to write in place of a Unix-only tool, and is "" for any other name.
// Windows has a find, a sort and a timeout of its own, which do something else.
func replacement(name string) string {
	switch name {
	case "sh", "bash", "dash", "zsh", "ksh":
		return "write the commands as a script, or run the file as ./script.sh, and devctl's shell runs them"
	case "sed":
		return "use ${name/old/new} or grep -o, or a script in the project's own language"
	case "awk", "gawk", "cut":
		return "split lines with `while read -r a b`, or use a script in the project's own language"
	case "tr":
		return "use ${name//a/b}, ${name^^} or ${name,,}"
	case "find":
		return "use a glob: `shopt -s globstar`, then **/*.ext"
	case "xargs":
		return "use a `for` or `while read -r` loop"
	case "ln":
		return "copy with cp -r"
	case "rmdir":
		return "use rm -d"
	case "unlink":
		return "use rm"
	case "install", "rsync":
		return "use mkdir -p and cp"
	case "egrep":
		return "use grep -E"
	case "fgrep":
		return "use grep -F"
	case "printenv":
		return `use env, or echo "$NAME"`
	case "seq":
		return "use {1..10}, or `for ((i = 1; i <= n; i++))`"
	case "expr", "bc":
		return "use $((...))"
	case "realpath", "readlink":
		return `use "$PWD/name", or $(cd dir && pwd)`
	case "uname":
		return `test "$OS" = Windows_NT`
	case "timeout":
		return "set the task's timeout_seconds"
	case "nohup", "setsid", "pkill", "killall", "pgrep", "ps", "lsof", "fuser":
		return "make the program a service, which devctl starts and stops"
	case "nc":
		return "depend on the service, and give it a health check"
	case "wget":
		return "use curl, which Windows has"
	case "gzip", "gunzip", "zip", "unzip":
		return "use tar, which Windows has"
	case "diff", "cmp":
		return "use git diff --no-index"
	case "sudo", "chown", "chgrp":
		return "leave it out, and keep to files that the user owns"
	case "sort", "uniq", "paste", "comm", "tac", "rev", "date", "stat", "du", "df", "dd", "id", "nproc", "yes", "mkfifo", "truncate",
		"base64", "md5sum", "sha1sum", "sha256sum", "shasum", "envsubst", "open", "xdg-open":
		return "use a script in the project's own language"
	}
	return ""
}
