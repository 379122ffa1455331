package cli

import (
	"fmt"
	"os"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"devctl/internal/stack"
	"devctl/internal/ui/mcp"
)

func mcpCommand() *command {
	return &command{
		name: "mcp", group: groupSetup,
		summary: "Serve the stack to a coding agent, over the Model Context Protocol",
		details: "It speaks on stdin and stdout, for a client that starts it. With --http it prints\n" +
			"a loopback URL and a bearer token, which are the stack's own and stay the same.",
		examples: []string{
			"devctl mcp -C ~/src/shop  # as a client's command",
			"devctl mcp --http --allow-exec",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "http", Usage: "listen on loopback, in place of stdin and stdout"},
			&cli.IntFlag{Name: "port", Usage: "with --http, use `PORT` from now on"},
			&cli.BoolFlag{Name: "new-token", Usage: "with --http, replace the token"},
			&cli.BoolFlag{Name: "allow-exec", Usage: "add the tool exec, which runs any command"},
			&cli.BoolFlag{Name: "reveal", Usage: "leave secrets unmasked"},
		},
		json:   true,
		action: serveMCP,
	}
}

func serveMCP(c *call) error {
	options := mcp.Options{Stack: c.options(), Version: version(), AllowExec: c.flags.Bool("allow-exec"), Reveal: c.flags.Bool("reveal"), Signals: c.signals}
	// Left to Go, a client that has gone would end this process before tasks' cleanups.
	c.signals.Survive(syscall.SIGPIPE)
	serve := serveMCPOnStdio
	if c.flags.Bool("http") {
		serve = serveMCPOnHTTP
	}
	return exitCodeOnly(serve(c, options))
}

func serveMCPOnStdio(c *call, options mcp.Options) error {
	for _, flag := range []string{"port", "new-token", "json"} {
		if c.flags.IsSet(flag) {
			return stack.Usagef("--%s goes with --http", flag)
		}
	}
	if term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintln(os.Stderr, "note: this waits for an MCP client on stdin; give your client the command `devctl mcp`, or use --http")
	}
	return mcp.ServeStdio(c.ctx, options)
}

func serveMCPOnHTTP(c *call, options mcp.Options) error {
	change := mcp.HTTPOptions{Port: c.flags.Int("port"), NewToken: c.flags.Bool("new-token")}
	if c.flags.IsSet("port") && (change.Port < 1 || change.Port > 65535) {
		return stack.Usagef("--port takes a number from 1 to 65535, not %d", change.Port)
	}
	return mcp.ServeHTTP(c.ctx, options, change, func(address mcp.Address) error {
		if c.wantsJSON() {
			return printJSON(address)
		}
		_, err := fmt.Printf("URL:     %s\nHeader:  Authorization: Bearer %s\n", address.URL, address.Token)
		return err
	})
}
