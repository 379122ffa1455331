package shell_test

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"devctl/internal/testenv"
)

// scriptCase is a script and its result, in this shell and in bash -e -o pipefail.
type scriptCase struct {
	script, stdout string
	status         int
}

func portableCases() []scriptCase {
	return []scriptCase{
		// -e
		{`echo a; false; echo b`, "a\n", 1},
		{`for i in 1 2; do false && echo no; done; echo $?`, "1\n", 0},
		{`if true; then false && echo no; fi; echo $?`, "1\n", 0},
		{`{ false && echo no; }; echo $?`, "1\n", 0},
		{`{ { ! true; }; }; echo $?`, "1\n", 0},
		{`case x in x) (exit 3) && echo no;; esac; echo $?`, "3\n", 0},
		{`echo a >f; while read l; do false && echo no; done <f; echo $?`, "1\n", 0},
		{`true && { false && echo no; }; echo $?`, "1\n", 0},
		{`false && { false && echo no; }; echo $?`, "1\n", 0},
		{`{ false && echo no; } || echo caught`, "caught\n", 0},
		{`for i in 1 2; do [ $i = 2 ] && break; done; echo $?`, "0\n", 0},
		{`if true; then false && echo no; fi`, "", 1},
		{`for i in 1 2; do false; echo no; done`, "", 1},
		{`f() { false && echo no; }; f; echo no`, "", 1},
		{`(false && echo no); echo no`, "", 1},
		{`f() { false; echo in; }; ! f; echo $?`, "in\n1\n", 0},
		{`(false; echo in) || echo no`, "in\n", 0},
		{`f() (false; echo in); if f; then echo yes; fi`, "in\nyes\n", 0},
		{`x=$(false; echo in); echo $x`, "in\n", 0},
		{`shopt -s inherit_errexit; x=$(false; echo in); echo no`, "", 1},
		{`x=$(exit 4); echo no`, "", 4},
		{`set +e; set -Eeuo pipefail; echo a; false; echo no`, "a\n", 1},
		{`n=0; echo $((12/(6/2) + 7%-4)) $((n ? 1/n : 5)); x=$((1/n)); echo no`, "7 5\n", 1},
		{`echo $((1%0)); echo no`, "", 1},
		{`set -u; echo $nothing; echo no`, "", 1},
		{`set -- a "b c"; set -e; echo $#; set --; echo $#`, "2\n0\n", 0},

		// One command, which may run without the interpreter
		{`echo -n a'b  c'"d  e" '' "" '*' "~" {`, "ab  cd  e   * ~ {", 0},
		{`echo a\ \ b "\$" $'\x41' {1,2}`, "a  b $ A 1 2\n", 0},
		{`echo a # b`, "a\n", 0},
		{`nothing-such`, "", 127},
		{`''`, "", 127},
		{`exit 3`, "", 3},

		// Loops and functions
		{`for i in 1 2; do if true; then [ $i = 1 ] && continue; echo $i $?; fi; done`, "2 1\n", 0},
		{`for i in 1 2; do for j in 1 2; do { break 2; echo no; }; done; echo no; done; echo end`, "end\n", 0},
		{`for ((i=0; i<3; i++)); do [ $i = 1 ] && echo $i; done; echo $i`, "1\n3\n", 0},
		{`for ((i=0; i<2; i++)); do for ((j=0; j<2; j++)); do continue; done; echo $i$j; done`, "02\n12\n", 0},
		{`for ((;;)); do exit 0; done`, "", 0},
		{`f() { false || return; echo no; }; f || echo $?`, "1\n", 0},
		{`f() (local x=1; echo $x; return 3; echo no); f || echo $?`, "1\n3\n", 0},
		{`kill() { echo mine; }; kill; command echo real; builtin echo too`, "mine\nreal\ntoo\n", 0},

		// Defaults and alternatives
		{`printf '[%s]' "${@:-./...}" ${@:-x y} "${@-z}"; set -- 'a b' c; printf '[%s]' "${@:-no}" "${@:+yes}"`, "[./...][x][y][z][a b][c][yes]", 0},
		{`x='a b'; printf '[%s]' ${x:+-f "$x"} ${U:+-g "$U"} ${U:-"c d" e\ f} ${U:-""} ${x:-"no"} p${x:+ 'q'}r`, "[-f][a b][c d][e f][][a][b][p][qr]", 0},
		{`x='a b'; for f in ${U:-${V:-"$x"}} ${x:+${U:+"no"}}; do echo "[$f]"; done; v=(${x:+"$x"}); echo ${#v[@]}`, "[a b]\n1\n", 0},
		{`set -u -- 'a b' ''; e=(); v=('c d' e); printf '[%s]' ${1+"$@"} ${3+"$@"} ${e[@]+"${e[@]}"} ${v[@]+"${v[@]}"} "${v[@]+"${v[@]}"}"`, "[a b][][c d][e][c d][e]", 0},
		{`set -u; A=1; echo "a${U:+:$U}" ${A:-$U} ${A:-${U:?}} ${U:-${A:-$U}}; echo ${U:-$V}; echo no`, "a 1 1 1\n", 1},
		{`A=1; A=${A:-$(touch f; exit 3)}; : ${A:=$(<f)} ${A:-${U:-$(touch f)}}; ls; echo 2 >f; echo ${U:-$(<f)}; U=${U:-$(exit 4)}; echo no`, "2\n", 4},
		{`false || echo ${U:-"a"} "${U:-$?}" $?`, "a 1 1\n", 0},
		{`n=U; A=1; m=A; echo ${!n:-d} ${!m:-d} ${!m:+y} ${!n:+n} ${!m:?}; (: ${!n:?need}; echo no) || echo failed`, "d 1 y 1\nfailed\n", 0},

		// Other expansions
		{`set -- 'a b' c; printf '[%s]' "x$@y" "$#$U"; set --; printf '[%s]' "x$@y" "$U$U"`, "[xa b][cy][2][xy][]", 0},
		{`x=a.b.a; p='*'; echo ${x/#a/z} ${x/%a/z} ${x/#b/z} "${x/#$p./}" "${x/#"$p"/z}" ${x/%/!} ${x//./\/}`, "z.b.a a.b.z a.b.a a a.b.a a.b.a! a/b/a\n", 0},
		{`v=(a 'b c'); e=(); printf '[%s]' "${v[@]/#/-I}" "${e[@]/#/-I}" ${v[@]/%/.o}`, "[-Ia][-Ib c][a.o][b][c.o]", 0},
		{`declare -A m; for k in "${!m[@]}" "${m[@]}"; do echo no; done; echo ${#m[@]}; m[a]=1; m[b]=2; m[a]+=3; echo ${#m[@]} ${m[a]}`, "0\n2 13\n", 0},
		{`HOME=/h; x=a:~/b:~/c; echo $x; v=(a b); v[1]+=c; echo ${v[@]}`, "a:/h/b:/h/c\na bc\n", 0},
		{`x=3; let "x = x * 2"; [[ x -eq 6 ]]; [ "" -eq 0 ] || echo $?; test a -lt 3 || echo $?; [ -eq = -eq ]`, "2\n2\n", 0},
		{`SECONDS=100; ((SECONDS >= 100)); [ "$SECONDS" -ge 100 ]; end=$((SECONDS + 1)); while ((SECONDS < end)); do sleep 0.1; done`, "", 0},
		{`set -- a; shift 2 || echo $? $#; shift; shift; echo no`, "1 1\n", 1},
		{`for l in 1::3 ' 1 : 2 :3: ' :2:3:4: '1\:1'; do IFS=': ' read a b c <<<"$l"; echo "$a|$b|$c"; done; IFS=, read -ra v <<<a,,b,; echo ${#v[@]}`, "1||3\n1|2|3\n|2|3:4:\n1:1||\n3\n", 0},

		// Pipelines and substitutions
		{`while :; do echo y; done | head -1`, "y\n", 141},
		{`set +o pipefail; while :; do printf 'y\n'; done | head -1`, "y\n", 0},
		{`false | true`, "", 1},
		{`x=1; echo 2 | read x; echo $x; true | exit 0; echo on`, "1\non\n", 0},
		{`(exit 2) | true | (exit 3) || echo "${PIPESTATUS[@]}"`, "2 0 3\n", 0},
		{`{ echo a >&2; } |& cat`, "a\n", 0},
		{`echo "$(echo a; "$HELPER" print b ''; echo "$(echo c)")"`, "a\nbc\n", 0},
		{`x=$(echo late & ); echo $x`, "late\n", 0},
		{`echo text >f; echo "$(<f)"; false || echo $(echo $?)`, "text\n1\n", 0},
		{`while read l; do n=$l; done < <(echo a; echo b); echo $n; cat <(echo c)`, "b\nc\n", 0},

		// Traps
		{`trap 'echo bye $?' EXIT INT TERM; exit 3`, "bye 3\n", 3},
		{`trap 'echo bye' 0 1 2 SIGTERM; false`, "bye\n", 1},
		{`trap 'exit 5' EXIT`, "", 5},
		{`trap 'echo no' EXIT; trap - EXIT`, "", 0},
		{`trap 'echo out' EXIT; (trap 'echo in' EXIT; echo a); echo b`, "a\nin\nb\nout\n", 0},
		{`trap 'echo err $?' ERR; if true; then (exit 2); fi; echo no`, "err 2\n", 2},
		{`trap 'echo err' ERR; exit 3`, "", 3},
		{`set -E; trap 'echo err; exit 7; echo no' ERR; f() { false; }; f`, "err\n", 7},
		{`trap 'echo term' TERM; kill $$; echo on`, "term\non\n", 0},
		{`trap 'echo x' EXIT; trap -p EXIT; trap '' EXIT`, "trap -- 'echo x' EXIT\n", 0},

		// Jobs
		{`(exit 3) & wait $! || echo $?`, "3\n", 0},
		{`"$HELPER" exit 4 & a=$!; true & wait $!; wait $a`, "", 4},
		{`false & wait; echo $?`, "0\n", 0},
		{`sleep 600 & kill $!; wait $! || echo $?`, "143\n", 0},
		{`while :; do :; done & kill -9 %1; wait $! || echo $?`, "137\n", 0},
		{`sleep 600 & trap 'kill $!; echo killed' EXIT`, "killed\n", 0},
		{`sleep 600 & sleep 600 & (exit 6) & wait -n || echo $?; kill $(jobs -p); wait`, "6\n", 0},
		{`sleep 600 & kill -0 $! && echo alive; kill $!; wait; kill -0 $! 2>/dev/null || echo gone`, "alive\ngone\n", 0},
		{`{ "$HELPER" print a '' & } >f; wait; cat f`, "a", 0},
		{`wait 1 2>/dev/null`, "", 127},
		{`kill -l 143`, "TERM\n", 0},

		// exec, eval and source
		{`trap 'echo no' EXIT; exec "$HELPER" exit 3; echo no`, "", 3},
		{`(exec >f; echo a; "$HELPER" print b ''); echo c; cat f`, "c\na\nb", 0},
		{`eval 'set -- a b; { false && x; }; echo $? | cat'; echo $2`, "1\nb\n", 0},
		{`f() { eval 'return 3'; echo no; }; f || echo $?; eval exit 4; echo no`, "3\n", 4},
		{`echo 'x=$1; echo $BASH_SOURCE; return 2; echo no' >lib; . ./lib a || echo $? $x`, "./lib\n2 a\n", 0},
		{`echo 'exit 3' >lib; source ./lib; echo no`, "", 3},

		// Other builtins
		{`echo -ne 'a\tb%\n'; echo -n; echo -- -n`, "a\tb%\n-- -n\n", 0},
		{`printf -- '%-3s|%03d|%.2f|%X|%.1s|%*s|%%\n' a 7 1.5 255 xy 2 z`, "a  |007|1.50|FF|x| z|%\n", 0},
		{`printf -v x '%s,' a b; echo $x; eval "y=$(printf %q "a 'b")"; echo "$y"`, "a,b,\na 'b\n", 0},
		{`printf 'a b\0c\0' | while IFS= read -r -d '' x; do echo "[$x]"; done`, "[a b]\n[c]\n", 0},
		{`read a b <<<'1 2\ 3 4'; echo "$a|$b"; read -n2 <<<' xy'; echo "[$REPLY]"; read -ra v <<<'p q'; echo ${v[1]}`, "1|2 3 4\n[ x]\nq\n", 0},
		{`printf 'a\nb' | { mapfile -t v; echo "${v[@]}"; }`, "a b\n", 0},
		{`x=a\ b\*; echo "$x"; case 'a*' in a\*) echo yes;; esac; echo a >f\ g; cat 'f g'`, "a b*\nyes\na\n", 0},
		{`p='[a]'; x='[a]b'; echo "${x#"$p"}" "${x%'*'}"`, "b [a]b\n", 0},
		{`[[ axb =~ "a.b" ]] || echo no; [[ a.b =~ ^a\.b$ ]] && echo yes`, "no\nyes\n", 0},
		{`echo "${U:-a \"b\" 'c' \$ \\ \n\}}" ${U:-'d'}`, `a "b" 'c' $ \ \n} d` + "\n", 0},
		{`command -v nothing-such || echo $?; command -v cd; command -v cat >/dev/null`, "1\ncd\n", 0},
		{`(case $OSTYPE in linux* | darwin* | win32) echo known;; esac)`, "known\n", 0},
		{`{ time true; } 2>/dev/null`, "", 0},
		{`{ set -x; echo "$(echo a)" | cat; } 2>f; grep -c devctl f`, "a\n0\n", 1},

		// Folders, files and the environment
		{`mkdir d; cd -P -- d; x=$("$HELPER" getenv PWD); echo "${x: -1} ${PWD##*/}"`, "d d\n", 0},
		{`export A=1; B=2; unset A; "$HELPER" getenv A; "$HELPER" getenv B; B=3 "$HELPER" getenv B`, "\n\n3\n", 0},
		{`for path in a; do tmp=$path; done; URL=1; url=2; read home <<<3; echo $tmp $URL $((url+home)); [ "$PATH" != a ]`, "a 1 5\n", 0},
		{`mkdir d; touch d/a.x d/b.x; for f in d/*.x; do echo $f; done; v=(*/b.x); echo */a.? $v 'n\o'*; false || echo d* $?`, "d/a.x\nd/b.x\nd/a.x d/b.x n\\o*\nd 1\n", 0},
		{`{ echo a >/dev/stderr; "$HELPER" print b '' >/dev/stderr; } 2>&1 >/dev/null | cat; echo c | cat </dev/stdin`, "a\nbc\n", 0},
		{`"$HELPER" write /dev/null; cat /dev/null; echo a >|f; echo b >&f; cat f; ls`, "b\nf\n", 0},
		{`echo a >no/such || echo $?`, "1\n", 0},
		{`nothing-such || echo $?; ./nothing || echo $?; mkdir d; ./d || echo $?`, "127\n127\n126\n", 0},
		{`printf 'echo $0 $1 "$x"; false; sleep 0; exit 3' >s; chmod +x s; x=1; ./s a || echo $?`, "./s a \n3\n", 0},
		{`printf '#!/bin/sh -e\necho "$@"; false; echo no' >s.sh; chmod +x s.sh; ./s.sh a b || echo $?`, "a b\n1\n", 0},
		{`printf '#!/no/such\n' >s; chmod +x s; ./s || echo $?`, "127\n", 0},
		{`sh -ec 'echo $0 $1; false; echo no' a b || echo $?`, "a b\n1\n", 0},
	}
}

