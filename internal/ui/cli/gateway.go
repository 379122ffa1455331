package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"devctl/internal/gateway"
	"devctl/internal/stack"
	"devctl/slots"
)

func gatewayCommand() *command {
	return &command{
		name: "gateway", group: groupSetup, operands: "[start|stop|status]",
		summary: "Serve every stack of yours by name, on one loopback port",
		details: "A service is at http://SERVICE.LABEL.PROJECT.localhost:PORT, and http://localhost:PORT\n" +
			"lists the stacks. Once started it comes back with the next `up`, until `gateway stop`.",
		examples: []string{"devctl gateway start", "devctl gateway start --port 8800", "devctl gateway status", "devctl gateway stop"},
		flags: []cli.Flag{
			&cli.IntFlag{Name: "port", Usage: fmt.Sprintf("with start, listen on port `N` and not %d", gateway.DefaultPort)},
		},
		json: true, maxNames: 1,
		action:      onGateway(nil),
		subcommands: []subcommand{{"start", startGateway}, {"stop", onGateway(stopGateway)}, {"status", onGateway(nil)}},
	}
}

func startGateway(c *call) error {
	port := c.flags.Int("port")
	if c.flags.IsSet("port") && (port < 1 || port > 65535) {
		return stack.Usagef("--port takes a number from 1 to 65535, not %d", port)
	}
	return showGatewayAfter(c, func(c *call, home string) error { return gateway.Start(c.ctx, home, port) })
}

func stopGateway(c *call, home string) error { return gateway.Stop(c.ctx, home) }

// onGateway is for the actions that take no port. change may be nil.
func onGateway(change func(c *call, home string) error) func(*call) error {
	return func(c *call) error {
		if c.flags.IsSet("port") {
			return stack.Usagef("--port is for `devctl gateway start`")
		}
		return showGatewayAfter(c, change)
	}
}

func showGatewayAfter(c *call, change func(c *call, home string) error) error {
	home, err := slots.Home()
	if err == nil && change != nil {
		err = change(c, home)
	}
	if err != nil {
		return err
	}
	status, err := gateway.Look(home)
	switch {
	case err != nil:
	case c.wantsJSON():
		err = printJSON(status)
	case status.Running:
		_, err = fmt.Printf("the gateway is running at %s (pid %d)\n", status.URL, status.PID)
	case status.Enabled:
		_, err = fmt.Printf("the gateway is not running; `devctl gateway start` or the next `up` brings it back at %s\n", status.URL)
	default:
		_, err = fmt.Println("the gateway is stopped; `devctl gateway start` starts it")
	}
	return err
}
