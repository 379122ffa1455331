package compat

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// What can't be done as bash does it is refused: by Check where the script
// spells it out, and else when it is reached. Each function here returns the
// message, or "".

const refusedCoproc = "coproc is not supported; start the command with &, and talk to it through named pipes from mkfifo"

// Check returns the first construct in a script that is refused, or nil.
func Check(script *Script) *Mistake {
	// A name such as help or history may be a function's, here or in a file that is sourced.
	functions, sources := map[string]bool{}, false
	for node := range syntax.Preorder(script.File) {
		if decl, ok := node.(*syntax.FuncDecl); ok {
			functions[decl.Name.Value] = true
		} else if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			sources = sources || slices.Contains([]string{"source", "."}, call.Args[0].Lit())
		}
	}
	for node := range syntax.Preorder(script.File) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if name := call.Args[0].Lit(); functions[name] || sources && refusedCommand([]string{name}) != "" {
				continue
			}
		}
		if message := refusedNode(node); message != "" {
			return &Mistake{node.Pos(), message}
		}
	}
	return nil
}

// advice says what to write where the library's parser is stricter than bash's, going by what surrounds the mistake.
func advice(text string, at syntax.Pos) string {
	before := text[:min(len(text), int(at.Offset())+2)]
	before = before[strings.LastIndexByte(before[:max(0, len(before)-2)], '\n')+1:]
	here := max(0, len(before)-2)
	isOpen := func(opening, closing string) (int, bool) {
		start := strings.LastIndex(before, opening)
		return start, start >= 0 && !strings.Contains(before[min(start, here):here], closing)
	}
	if start, ok := isOpen("[", "]"); ok && start > 0 && before[start-1] != '[' && strings.Trim(before[start+1:min(start+2, len(before))], " [") != "" {
		return `; put a key in quotes, as in m["a.b"], and in a list write [key]=value, or ./[ab]* for a pattern`
	}
	if _, ok := isOpen("((", "))"); ok {
		return `; put an expression that is built from text in quotes, as in $(("1 $op 2")), and write ( (...) ) for a subshell in a subshell`
	}
	return ""
}

func refusedNode(node syntax.Node) string {
	switch node := node.(type) {
	case *syntax.CoprocClause:
		return refusedCoproc
	case *syntax.ParamExp:
		return refusedExpansion(node)
	case *syntax.DeclClause:
		args := []string{node.Variant.Value}
		for _, arg := range node.Args {
			if arg.Name == nil {
				args = append(args, arg.Value.Lit())
			} else if message := refusedAssignment(arg.Name.Value); message != "" && !arg.Naked {
				return message
			}
		}
		return refusedCommand(args)
	case *syntax.CallExpr:
		if len(node.Args) > 0 {
			return refusedCall(node.Args)
		}
		for _, assign := range node.Assigns {
			if message := refusedAssignment(assign.Name.Value); message != "" {
				return message
			}
		}
	}
	return ""
}

func refusedCall(words []*syntax.Word) string {
	if !IsBuiltin(words[0].Lit()) {
		return ""
	}
	args := make([]string, len(words))
	for i, w := range words {
		args[i], _ = LiteralText(w)
	}
	if rest := WithoutDashes(args[1:]); len(rest) > 0 && (args[0] == "trap" || args[0] == "eval" && len(rest) == 1) {
		if inner, mistake := Parse(rest[0]); mistake == nil {
			if refusal := Check(inner); refusal != nil {
				return refusal.Message
			}
		}
	}
	return refusedCommand(args)
}

// LiteralText returns the text of a word that has only quotes to remove.
func LiteralText(w *syntax.Word) (string, bool) {
	for node := range syntax.Preorder(w) {
		switch node.(type) {
		case *syntax.ParamExp, *syntax.ArithmExp, *syntax.CmdSubst, *syntax.ProcSubst:
			return "", false
		}
	}
	// The empty quotes in front keep a tilde as it is.
	text, err := expand.Literal(&expand.Config{}, word(append([]syntax.WordPart{&syntax.SglQuoted{}}, w.Parts...)...))
	return text, err == nil
}

func refusedExpansion(exp *syntax.ParamExp) string {
	switch {
	case exp.Param == nil:
		return "${...} needs a name"
	case exp.Names != 0 && isBashPrefix(exp.Param.Value):
		return "${!" + exp.Param.Value + "*} is not supported, since the shell's own variables are not listed; name the one that you want, as in $BASH_VERSION"
	case exp.Exp != nil && exp.Exp.Op == syntax.OtherParamOps && exp.Exp.Word.Lit() == "P":
		return "${" + exp.Param.Value + "@P}, which expands a prompt, is not supported; build the text with printf"
	}
	return refusedVariable(exp.Param.Value)
}

