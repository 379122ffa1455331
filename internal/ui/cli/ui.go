package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"devctl/internal/stack"
	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/internal/ui/tui"
)

func uiCommand() *command {
	return &command{
		name: "ui", group: groupInspect,
		summary:  "Watch and control the stack in the terminal",
		details:  "It starts nothing until asked, and leaving it leaves the stack up. ? lists the keys.",
		examples: []string{"devctl ui", "devctl ui --instance b"},
		flags:    []cli.Flag{revealFlag()},
		action:   onStack(showUI),
	}
}

func revealFlag() cli.Flag { return &cli.BoolFlag{Name: "reveal", Usage: "don't mask secrets"} }

func showUI(c *call, s *stack.Stack) error {
	if !display.For(os.Stdout).Live || !term.IsTerminal(int(os.Stdin.Fd())) {
		return stack.Usagef("ui needs a terminal; `devctl status`, `devctl logs -f` and `devctl web` don't")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	// No Signals: a Ctrl-C that is meant for an interactive task must not kill the others.
	b, err := board.Open(s, board.Options{Reveal: c.flags.Bool("reveal")})
	if err != nil {
		return err
	}
	defer closeBoard(b)
	defer signal.Reset(os.Interrupt) // so that Ctrl-C ends the wait for a cleanup that hangs
	sameStack := []string{"--directory=" + s.Root, "--instance=" + s.Instance, "--standalone"}
	if profile := c.options().Profile; profile != nil {
		sameStack = append(sameStack, "--profile="+*profile)
	}
	return tui.Run(b, func(ctx context.Context, args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, self, append(args, sameStack...)...)
	})
}

// A dashboard is a board, or a machine's boards.
type dashboard interface {
	Busy() bool
	Close()
}

func closeBoard(b dashboard) {
	if b.Busy() {
		fmt.Fprintln(os.Stderr, "cancelling what is in progress")
	}
	b.Close()
}
