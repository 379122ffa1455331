package cli

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
)

func TestTheAppRoutesALineToItsAction(t *testing.T) {
	var got string
	record := func(action string) func(*call) error {
		return func(c *call) error {
			got = fmt.Sprintf("%s jobs=%d dir=%s env=%q %v %v", action, c.flags.Int("jobs"), c.options().Dir, c.env, c.names, c.rest)
			return nil
		}
	}
	flags := []cli.Flag{&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}}, envFlag("")}
	all := []*command{
		{name: "run", alias: "r", flags: flags, maxNames: unlimited, takesRest: true, action: record("run")},
		{name: "cache", flags: flags, maxNames: 2, action: record("cache"), subcommands: []subcommand{{"clean", record("clean")}}},
	}
	for typed, want := range map[string]string{
		"-C d r a -j2 b --jobs 3":    `run jobs=3 dir=d env=[] [a b] []`,
		"run help h - -- -h --":      `run jobs=0 dir= env=[] [help h -] [-h --]`,
		"run -e A=b,c --env B=\xff":  `run jobs=0 dir= env=["A=b,c" "B=\xff"] [] []`,
		"cache":                      `cache jobs=0 dir= env=[] [] []`,
		"cache -C d clean help -j 2": `clean jobs=2 dir=d env=[] [help] []`,
		"cache warm":                 `cache can only clean, not "warm"`,
	} {
		if err := runLine(all, strings.Fields(typed)); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("devctl %s\n got %s\nwant %s", typed, got, want)
		}
	}
}

// By default urfave/cli exits the process for an error that has an exit code.
func TestTheAppReturnsAnErrorWithAnExitCode(t *testing.T) {
	failure := &exec.ExitError{}
	all := []*command{{name: "fail", action: func(*call) error { return failure }}}
	if err := runLine(all, []string{"fail"}); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
}
