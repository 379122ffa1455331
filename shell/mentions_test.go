package shell_test

import (
	"slices"
	"strings"
	"testing"

	"devctl/shell"
)

func checkMentions(t *testing.T, list func(shell.Command) []string, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		command := shell.Command{Script: text, Values: map[string]string{"${vars.tool}": "protoc"}}
		if got := strings.Join(list(command), " "); got != want {
			t.Errorf("%s\n got %q\nwant %q", text, got, want)
		}
	}
}

func TestVariables(t *testing.T) {
	checkMentions(t, shell.Command.Variables, map[string]string{
		`echo $B "${A:-$C}" ${#D} ${E/x/$F} '$no' $1 $@ $? $B ${vars.tool}`: "A B C D E F",
		`no=$((A + B * 0x1f + 16#ff)); ((no = C++)); let "D > 1"`:           "A B C D",
		`echo ${A:B:C} ${D[E]}; no[F]=1; G+=x; for ((; H; )); do :; done`:   "A B C D E F G H",
		`[[ -v A && B -eq 1 && no == no ]]; [ -v C ]`:                       "A B C",
		`trap 'rm "$A"' EXIT; eval 'echo $B' "\$C"; echo "$(echo $D)"`:      "A B C D",
		"cat <<E\n$A\nE\ncat <<'E'\n$no\nE":                                 "A",
		`echo $A; if`:                                                       "",
	})
	if got := (shell.Command{Argv: []string{"echo", "$A"}}).Variables(); got != nil {
		t.Errorf("argv reads %q", got)
	}
}

func TestPrograms(t *testing.T) {
	checkMentions(t, shell.Command.Programs, map[string]string{
		`A=1 go build | "./b c" && $CC x; cd d; rm -f e; f() { g; }; f; ${vars.tool}`: "./b c g go protoc",
		`env -u X A=$B a; exec -a name b; command c; time d; echo $(e) <(f)`:          "a b c d e f",
		`nice -n 5 timeout -k 1 "$T" nohup a x`:                                       "a nice nohup timeout",
		`trap 'a; b' EXIT; trap - INT; trap TERM; eval c x`:                           "a b c",
	})
	if got := (shell.Command{Script: "ls | xargs -n 1 -I {} gofmt {}"}).Programs(); !slices.Contains(got, "gofmt") || slices.Contains(got, "{}") {
		t.Errorf("through xargs: %q", got)
	}
	if got := (shell.Command{Argv: []string{"go", "vet"}}).Programs(); !slices.Equal(got, []string{"go"}) {
		t.Errorf("argv calls %q", got)
	}
}

func TestWords(t *testing.T) {
	checkMentions(t, shell.Command.Words, map[string]string{
		`node 'a'.js b\.js ~/c $no "x$no" <in ${vars.tool}; v=d; node`: "a.js b.js d in node protoc ~/c",
	})
	if got := (shell.Command{Argv: []string{"sh", "a.sh"}}).Words(); !slices.Equal(got, []string{"a.sh", "sh"}) {
		t.Errorf("argv has %q", got)
	}
}
