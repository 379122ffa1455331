package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
)

func stopCommand() *command {
	return &command{
		name: "stop", group: groupRun, operands: "[SERVICE...]",
		summary: "Stop services, and keep their ports",
		details: "With no name it stops all, dependents first. It returns when their processes are gone.",
		examples: []string{
			"devctl stop db  # only db",
			"devctl stop db --cascade  # and what needs it",
		},
		flags: []cli.Flag{&cli.BoolFlag{Name: "cascade", Usage: "stop their dependents too"}, quietFlag()},
		json:  true, maxNames: unlimited, completes: services,
		action: onStack(func(c *call, s *stack.Stack) error {
			op := c.newOperation()
			return op.reportStop(s.Stop(c.ctx, c.names, c.flags.Bool("cascade"), op.Console))
		}),
	}
}

func downCommand() *command {
	return &command{
		name: "down", group: groupRun,
		summary: "Stop everything, and free the stack's ports",
		details: "It also ends the tasks that a killed run left. Logs and data are kept. It works while devctl.toml is broken or gone.",
		examples: []string{
			"devctl down",
			"devctl down --instance b --volumes  # and delete its data",
		},
		flags: []cli.Flag{&cli.BoolFlag{Name: "volumes", Usage: "delete the stack's data folder, volumes and once marks"}, quietFlag()},
		json:  true,
		action: onStack(func(c *call, s *stack.Stack) error {
			op := c.newOperation()
			volumes := c.flags.Bool("volumes")
			err := op.reportStop(s.Down(c.ctx, volumes, op.Console))
			switch {
			case err != nil || !volumes || c.wantsJSON() || c.flags.Bool("quiet"):
			case s.Used():
				fmt.Fprintln(os.Stderr, "deleted the stack's data")
			default:
				fmt.Fprintf(os.Stderr, "no data to delete: instance %s has never run in this checkout\n", s.Instance)
			}
			return err
		}),
	}
}

func (op *operation) reportStop(stopped stack.Stopped, err error) error {
	op.progress.Clear()
	switch {
	case err != nil:
		return err
	case op.wantsJSON():
		return printJSON(stack.Stopped{Services: orEmpty(stopped.Services), Killed: orEmpty(stopped.Killed), Dependents: orEmpty(stopped.Dependents)})
	case op.flags.Bool("quiet"):
		return nil
	}
	if len(stopped.Services) == 0 {
		fmt.Fprintln(os.Stderr, "nothing to stop")
	}
	if len(stopped.Dependents) > 0 {
		fmt.Fprintf(os.Stderr, "dependents left running: %s (--cascade stops them too)\n", strings.Join(stopped.Dependents, ", "))
	}
	return nil
}
