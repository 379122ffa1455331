// Devctl is a task runner and local stack launcher.
package main

import (
	"os"

	"devctl/containers/relay"
	"devctl/internal/gateway"
	"devctl/internal/stack"
	"devctl/internal/supervisor"
	"devctl/internal/supervisor/client"
	"devctl/internal/ui/cli"
	"devctl/runner/audit"
	"devctl/services/freeze"
	"devctl/services/keeper"
)

func main() { os.Exit(runRole(os.Args[1:])) }

// runRole runs this process as the client, unless devctl itself started it with
// another role as the first argument. It returns the exit code.
func runRole(args []string) int {
	if len(args) > 0 {
		switch args[0] {
		case "__" + audit.Role:
			return audit.Main(args[1:])
		case "__" + client.Role:
			return supervisor.Main(args[1:])
		case "__" + client.JobRole:
			return stack.JobMain()
		case "__" + freeze.Role:
			return freeze.Main()
		case "__" + gateway.Role:
			return gateway.Main(args[1:])
		case "__" + keeper.Role:
			return keeper.Main()
		case "__" + relay.Role:
			return relay.Main(args[1:])
		}
	}
	return cli.Main(args)
}
