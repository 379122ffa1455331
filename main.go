// Devctl is a task runner and local stack launcher.
package main

import (
	"os"

	"devctl/internal/ui/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
