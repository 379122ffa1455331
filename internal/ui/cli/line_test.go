package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSplitLine(t *testing.T) {
	for typed, want := range map[string]string{
		"":                            "list [] [] []",
		"--json -C x":                 "list [--json --directory=x] [] []",
		"up api --instance b":         "up [--instance=b] [api] []",
		"--instance up up api":        "up [--instance=up] [api] []",
		"start --instance=b":          "up [--instance=b] [] []",
		"-j 2 run a":                  "run [--jobs=2] [a] []",
		"-n run a":                    "run [--dry-run] [a] []",
		"-n 5 logs":                   "logs [--tail=5] [] []",
		"run a -kqj4 b":               "run [--keep-going --quiet --jobs=4] [a b] []",
		"run -eA=b,c -e D=-x a":       "run [--env=A=b,c --env=D=-x] [a] []",
		"run a x=1 -- -k -- --json":   "run [] [a x=1] [-k -- --json]",
		"logs --grep -v -":            "logs [--grep=-v] [-] []",
		"logs --grep -- api":          "logs [--grep=--] [api] []",
		"run help":                    "run [] [help] []",
		"--version":                   "version [] [] []",
		"up --instance":               "--instance needs a value",
		"up --instance=":              "--instance needs a value",
		"run -j x":                    `--jobs takes a whole number, not "x"`,
		"run --keep=maybe":            `--keep takes no value, but was given "maybe"`,
		"run --kep":                   `run has no flag --kep; did you mean "--keep"?`,
		"exec api ls -la":             "exec has no flag -la; put -- before arguments that are not for devctl",
		"nonsense up":                 `unknown command "nonsense"`,
		"help nonsense":               `unknown command "nonsense"`,
		"--profile p run -- --help x": "run [--profile=p] [] [--help x]",
	} {
		l, err := splitLine(commands(), strings.Fields(typed))
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %v %v %v", l.command.name, l.flags, l.names, l.rest)
		}
		if got != want {
			t.Errorf("devctl %s\n got %s\nwant %s", typed, got, want)
		}
	}
}

// FuzzSplitLine checks that a line's sorted form means what the line did, and that
// what follows -- is the end of what was typed.
func FuzzSplitLine(f *testing.F) {
	for _, seed := range []string{"", "run a -kj4 -- x -- y", "-C d up --instance=b api", "-n 5 logs --grep --", "run -k=1 -q-", "help", "- -- -", "sh -c= x"} {
		f.Add(strings.ReplaceAll(seed, " ", "\x00"))
	}
	all := commands()
	f.Fuzz(func(t *testing.T, typed string) {
		args := strings.Split(typed, "\x00")
		l, err := splitLine(all, args)
		if err != nil || l.help {
			return
		}
		if !slices.Equal(l.rest, args[len(args)-len(l.rest):]) {
			t.Errorf("%q: the rest is %q", args, l.rest)
		}
		again, err := splitLine(all, slices.Concat([]string{l.command.name}, l.flags, l.names, []string{"--"}, l.rest))
		if err != nil || again.command != l.command || !slices.Equal(again.flags, l.flags) || !slices.Equal(again.names, l.names) || !slices.Equal(again.rest, l.rest) {
			t.Errorf("%q: first %+v, then %+v (%v)", args, l, again, err)
		}
	})
}

func TestParseSince(t *testing.T) {
	now := time.Date(2026, 1, 31, 15, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90s": "2026-01-31T14:58:30+01:00", "14:30": "2026-01-31T14:30:00+01:00", "14:30:05": "2026-01-31T14:30:05+01:00",
		"2026-01-02": "2026-01-02T00:00:00+01:00", "2026-01-02T03:04:05Z": "2026-01-02T03:04:05Z", "23:00": "2026-01-30T23:00:00+01:00",
	} {
		if got, err := parseSince(text, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%s: got %v (%v), want %s", text, got, err, want)
		}
	}
}