func unixCases() []scriptCase {
	return []scriptCase{
		{`touch f; ./f || echo $?; printf '\0\0\0\0' >b; chmod +x b; ./b || echo $?`, "126\n126\n", 0},
		{`(umask 077; umask; : >a; touch b); umask 0; : >c; ls -l a b c | cut -c1-10`, "0077\n-rw-------\n-rw-------\n-rw-rw-rw-\n", 0},
		{`ulimit -n 77; ulimit -n; sh -c 'ulimit -n'; (ulimit -Sn 66; sh -c 'ulimit -n'); ulimit -n`, "77\n77\n66\n77\n", 0},
		{`umask 027; echo umask >s; chmod +x s; ./s`, "0027\n", 0},
		{`sh -c 'echo $$ >f' & wait; [ $! = $(cat f) ]`, "", 0},
		{`sh -c 'kill -USR1 $$' || kill -l $?`, "USR1\n", 0},
		{`mkfifo p; echo a >p & : $!; cat p`, "a\n", 0},
		{`exec > >(tr a b); echo a`, "b\n", 0},
		{`: <(echo unread) >(cat)`, "", 0},
		{`mkfifo p; sleep 600 >p & read -t 0.01 x <p || echo $?; kill $!`, "142\n", 0},
		{`for i in 1 2 3 4; do for j in 1 2 3 4 5; do echo '#!/bin/sh' >$i; chmod +x $i; ./$i; done || echo no & done; wait`, "", 0},
	}
}

