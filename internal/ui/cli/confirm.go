package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"devctl/internal/ui/display"
)

func yesFlag() cli.Flag {
	return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "answer yes to the tasks' confirm questions"}
}

// terminalConfirm returns a way to ask the user, or nil if there is no terminal to ask on.
func terminalConfirm() func(context.Context, string) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	return func(ctx context.Context, question string) bool {
		fmt.Fprintf(os.Stderr, "%s [y/N] ", display.OneLine(question))
		answers := make(chan string, 1)
		go func() {
			line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // a terminal gives one line at a time
			answers <- strings.ToLower(strings.TrimSpace(line))
		}()
		select {
		case answer := <-answers:
			return answer == "y" || answer == "yes"
		case <-ctx.Done():
			fmt.Fprintln(os.Stderr)
			return false
		}
	}
}
