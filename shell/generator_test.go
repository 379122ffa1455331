package shell_test

import (
	"math/rand/v2"
	"strings"
)

// grammar has, for each <name>, the texts that can stand for it. Those that
// end the recursion come first. No script depends on timing, on its folder's
// name or on a program, and none writes any file but o. It steers clear of
// most of bash's own bugs, such as a list inside an unquoted ${x:+...}, or an operator on a list while IFS is empty.
var grammar = map[string][]string{
	"script": {
		"<setup>; <list>", "<setup>; <option>; <list>", "<setup>; <option>; <option>; <function>; <list>; <list>",
		"<setup>; <trap>; <function>; <list>", "<setup>; <option>; <trap>; <option>; <function>; <list>",
		"<setup>; <ifs>; <show>; <show>", "<setup>; IFS=; printf '<%s>' <parameter> \"<parameter>\"; <read>; <dump>", "<setup>; <option>; <show>; <show>; <show>",
		"<setup>; set +e; <change>; <change>; <change>; <dump>", "<setup>; set +e; <condition>; echo $?; <condition>; echo $?",
		"<setup>; set +e; f() { <declare>; <change>; <dump>; }; <change>; f; <dump>", "<setup>; set +e; <print>; echo \" $?\"",
		"<setup>; set +e; <ifs>; <read>; echo $?; <dump>", "<setup>; echo $((<sum>)) $((<sum>)); echo $n $i ${a[@]}",
	},
	"setup": {": >o; x=<value> y=<value> e= n=<number> i=1 r=<reference>; a=(<value> <value> <value>); z=(); declare -A m=([k]=<value> [l-1]=<value>); set -- <arguments>; f() { :; }"},
	"value": {
		"a", "b", "abc", "a.b.c", "'a b'", "' a  b '", "''", "a:b::c", "':a: b:'", "'*'", "'a*'", "'[ab]'", "'?.c'", "3", "-2", "1+2", "A/b/C", "é",
		`$'a\nb'`, `$'\ta'`, "-n", `'a\b'`, "'&'", `"it's"`, "'~'", "'{a,b}'", "aab", "'!'", "'('", "'='",
	},
	"number":    {"0", "1", "2", "3", "7", "-1", "-2", "10", "010", "0x1f"},
	"reference": {"x", "u", "'a[1]'", "'a[@]'", "'m[k]'", "1", "n", "@"},
	"arguments": {"", "<value>", "<value> <value>", "<value> <value> <value>"},
	"option": {
		"set +e", "set +e", "set -u", "set -f", "set -E", "set +o pipefail", "shopt -s nullglob", "shopt -s dotglob", "shopt -s nocasematch",
		"shopt -s inherit_errexit", "shopt -s lastpipe", "shopt -s globstar", "shopt -s failglob", "set -e", "LC_ALL=C",
	},
	"ifs":      {"IFS=:", "IFS=': '", "IFS=' '", "unset IFS", "IFS=b", `IFS=$'\n'`, "IFS=.:", ":"},
	"trap":     {"trap 'echo err $?' ERR", "trap 'echo exit $?' EXIT", "trap 'echo err $?' ERR; trap 'echo exit $?' EXIT", "trap 'echo exit; exit 9' EXIT"},
	"function": {"f() { <body>; }", "f() { local x=<value>; <body>; }", "f() ( <body> )"},
	"body":     {"<inner>", "<inner>; return <status>", "<inner>; <inner>", "<inner> || return; <inner>", "<inner> && return <status>; <inner>"},
	"status":   {"0", "1", "3", "$?"},

	"list":    {"<command>", "<command>; <command>", "<command>; echo $?", "<command>; <command>; echo $? ${PIPESTATUS[@]}"},
	"command": {"f", "<inner>", "<inner>", "f <word> || <inner>", "if f; then <inner>; fi", "x=$(f); echo \"$x\"", "f | <sink>", "! f"},
	"inner": {
		"<simple>", "<simple>", "<simple>", "<simple> && <inner>", "<simple> || <inner>", "{ <inner>; } && <inner>", "{ <inner>; } || <inner>", "! <simple>",
		"! { <inner>; }", "{ <inner>; <inner>; }", "( <inner>; <inner> )", "if <inner>; then <inner>; fi", "if <inner>; then <inner>; else <inner>; fi",
		"for v in <word> <word>; do <turn>; done", "for ((j=0; j<2; j++)); do <simple>; <jump>; done", "for v in 1 2; do for w in 1 2; do <turn>; done; <simple>; done",
		"while read -r v; do <simple>; <jump>; done <lines", "case <word> in <pattern>) <inner>;; <pattern>|<pattern>) <inner>;& *) <inner>;; esac",
		"{ <inner>; } | <sink>", "y=$( <inner>; <inner> ); echo \"$y\"", "echo \"$( <inner> )\"", "{ <inner>; } >o; echo \"$(<o)\"", "eval '<plain>; <plain>'",
		"{ <inner>; } <redirect>", "{ <inner>; } & wait $!",
	},
	"turn":     {"<simple>", "<inner>; <jump>; <simple>", "if <simple>; then <jump>; <simple>; fi; <simple>"},
	"jump":     {"break", "continue", "break 2", "continue 2", "<plain> && break", "<plain> || continue", ":"},
	"sink":     {`while IFS= read -r l; do echo "($l)"; done`, `{ mapfile -t l; echo ${#l[@]}; <plain>; }`},
	"plain":    {"true", "false", "echo a", "echo $?", "(exit 2)", "false && true", "((0))", "[[ a ]]"},
	"simple":   {"<plain>", "<plain>", "<plain>", "<show>", "<condition>", "<change>", "exit <status>", "echo b <redirect>", "echo c >&3", "((<sum>))", "set +e", "set -e"},
	"redirect": {"3>&1", ">/dev/null", "3>&1 >/dev/null", "3>&1 1>&3", "<nothing", "<lines", "4>&1 3>&4-", "3>&-", ">&4"},

	"show": {"printf '<%s>' <word> <word>; echo", "v=<word>; echo \"$v\"", "v=(<word> <word>); echo ${#v[@]} \"${v[*]}\"", "printf '<%s>' <word>; echo"},
	"word": {"<part>", "<part>", "<part><part>", "<part><part><part>", "<glob>", "<brace>", "<tilde>"},
	"part": {
		"a", ":", "'q r'", `""`, `\*`, "<parameter>", `"<parameter>"`, "<expansion>", "<expansion>", `"<expansion>"`, `"<expansion>"`, `"p<expansion> $y"`,
		"$((<sum>))", `$(echo "$x")`, `"$(printf '%s\n' "$y")"`,
	},
	"glob":      {"*", "*.c", "?.[ch]", "d/*", "*/", ".*", "**/*.c", "no*", "@(a|b).c", "!(*.c)", "./[!a]*", `"a".*`, "*/*.?", "**"},
	"brace":     {"{a,b}", "{,a}", "<part>{1..2}", "{<part>,b}c", "{a,{b,}}", "{3..1}{x,y}"},
	"tilde":     {"~", "~/a", "k=~/a:~", "~/<part>", "a~"},
	"parameter": {"${x}", "${y}", "${e}", "${u}", "${n}", "$1", "$2", "$#", "$@", "$*", "${a}", "${a[@]}", "${a[*]}", "${z[@]}", "${m[@]}", "${!a[@]}", "${!m[@]}", "${#a[@]}", "${#x}", "${!r}"},
	"name":      {"x", "x", "y", "e", "u", "1", "@", "*", "a[@]", "a[*]", "a[1]", "a[-1]", "a[7]", "z[@]", "m[k]", "m[u]", "!r"},
	"expansion": {
		"${<name><default><operand>}", "${<name><default><operand>}", "${<name><trim><pattern>}", "${<name><replace><pattern>/<replacement>}", "${<name><replace><pattern>}",
		"${<name>: <offset>}", "${<name>: <offset>:<offset>}", "${<name><case>}", "${u:=<number>}", "${e=<text>}", "${<name>:?}",
	},
	"default":     {":-", "-", ":+", "+"},
	"text":        {"", "d", "d  e", `"d  e"`, "'d'", "$y", `"$y"`, `d\ e`, "*.c", "~", "d:e"},
	"operand":     {"<text>", "<text>", `"$@"`, `"${a[@]}"`, "${y<default><operand>}", "${y<trim><pattern>}", "${e}<text>"},
	"trim":        {"#", "##", "%", "%%"},
	"replace":     {"/", "//", "/#", "/%"},
	"replacement": {"", "X", "<&>", `\&`, "$y", `"$y"`, "'&'", "p q"},
	"offset":      {"0", "1", "2", "-1", "-2", "5", "i", "i+1"},
	"case":        {"^", "^^", ",", ",,", "^^[ab]", "@Q", "@U", "@u", "@L"},
	"pattern":     {"<atom>", "<atom>", "<atom><atom>", "<atom><atom><atom>"},
	"atom":        {"a", "b", ".", ":", "*", "*", "?", "[ab]", "[!a]", "[[:alpha:]]", "[a-c]", `"*"`, `\?`, "${y}", `"$y"`, "' '", "+(a)", "@(a|b.)", "+([a-z])"},

	"sum": {
		"<term>", "<term>", "<term> <operator> <term>", "<sum> <operator> <sum>", "(<sum>) <operator> <term>", "<sum> ? <sum> : <sum>", "<unary><term>",
		"(<target> <assign> <sum>)", "<term> <operator> <unary>(<sum>)",
	},
	"term":     {"1", "2", "3", "0", "7", "n", "$n", "i", "u", "e", "2#101", "${#a[@]}", "i++", "--n", "z[i]"},
	"operator": {"+", "-", "*", "/", "%", "<", "<=", ">", "==", "!=", "&&", "||", "&", "|", "^", ">>", ","},
	"unary":    {"!", "~", "- ", "+ "},
	"target":   {"n", "i", "z[1]", "u"},
	"assign":   {"=", "+=", "-=", "*=", "|=", "%="},

	"condition": {"[[ <test> ]]", "[[ <test> ]]", "[ <classic> ]", "[ <argument> <argument> <argument> ]", "test <argument> <argument>", "[ <argument> <argument> <argument> <argument> ]"},
	"test": {
		"<parameter>", "<file>", "<parameter> == <pattern>", "<parameter> != <pattern>", "$x < $y", "<number> <compare> n", "$n <compare> <number>", "$x =~ <regexp>",
		"-v <variable>", "-z <parameter>", "! <test>", "<test> && <test>", "<test> || <test>", "( <test> )",
	},
	"classic":  {`"$x"`, "<file>", `"$x" = "$y"`, `-n "$e"`, `"$n" <compare> <number>`, "! <classic>", "<classic> -a <classic>", "<classic> -o <classic>", `\( <classic> \)`},
	"argument": {"a", "''", "!", "=", "-n", "-z", "-a", "-o", `\(`, `\)`, "1", "-eq", "-f", "$x", `"$y"`},
	"file":     {"-f a.c", "-d d", "-e no", "-s lines", "-d a.c", "-e d/../a.c"},
	"compare":  {"-eq", "-ne", "-lt", "-ge"},
	"regexp":   {"^a", "(a|ab)(c)?", "[[:alpha:]]+$", `a\.b`, `"a*"`, "^(.*):(.*)$", "[0-9]{1,2}", "b|a.b", "^$"},
	"variable": {"x", "u", "e", "a", "z", "a[1]", "a[7]", "m[k]", "m[u]"},

	"change": {
		"x=<word>", "x+=<word>", "a+=(<word>)", "a[<offset>]=<word>", "a[<offset>]+=<word>", "a=(<word> [4]=<value> <word>)", "a=<value>", "x+=(<value>)", "m[<key>]=<word>",
		"m+=([<key>]=<value>)", "m=([<key>]=<value>)", "unset '<variable>'", "unset x; x[2]=<value>", "<declare>", "shift", "set -- <word>", "printf -v '<variable>' %s <value>",
	},
	"key": {"k", "u", "'a b'", "a-b", "$n", "1+1"},
	"declare": {
		"declare x", "declare x=<word>", "declare -a a", "declare -a a=(<word>)", "declare -i n=<number>; n+=2", "declare -u x=<value>", "declare -l y; y=<value>",
		"declare -x x", "export x=<word>", "export -n x", "declare -g e=<value>", "declare -A u=([k]=<value>)", "declare -n ref=a; ref+=(<value>)", "declare x=$y y=$x",
	},
	"dump":   {"declare -p x y e n a m u"},
	"read":   {"read <flags> x y <<<<value>", "read <flags> x <<<\"$x$y\"", "read <flags> -a a <<<\"$x $y\"", "read <flags> x y e <lines", "mapfile -t -n 1 a <lines"},
	"flags":  {"", "-r", "-n 2", "-r -d b", "-N 3"},
	"print":  {"printf '<format><format>|' <datum> <datum> <datum>", "echo -e <escape><escape>", "printf <escape><escape>", "printf %b <escape><escape>"},
	"format": {"%<width>s", "%<width>d", "%<width>x", "%<width>f", "%<width>g", "%<width>e", "%q", "%b", "%c", "%<width>o", "%%", `\t`},
	"width":  {"", "5", "-5", "05", ".2", "6.1", "+", "#", " ", ".0"},
	"datum":  {"<value>", "<number>", "<number>", "1.5", "0.125", "1e3", "12345678", `"'a"`},
	"escape": {`'\n'`, `'\101'`, `'\0101'`, `'\x4'`, `'\xg'`, `'\c'`, `'\\'`, `'\e'`, `'\q'`, "a", "1", `'\"'`},
}

// generate returns the script for a seed.
func generate(seed uint64) string {
	var script strings.Builder
	derive(&script, rand.New(rand.NewPCG(seed, 0)), "<script>", 0)
	return script.String()
}

func derive(out *strings.Builder, random *rand.Rand, text string, depth int) {
	for text != "" {
		name, rest, _ := strings.Cut(text[1:], ">")
		choices := grammar[name]
		if text[0] != '<' || choices == nil {
			out.WriteByte(text[0])
			text = text[1:]
			continue
		}
		const deep = 5
		if depth > deep && recursive[name] {
			choices = choices[:2]
		}
		derive(out, random, choices[random.IntN(len(choices))], depth+1)
		text = rest
	}
}

var recursive = map[string]bool{"inner": true, "sum": true, "test": true, "classic": true, "operand": true}
