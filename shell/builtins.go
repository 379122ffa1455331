package shell

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"devctl/shell/compat"
	"devctl/shell/coreutils"
	"devctl/sys/env"
)

// Builtin has those that involve a process or an open file.
func (s *shell) Builtin(name string) func(args []string) int {
	var builtin func(call) int
	switch name {
	case "command":
		builtin = s.command
	case "disown":
		builtin = s.disown
	case "exec":
		builtin = s.exec
	case "hash":
		builtin = s.hash
	case "jobs":
		builtin = s.listJobs
	case "kill":
		builtin = s.kill
	case "mapfile", "readarray":
		builtin = s.readLines
	case "read":
		builtin = s.read
	case "source", ".":
		builtin = s.source
	case "trap":
		builtin = s.trap
	case "type":
		builtin = s.typeOf
	case "ulimit":
		builtin = s.ulimit
	case "umask":
		builtin = s.umask
	case "wait":
		builtin = s.wait
	default:
		return nil
	}
	return func(args []string) int { return builtin(s.call(args)) }
}

// exec runs a program and ends the shell, or with none makes its redirections last.
func (s *shell) exec(c call) int {
	flags, args, err := compat.ParseFlags(c.args, "a:cl")
	if err != nil {
		return s.fail(c, 2, "exec: %v", err)
	}
	if len(args) == 0 {
		if n := len(s.saved); n > 0 && s.saved[n-1].stmt == s.in.Statement() {
			s.keep()
		}
		return 0
	}
	c = s.programCall(args)
	c.argv0 = flags['a']
	if flags.Has("l") && c.argv0 == "" {
		c.argv0 = "-" + args[0]
	} else if flags.Has("l") {
		c.argv0 = "-" + c.argv0
	}
	if flags.Has("c") {
		c.env = []string{}
	}
	if _, _, err := resolve(c, args[0]); err == nil || hasStandIn(args[0]) {
		s.finished = true // in bash, the shell that had the traps is gone
	}
	return s.in.Exit(s.execute(c))
}

// standardPath is where command -p looks.
const standardPath = "PATH=/bin:/usr/bin"

func (s *shell) command(c call) int {
	flags, args, err := compat.ParseFlags(c.args, "pvV")
	if err != nil {
		return s.fail(c, 2, "command: %v", err)
	} else if len(args) == 0 {
		return 0
	}
	if !flags.Has("vV") && compat.IsBuiltin(args[0]) {
		return s.in.CallCommand(args)
	}
	c = s.programCall(args)
	if flags.Has("p") {
		c.search = []string{standardPath}
	}
	if !flags.Has("vV") {
		return s.execute(c)
	}
	status := 1
	for _, name := range args {
		switch meanings := s.meanings(c, name, false); {
		case len(meanings) > 0 && flags.Has("V"):
			status = s.write(c, "command", meanings[0].description)
		case len(meanings) > 0:
			status = s.write(c, "command", meanings[0].word+"\n")
		case flags.Has("V"):
			s.fail(c, 1, "command: %s: not found", name)
		}
	}
	return status
}

// meaning is something that a command's name can stand for.
type meaning struct{ kind, word, description string }

// meanings returns what a name stands for, with what would run first. Unless all, it may stop there.
func (s *shell) meanings(c call, name string, all bool) (meanings []meaning) {
	add := func(kind, word, what string) {
		meanings = append(meanings, meaning{kind, word, fmt.Sprintf("%s is %s\n", name, what)})
	}
	if syntax.IsKeyword(name) {
		add("keyword", name, "a shell keyword")
	}
	if s.in.HasFunction(name) {
		add("function", name, "a function\n"+strings.TrimSuffix(s.in.FunctionText(name), "\n"))
	}
	if compat.IsBuiltin(name) {
		add("builtin", name, "a shell builtin")
	}
	if len(meanings) > 0 && !all {
		return meanings
	}
	_, utility, _ := resolve(c, name)
	if utility != nil {
		add("file", name, "built into devctl")
	}
	if filepath.Base(name) != name {
		if _, err := LookPath(c.dir, nil, name); err == nil {
			add("file", name, name)
		}
		return meanings
	}
	for _, dir := range filepath.SplitList(env.List(c.search).Get("PATH")) {
		if len(meanings) > 0 && !all {
			break
		}
		if path, err := LookPath(c.dir, []string{"PATH=" + dir}, name); err == nil {
			if !filepath.IsAbs(dir) {
				path = dir + "/" + filepath.Base(path)
			}
			add("file", filepath.ToSlash(path), filepath.ToSlash(path))
		}
	}
	return meanings
}

func (s *shell) typeOf(c call) (status int) {
	flags, names, err := compat.ParseFlags(c.args, "afpPt")
	if err != nil {
		return s.fail(c, 2, "type: %v", err)
	}
	c = s.programCall(nil)
	var out strings.Builder
	for _, name := range names {
		meanings := slices.DeleteFunc(s.meanings(c, name, flags.Has("afP")), func(m meaning) bool {
			return flags.Has("P") && m.kind != "file" || flags.Has("f") && m.kind == "function"
		})
		if len(meanings) == 0 {
			status = 1
			if !flags.Has("pPt") {
				s.fail(c, 1, "type: %s: not found", name)
			}
		} else if !flags.Has("a") {
			meanings = meanings[:1]
		}
		for _, m := range meanings {
			switch {
			case flags.Has("t"):
				out.WriteString(m.kind + "\n")
			case !flags.Has("pP"):
				out.WriteString(m.description)
			case m.kind == "file":
				out.WriteString(m.word + "\n")
			}
		}
	}
	return max(status, s.write(c, "type", out.String()))
}

// hash only checks that its names can be run, since each program is looked for afresh.
func (s *shell) hash(c call) (status int) {
	_, names, err := compat.ParseFlags(c.args, "r")
	if err != nil {
		return s.fail(c, 2, "hash: %v", err)
	}
	c = s.programCall(nil)
	for _, name := range names {
		_, isUtility := coreutils.Lookup(name)
		if !isUtility && !strings.Contains(name, "/") && len(s.meanings(c, name, false)) == 0 {
			status = s.fail(c, 1, "hash: %s: not found", name)
		}
	}
	return status
}
