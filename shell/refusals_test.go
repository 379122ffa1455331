package shell_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"devctl/shell"
)

// refused has what each message names, and a word of its advice.
var refused = []struct{ script, construct, advice string }{
	{`coproc cat`, "coproc", "mkfifo"},
	{`echo $BASHPID`, "$BASHPID", "mktemp"},
	{`echo ${BASH_ARGV[0]}`, "$BASH_ARGV", `"$@"`},
	{`echo ${!BASH_@}`, "${!BASH_*}", "$BASH_VERSION"},
	{`echo "${PS1@P}"`, "@P", "printf"},
	{`GLOBIGNORE=a`, "GLOBIGNORE", "extglob"},
	{`export BASH_XTRACEFD=3`, "BASH_XTRACEFD", "stderr"},
	{`trap : DEBUG`, "DEBUG", "set -x"},
	{`set -eo posix`, "posix", "bash"},
	{`shopt -s extglob expand_aliases`, "aliases", "function"},
	{`mapfile -C f -c 1 v`, "mapfile -C", "loop"},
	{`hash -p /bin/a b`, "hash", "command -v"},
	{`declare -rf f`, "declare -rf", "leave"},
	{`fg`, "fg", "wait"},
	{`history`, "history", "leave"},
	{`enable -n echo`, "enable", "env"},
	{`ulimit -a`, "ulimit -a", "ulimit -n"},
	{`eval 'echo $BASHPID'`, "$BASHPID", "mktemp"},
}

func TestCheckRefusesWhatTheSyntaxShows(t *testing.T) {
	for _, c := range refused {
		before := "echo ran\nif false; then\n"
		mistake, ok := errors.AsType[*shell.SyntaxError](shell.Command{Script: before + c.script + "\nfi"}.Check())
		if !ok || mistake.Line != 3 || mistake.Offset < len(before) || !strings.Contains(mistake.Message, c.construct) || !strings.Contains(mistake.Message, c.advice) {
			t.Errorf("%s: got %#v", c.script, mistake)
		}
	}
	for _, text := range []string{`help() { :; }; help`, `. ./lib; history`, `set +o posix; trap - DEBUG; shopt -q extdebug`, `POSIXLY_CORRECT=1 df`} {
		if err := (shell.Command{Script: text}).Check(); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheParserSaysWhatToWrite(t *testing.T) {
	for text, want := range map[string]string{`m[a.b]=1`: `m["a.b"]`, `echo $((1 $op 2))`: `$(("1 $op 2"))`} {
		if err := (shell.Command{Script: text}).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
	if err := (shell.Command{Script: `[ a ]; [[ a ]]; ((1)); fi`}).Check(); err == nil || strings.Contains(err.Error(), "quotes") {
		t.Errorf("got %v", err)
	}
}

// A refusal that only failed could be taken for the answer "no".
func TestNothingHidesARefusal(t *testing.T) {
	onlyWhenRun := []struct{ script, construct, advice string }{
		{`r='(a)\1'; [[ aa =~ $r ]]`, "back-references", "grep -E"},
		{`f() { local BASH_REMATCH; [[ a =~ a ]]; }; f`, "local BASH_REMATCH", "copy"},
		{`set -- ab b; r=@ IFS=:; x=${!r#a}`, "${!r...}", "array"},
		{`set -- ab b; r=@ IFS=:; : "${!r%a}"`, "${!r...}", "array"},
		{`declare -n r='a[0]'`, "one element", "array"},
		{`printf %a 1`, "%a", "%e"},
		{`compgen -c`, "compgen", "command -v"},
		{`echo !(a)`, "!(", "shopt -s extglob"},
		{`x=$(printf %9000000s); : "$x$x"`, "16777216 bytes", "file"},
		{`r='a[${!r}]'; : ${!r}`, "nested", "without end"},
		{`f() { f; }; f`, "nested", "loop"},
		{`e='eval "$e"'; eval "$e"`, "nested", "without end"},
	}
	for _, c := range append(onlyWhenRun, refused...) {
		job := script(t, `trap 'echo bye' EXIT; if x=$(. ./lib | cat) 2>/dev/null; then echo yes; else echo no; fi`)
		writeFile(t, job.Dir, "lib", "exec 2>/dev/null\n"+c.script)
		got := expect(t, job, "bye\n", 2)
		if !strings.Contains(got.stderr, "./lib: line 2: ") || !strings.Contains(got.stderr, c.construct) || !strings.Contains(got.stderr, c.advice) {
			t.Errorf("%s: got %q", c.script, got.stderr)
		}
	}
}

func TestAScriptThatRunsItselfIsStopped(t *testing.T) {
	job := script(t, "./s")
	writeFile(t, job.Dir, "s", "./s")
	if got := expect(t, job, "", 2); !strings.Contains(got.stderr, "without end") {
		t.Errorf("got %q", got.stderr)
	}
}

// bash would go on with the next line, and might end with status 0.
func TestABadExpansionEndsTheScript(t *testing.T) {
	if got := expect(t, script(t, "echo $((1/0))\necho no"), "", 1); !strings.Contains(got.stderr, "line 1: 1 / 0: division by zero") {
		t.Errorf("got %q", got.stderr)
	}
}

func TestTypeKnowsTheUtilities(t *testing.T) {
	job := script(t, `type grep; type -t grep; type -P grep; command -v grep; command -V grep; hash grep`)
	job.Env = []string{"PATH="}
	expect(t, job, "grep is built into devctl\nfile\ngrep\ngrep\ngrep is built into devctl\n", 0)
}

func TestAScriptFromAFileIsMain(t *testing.T) {
	job := script(t, `f() { echo ${FUNCNAME[@]}; }; [[ $BASH_SOURCE == "$0" ]] && f`)
	job.FromFile = true
	expect(t, job, "f main\n", 0)
}

func TestDevTCP(t *testing.T) {
	if windows {
		t.Skip("Wine can't duplicate a socket")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			var name string
			_, _ = fmt.Fscanln(conn, &name)
			fmt.Fprintln(conn, "hello", name)
			conn.Close()
		}
	}()
	path := "/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1)
	expect(t, script(t, `exec 3<>`+path+`; echo you >&3; cat <&3`), "hello you\n", 0)
}
