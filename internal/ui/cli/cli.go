// Package cli is the command line: it turns arguments into calls on package
// stack, and shows what they return.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/internal/supervisor"
	"devctl/internal/ui/display"
	"devctl/runner"
	"devctl/services/keeper"
)

// Main runs devctl with the arguments after its name, and returns the exit code.
func Main(args []string) int {
	if len(args) > 0 {
		switch args[0] {
		case "__" + supervisor.Role:
			return supervisor.Main(args[1:])
		case "__" + supervisor.JobRole:
			return stack.JobMain()
		case "__" + keeper.Role:
			return keeper.Main()
		case completeRole:
			return complete(args[1:])
		}
	}
	err := dispatch(args)
	report(err)
	return stack.ExitCode(err)
}

// commands lists them in the order of the help.
func commands() []*command {
	return []*command{
		listCommand(), runCommand(), upCommand(), stopCommand(), restartCommand(), downCommand(),
		statusCommand(), logsCommand(), uiCommand(), webCommand(), execCommand(), attachCommand(), reloadCommand(), instancesCommand(),
		planCommand(), whyCommand(), envCommand(), validateCommand(),
		initCommand(), doctorCommand(), shCommand(), schemaCommand(), completionCommand(), mcpCommand(), versionCommand(),
	}
}

func dispatch(args []string) error {
	all := commands()
	line, err := parseLine(all, args)
	if unknown, ok := errors.AsType[unknownCommand](err); ok {
		return explainUnknown(all, line, string(unknown))
	} else if err != nil {
		return err
	}
	if line.help {
		return writeHelp(all, line.command)
	}
	flags, err := line.values()
	if err != nil {
		return err
	}
	if err := line.checkOperands(); err != nil {
		return err
	}
	ctx, signals := runner.CatchSignals()
	if !line.command.eager && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = line.command.action(&call{flags: flags, env: line.every("env"), ctx: ctx, signals: signals, names: line.names, rest: line.rest})
	if stack.ExitCode(err) == 2 && ctx.Err() != nil { // the signal may have ended the wait for a file that is a pipe
		return context.Cause(ctx)
	}
	return err
}

// A shownError has been told to the user in some other way; only its exit code is left.
type shownError struct{ error }

func (e shownError) Unwrap() error { return e.error }

func report(err error) {
	if _, shown := errors.AsType[shownError](err); shown || err == nil {
		return
	}
	label := display.For(os.Stderr).Paint(display.Red, "devctl:") + " "
	if _, located := errors.AsType[config.Problems](err); located {
		label = "" // an editor can jump to a line that starts with its place
	}
	fmt.Fprintln(os.Stderr, label+err.Error())
}
