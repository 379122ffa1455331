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
		examples: []string{"devctl web", "devctl web --all  # every stack on this machine", "devctl web --port 7070  # to forward it with ssh -L"},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "list every stack on this machine, and open any"},
			&cli.IntFlag{Name: "port", Usage: "listen on `PORT`, and not on any that is free"},
			revealFlag(),
		},
		json:   true,
		action: showWeb,
	}
}

func showWeb(c *call) error {
	port := c.flags.Int("port")
	if port < 0 || port > 65535 {
		return stack.Usagef("--port takes a number up to 65535, not %d", port)
	}
	options := board.Options{Reveal: c.flags.Bool("reveal"), Signals: c.signals}
	if !c.flags.Bool("all") {
		return onStack(func(c *call, s *stack.Stack) error {
			b, err := board.Open(s, options)
			if err != nil {
				return err
			}
			defer closeBoard(b)
			return serveWeb(c, port, web.Listen, b)
		})(c)
	}
	for _, flag := range []string{"instance", "profile", "standalone"} {
		if c.flags.IsSet(flag) {
			return stack.Usagef("--%s is for one stack, and --all shows every one; leave either out", flag)
		}
	}
	machine := board.OpenMachine(c.ctx, os.Environ(), options)
	defer closeBoard(machine)
	return serveWeb(c, port, web.ListenForAll, machine)
}

func serveWeb[T any](c *call, port int, listen func(T, int) (*web.Server, error), shown T) error {
	server, err := listen(shown, port)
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