func allCases() []scriptCase {
	if windows {
		return portableCases()
	}
	return append(portableCases(), unixCases()...)
}

func TestScripts(t *testing.T) {
	t.Parallel()
	for _, c := range allCases() {
		expect(t, script(t, c.script), c.stdout, c.status)
	}
}

func TestScriptsNeedNoOtherProgram(t *testing.T) {
	t.Parallel()
	for _, c := range portableCases() {
		job := script(t, c.script)
		job.Env = append(job.Env, "PATH=", "DEVCTL_PORTABLE=1")
		expect(t, job, c.stdout, c.status)
	}
}

func TestBashAgrees(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs a recent bash")
	}
	t.Parallel()
	bash := testenv.Program(t, "bash")
	for _, c := range allCases() {
		if strings.Contains(c.script, "sleep 600 & ") && strings.Contains(c.script, "kill") {
			// bash can lose a signal that reaches its child between fork and exec.
			c.script = strings.ReplaceAll(c.script, "sleep 600 & ", `sleep 600 & until [ "$(</proc/$!/comm)" = sleep ]; do sleep 0.01; done; `)
		}
		job := script(t, "")
		cmd := exec.Command(bash, "-e", "-o", "pipefail", "-c", c.script+"\n")
		cmd.Dir, cmd.Env = job.Dir, job.Env
		out, _ := cmd.Output()
		if status := cmd.ProcessState.ExitCode(); string(out) != c.stdout || status != c.status {
			t.Errorf("%s\nbash gives %q, status %d\nthe table has %q, status %d", c.script, out, status, c.stdout, c.status)
		}
	}
}
