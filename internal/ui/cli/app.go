package cli

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/runner"
)

// runLine puts args in the order that urfave/cli needs, and has an App run them.
func runLine(all []*command, args []string) error {
	l, err := splitLine(all, args)
	if unknown, ok := errors.AsType[unknownCommand](err); ok {
		return explainUnknown(all, l, string(unknown))
	}
	if err != nil {
		return err
	}
	if l.help && l.command != nil && l.command.name == "run" && len(l.names) > 0 {
		if task, found := describeTask(l.where(), l.names[0]); found {
			return writeTaskHelp(task)
		}
	}
	var helpErr error
	cli.HelpPrinter = func(_ io.Writer, _ string, topic any) {
		if c, ok := topic.(*cli.Command); ok {
			helpErr = writeCommandHelp(commandNamed(all, c.Name))
		} else {
			helpErr = writeOverview(all)
		}
	}
	err = newApp(all, l).Run(l.appArgs())
	return cmp.Or(err, helpErr)
}

func newApp(all []*command, l line) *cli.App {
	app := &cli.App{
		Name:           "devctl",
		ExitErrHandler: func(*cli.Context, error) {}, // the default would print the error and exit
	}
	common := commonFlags()
	for _, c := range all {
		entry := &cli.Command{
			Name:            c.name,
			Flags:           append(c.ownFlags(), common...),
			Action:          appAction(l, c.action),
			HideHelpCommand: true, // a task may be called help
			OnUsageError:    func(_ *cli.Context, err error, _ bool) error { return stack.Usagef("%w", err) },
		}
		for _, sub := range c.subcommands {
			entry.Subcommands = append(entry.Subcommands, &cli.Command{Name: sub.name, Action: appAction(l, sub.action), HideHelp: true})
		}
		app.Commands = append(app.Commands, entry)
	}
	return app
}

// appAction checks the operands, and runs an action with signals caught.
func appAction(l line, action func(*call) error) cli.ActionFunc {
	return func(flags *cli.Context) error {
		if err := l.checkOperands(); err != nil {
			return err
		}
		ctx, signals := runner.CatchSignals()
		// -e is not a StringSliceFlag: those pass through JSON, which alters bytes that aren't UTF-8.
		err := action(&call{flags: flags, env: l.values("env"), names: flags.Args().Slice(), rest: l.rest, ctx: ctx, signals: signals})
		if stack.ExitCode(err) == 2 && ctx.Err() != nil { // the signal may have cut short the reading of a config from a pipe
			return context.Cause(ctx)
		}
		return err
	}
}
