package compat

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// The library lacks most of the variables that bash keeps up to date.

type special struct {
	started       time.Time // when $SECONDS was 0
	random        int64     // the state behind $RANDOM, once it is seeded
	lastRandom    int64
	pipeStatus    []int
	lastArgument  string // $_
	mainPath      string // of the file that the shell was started on
	setParameters bool   // set has changed them since a source began
	mentionsPIDs  bool
	evals         int
	optionOffset  int // getopts's place inside a word
	expressions   map[string]syntax.ArithmExpr
}

func text(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

func number(n int) expand.Variable { return text(strconv.Itoa(n)) }

func list(values []string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.Indexed, List: values}
}

// computed returns a parameter, or a variable whose value the shell works out.
func (in *Interpreter) computed(name string) (expand.Variable, bool) {
	if name == "" || 'a' <= name[0] && name[0] <= 'z' {
		return expand.Variable{}, name == ""
	}
	if !syntax.ValidName(name) {
		return in.parameter(name), true
	}
	if name == "_" {
		return text(in.lastArgument), true
	}
	if in.adopted[name] || in.isShadowed(name) { // it was unset or declared, and is like any other
		return expand.Variable{}, false
	}
	if message := refusedVariable(name); message != "" {
		in.Refuse(message)
	}
	switch name {
	case "BASH_COMMAND":
		return text(in.command.String()), true
	case "BASH_SUBSHELL":
		return number(in.depth), true
	case "BASH_SOURCE":
		_, paths, _ := in.callStack()
		return list(paths), true
	case "BASH_LINENO":
		_, _, lines := in.callStack()
		return list(lines), true
	case "FUNCNAME":
		if names, _, _ := in.callStack(); in.inFunction() {
			return list(names), true
		}
		return expand.Variable{}, true
	case "DIRSTACK":
		return list(in.dirStack()), true
	case "EPOCHSECONDS":
		return number(int(time.Now().Unix())), true
	case "EPOCHREALTIME":
		now := time.Now()
		return text(fmt.Sprintf("%d.%06d", now.Unix(), now.Nanosecond()/1000)), true
	case "LINENO":
		return number(in.line), true
	case "PIPESTATUS":
		statuses := make([]string, len(in.pipeStatus))
		for i, status := range in.pipeStatus {
			statuses[i] = strconv.Itoa(status)
		}
		return list(statuses), true
	case "RANDOM":
		return number(in.nextRandom()), true
	case "SRANDOM":
		return number(int(rand.Uint32())), true
	case "SECONDS":
		return number(int(time.Since(in.started).Seconds())), true
	case "SHELLOPTS":
		return text(in.enabled(setOptions)), true
	case "BASHOPTS":
		return text(in.enabled(shoptOptions)), true
	}
	return expand.Variable{}, false
}

// notePipeStatus sets PIPESTATUS after a statement that is not a pipeline.
func (in *Interpreter) notePipeStatus(stmt *syntax.Stmt, status int) {
	switch stmt.Cmd.(type) {
	case *syntax.TestClause, *syntax.ArithmCmd:
		if stmt.Negated {
			status = statusOf(status != 0)
		}
		in.pipeStatus = []int{status}
	case nil, *syntax.CallExpr, *syntax.DeclClause, *syntax.LetClause, *syntax.Subshell:
		in.pipeStatus = []int{status}
	}
}

// assignComputed takes an assignment to a variable of computed's, and reports whether it was one.
func (in *Interpreter) assignComputed(name, value string) bool {
	if in.adopted[name] || in.isShadowed(name) {
		return false
	}
	switch name {
	case "SECONDS":
		n, _ := parseInteger(value)
		in.started = time.Now().Add(-time.Duration(n) * time.Second)
	case "RANDOM":
		n, _ := parseInteger(value)
		in.random, in.lastRandom = int64(uint32(n)), 0
		if in.random == 0 {
			in.random = 123459876
		}
	case "_", "BASH_COMMAND", "BASH_LINENO", "BASH_SOURCE", "EPOCHREALTIME", "EPOCHSECONDS", "FUNCNAME", "LINENO", "PIPESTATUS", "SRANDOM":
	default:
		return false
	}
	return true
}

// nextRandom gives, for a seed, bash's own sequence: Park and Miller's, folded to 15 bits.
func (in *Interpreter) nextRandom() int {
	if in.random == 0 {
		return rand.IntN(1 << 15)
	}
	for last := in.lastRandom; in.lastRandom == last && in.random != 0; {
		in.random = in.random * 16807 % (1<<31 - 1)
		in.lastRandom = (in.random>>16 ^ in.random&0xffff) & 0x7fff
	}
	return int(in.lastRandom)
}

func (in *Interpreter) parameter(name string) expand.Variable {
	switch name {
	case "@", "*":
		return list(in.runner.Params)
	case "#":
		return number(len(in.runner.Params))
	case "?":
		return number(in.status)
	case "-":
		return text(in.optionLetters())
	case "$":
		return number(os.Getpid())
	case "!":
		if in.LastJob != "" {
			return text(in.LastJob)
		}
	}
	switch n, err := strconv.Atoi(name); {
	case err != nil || n < 0 || n > len(in.runner.Params):
		return expand.Variable{}
	case n == 0:
		return text(in.Name)
	default:
		return text(in.runner.Params[n-1])
	}
}

// initial returns the value that a variable starts with, unless the environment has it.
func (in *Interpreter) initial(name string) expand.Variable {
	readOnly := func(v expand.Variable) expand.Variable {
		v.ReadOnly = true
		return v
	}
	switch name {
	case "BASH":
		return text("bash")
	case "BASH_VERSION":
		return text("5.2.0(1)-release")
	case "BASH_VERSINFO":
		return readOnly(list([]string{"5", "2", "0", "1", "release", machineType()}))
	case "UID":
		return readOnly(number(os.Getuid()))
	case "EUID":
		return readOnly(number(os.Geteuid()))
	case "PPID":
		return readOnly(number(os.Getppid()))
	case "GROUPS":
		groups, _ := os.Getgroups()
		ids := []string{strconv.Itoa(os.Getgid())}
		for _, id := range slices.DeleteFunc(groups, func(id int) bool { return id == os.Getgid() }) {
			ids = append(ids, strconv.Itoa(id))
		}
		return list(ids)
	case "HOSTNAME":
		host, _ := os.Hostname()
		return text(host)
	case "HOSTTYPE":
		return text(hostType())
	case "MACHTYPE":
		return text(machineType())
	case "OSTYPE":
		return text(osType())
	case "OPTERR", "SHLVL":
		return text("1")
	case "SHELL":
		return text(loginShell())
	case "TERM":
		return text("dumb")
	case "PS4":
		return text("+ ")
	case "HOME", "USER":
		from := map[string]string{"HOME": "USERPROFILE", "USER": "USERNAME"}[name]
		if value, ok := in.imported.Lookup(from); ok && runtime.GOOS == "windows" {
			return text(filepath.ToSlash(value))
		}
	}
	return expand.Variable{}
}

func loginShell() string {
	accounts, _ := os.ReadFile("/etc/passwd")
	for line := range strings.Lines(string(accounts)) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 && fields[2] == strconv.Itoa(os.Getuid()) {
			return fields[6]
		}
	}
	return "/bin/sh"
}

func osType() string {
	return strings.NewReplacer("linux", "linux-gnu", "windows", "win32").Replace(runtime.GOOS)
}

func hostType() string {
	return strings.NewReplacer("amd64", "x86_64", "arm64", "aarch64").Replace(runtime.GOARCH)
}

func machineType() string { return hostType() + "-pc-" + osType() }
