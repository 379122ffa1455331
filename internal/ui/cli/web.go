package cli

import (
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/board"
	"devctl/internal/ui/web"
)

func webCommand() *command {
	return &command{
		name: "web", group: groupInspect,
		summary: "Watch and control the stack in a browser",
		details: "It prints the page's address, and serves it to this machine alone until Ctrl-C, which\n" +
			"leaves the stack up. The address holds a token: whoever has it can run your tasks.",
		examples: []string{"devctl web", "devctl web --port 7070  # to forward it with ssh -L"},
		flags: []cli.Flag{
			&cli.IntFlag{Name: "port", Usage: "listen on `PORT`, and not on any that is free"},
			revealFlag(),
		},
		json:   true,
		action: onStack(serveWeb),
	}
}

func serveWeb(c *call, s *stack.Stack) error {
	port := c.flags.Int("port")
	if port < 0 || port > 65535 {
		return stack.Usagef("--port takes a number up to 65535, not %d", port)
	}
	b, err := board.Open(s, board.Options{Reveal: c.flags.Bool("reveal"), Signals: c.signals})
	if err != nil {
		return err
	}
	defer closeBoard(b)
	server, err := web.Listen(b, port)
	if refused, ok := errors.AsType[*net.OpError](err); ok && port != 0 {
		return fmt.Errorf("cannot listen on port %d (%w); leave --port out to get a free one", port, refused.Err)
	} else if err != nil {
		return err
	}
	if c.wantsJSON() {
		err = printJSON(map[string]string{"url": server.URL()})
	} else {
		_, err = fmt.Println(server.URL())
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Open that address in a browser. Ctrl-C ends the page, and leaves the stack up.")
	return exitCodeOnly(server.Serve(c.ctx))
}
