// Package cli is the command line: it turns arguments into calls on package
// stack, and shows what they return.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"devctl/internal/config"
	"devctl/internal/stack"
	"devctl/internal/ui/display"
)

// Main runs the client with the arguments after the program's name, and returns the exit code.
func Main(args []string) int {
	if len(args) > 0 && args[0] == completeCommand {
		return complete(args[1:])
	}
	delayFirstCollection()
	err := runLine(commands(), args)
	report(err)
	return stack.ExitCode(err)
}

// delayFirstCollection lets most commands end before any garbage is collected. One
// that gets that far goes on at the usual pace, or a large plan would take twice the memory.
func delayFirstCollection() {
	usual := debug.SetGCPercent(400)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

// commands lists every command, in the order of the help. Parsing, help and
// completion all work from this list. A new one also needs a section in docs/commands.md.
func commands() []*command {
	return []*command{
		listCommand(), runCommand(), upCommand(), stopCommand(), restartCommand(), downCommand(),
		statusCommand(), logsCommand(), runsCommand(), uiCommand(), webCommand(), execCommand(), attachCommand(), reloadCommand(), instancesCommand(),
		planCommand(), whyCommand(), envCommand(), validateCommand(),
		initCommand(), doctorCommand(), shCommand(), schemaCommand(), completionCommand(), cacheCommand(), gatewayCommand(), mcpCommand(), versionCommand(),
	}
}

// A shownError has already been shown to the user. It only sets the exit code.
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
