package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/runner"
	"devctl/shell"
)

func shCommand() *command {
	return &command{
		name: "sh", group: groupSetup, operands: "-c SCRIPT [NAME [ARGS...]] | FILE [ARGS...]",
		summary: "Run a script in the embedded shell",
		details: "It runs as a task's would, with -e and pipefail, and needs no devctl.toml.\n" +
			"As in sh, the first word after SCRIPT is $0. Words after -- are all \"$@\".",
		examples: []string{
			"devctl sh -c 'mkdir -p out && cp -r assets out'",
			"devctl sh scripts/release.sh -- --draft",
		},
		flags:    []cli.Flag{&cli.StringFlag{Name: "command", Aliases: []string{"c"}, Usage: "run `SCRIPT`"}},
		maxNames: unlimited, takesRest: true,
		action: sh,
	}
}

func sh(c *call) error {
	dir, err := filepath.Abs(c.flags.String("directory"))
	if err != nil {
		return err
	}
	job := shell.Job{Name: "sh", Command: shell.Command{Script: c.flags.String("command")}, Dir: dir, Env: os.Environ(), Args: c.rest, AppendNothing: true}
	if len(c.names) > 0 {
		job.Name, job.Args = c.names[0], slices.Concat(c.names[1:], c.rest)
	}
	switch {
	case !c.flags.IsSet("command") && len(c.names) == 0:
		return stack.Usagef("give a script, as in `devctl sh -c 'echo hi'`, or a file")
	case !c.flags.IsSet("command"):
		text, err := os.ReadFile(pathFrom(dir, job.Name))
		if err != nil {
			return err
		}
		job.Command.Script, job.FromFile = strings.TrimPrefix(string(text), "\ufeff")+"\n", true
	case job.Command.IsZero():
		return nil
	}
	if err := job.Command.Check(); err != nil {
		return stack.Usagef("shell syntax error: %w", err)
	}
	runner.Connect(&job)
	return exitCodeOnly(runner.Supervise(c.ctx, job, c.signals))
}

func pathFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
