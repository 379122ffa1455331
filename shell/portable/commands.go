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
	case "basename", "dirname", "tr":
	case "xargs":
		if len(operands) > 0 {
			r.command(args[operands[0]:])
		}
	case "find":
		for _, i := range operands {
			r.file(args[i])
		}
		for i, text := range texts {
			if length := slices.IndexFunc(texts[i:], endsExec); length > 0 && strings.HasPrefix(text, "-exec") {
				r.command(args[i+1 : i+length])
			}
		}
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
			if _, isOperand := slices.BinarySearch(operands, i); isOperand && name != "jq" {
				r.file(arg)
			} else if name != "grep" && name != "sed" {
				r.argument(arg)
			}
		}
	}
}

func endsExec(arg string) bool { return arg == ";" || arg == "+" }

// replacement says what to write in place of a Unix-only tool, and is "" for any other name.
// Windows has a timeout of its own, which does something else.
func replacement(name string) string {
	switch name {
	case "sh", "bash", "dash", "zsh", "ksh":
		return "write the commands as a script, or run the file as ./script.sh, and devctl's shell runs them"
	case "awk", "gawk":
		return "use cut or sed, split lines with `while read -r a b`, or use a script in the project's own language"
	case "md5sum", "sha1sum", "shasum":
		return "use sha256sum"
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
	case "expr", "bc":
		return "use $((...))"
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
	case "paste", "comm", "tac", "rev", "stat", "du", "df", "dd", "id", "yes", "mkfifo", "truncate",
		"base64", "envsubst", "open", "xdg-open":
		return "use a script in the project's own language"
	}
	return ""
}