func refusedVariable(name string) string {
	switch name {
	case "BASHPID":
		return "$BASHPID is not supported, since a subshell is not a process; use $$ for the script, $! for a job, or mktemp for a unique name"
	case "BASH_ARGC", "BASH_ARGV":
		return "$" + name + ` is not supported; use $# and "$@"`
	case "BASH_ALIASES", "BASH_CMDS":
		return "$" + name + " is not supported; use command -v"
	}
	return ""
}

func refusedAssignment(name string) string {
	switch name {
	case "GLOBIGNORE":
		return "GLOBIGNORE is not supported; use `shopt -s extglob dotglob` and !(pattern)"
	case "EXECIGNORE":
		return "EXECIGNORE is not supported; take the folder out of PATH"
	case "BASH_XTRACEFD":
		return "BASH_XTRACEFD is not supported; redirect stderr, where set -x writes"
	case "BASH_ARGV0", "BASH_COMPAT", "FUNCNEST", "POSIXLY_CORRECT":
		return "setting " + name + ` is not supported; leave it out, or run bash itself with ["bash", "-c", "..."]`
	case "TMOUT":
		return "TMOUT is not supported; use read -t"
	}
	return ""
}

func refusedCommand(args []string) string {
	name, args := args[0], args[1:]
	hasFlag := func(letters string) bool {
		return len(args) > 0 && strings.HasPrefix(args[0], "-") && strings.ContainsAny(args[0], letters)
	}
	switch name {
	case "bind", "complete", "compopt", "fc", "help", "history", "logout", "suspend":
		return name + " is for a shell with a prompt; leave it out"
	case "bg", "fg":
		return name + " needs job control, which a script doesn't have; use wait"
	case "enable":
		return "enable is not supported; to run a program in place of a builtin, write `env NAME`"
	case "times":
		return "times is not supported, since the shell is not a process; use time"
	case "declare", "local", "typeset", "readonly":
		if hasFlag("I") || hasFlag("r") && hasFlag("f") || name == "readonly" && hasFlag("f") {
			return name + " " + args[0] + " is not supported; leave that option out"
		}
	case "mapfile", "readarray":
		if flags, _, _ := ParseFlags(args, "C:c:d:n:O:s:tu:"); flags.Has("C") {
			return name + " -C is not supported; loop over the array afterwards"
		}
	case "hash":
		if hasFlag("lptd") || len(args) == 0 {
			return "hash keeps no table here; use command -v to find a program, or a function to stand for one"
		}
	case "kill":
		if len(args) == 1 && (args[0] == "-l" || args[0] == "-L") {
			return "kill -l lists no signals here; give it a number or a name"
		}
	case "ulimit":
		if hasFlag("a") {
			return "ulimit -a is not supported; ask for one limit at a time, as in ulimit -n"
		}
	case "trap":
		if hasFlag("l") {
			return "trap -l lists no signals here; give kill -l a number or a name"
		}
		args = WithoutDashes(args)
		if len(args) > 1 && args[0] != "-" && args[0] != "-p" && slices.Contains(args[1:], "DEBUG") {
			return "the DEBUG trap is not supported; use set -x to trace commands, or $BASH_COMMAND in an ERR trap"
		}
	case "set":
		changes, _, _ := parseSet(args)
		for _, change := range changes {
			if message := refusedOption(change.name, change.on); message != "" {
				return message
			}
		}
	case "shopt":
		flags, names, _ := ParseFlags(args, "opqsu")
		for _, option := range names {
			if message := refusedOption(option, flags.Has("s")); message != "" && flags.Has("su") {
				return message
			}
		}
	}
	return ""
}

func refusedOption(name string, on bool) string {
	const fixed = "assoc_expand_once cdable_vars compat31 compat32 compat40 compat41 compat42 compat43 compat44 execfail extdebug " +
		"extquote globskipdots keyword localvar_inherit localvar_unset onecmd posix sourcepath varredir_close"
	switch {
	case on == hasOption(optionsOnAtStart, name):
	case name == "expand_aliases":
		return "aliases are not expanded; write a function, as in ll() { ls -l \"$@\"; }"
	case hasOption(fixed, name):
		return "the option " + name + ` can't be changed; leave it out, or run bash itself with ["bash", "-c", "..."]`
	}
	return ""
}

// isBashPrefix reports whether the names of bash's own variables may begin with a prefix.
func isBashPrefix(prefix string) bool {
	begins := func(name string) bool { return strings.HasPrefix(name, prefix) }
	return strings.HasPrefix(prefix, "BASH_") || strings.HasPrefix(prefix, "BASH") && (begins("BASHOPTS") || begins("BASHPID"))
}
