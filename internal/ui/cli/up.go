package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/services/logs"
)

func upCommand() *command {
	return &command{
		name: "up", alias: "start", group: groupRun, operands: "[SERVICE...]",
		summary: "Start services in the background, and wait until they are ready",
		details: "With no name it starts the profile's services, or else every enabled one.\n" +
			"What is up already is left alone, unless its config or its build has changed.",
		examples: []string{
			"devctl up",
			"devctl up api -e LOG_LEVEL=debug  # api, and what it needs",
			"devctl up --instance b --from default  # a second stack, with a copy of the data",
			"devctl up --foreground  # follow the logs; Ctrl-C stops it",
		},
		flags: []cli.Flag{
			envFlag("the services named"),
			&cli.BoolFlag{Name: "foreground", Usage: "follow the logs, and stop what it started on Ctrl-C"},
			&cli.StringFlag{Name: "from", Usage: "begin with a copy of the data of `INSTANCE`"},
			quietFlag(),
			yesFlag(),
			&cli.BoolFlag{Name: "timings", Usage: "draw a waterfall, with the critical path"},
		},
		flagValues: map[string]completer{"from": instances},
		json:       true, maxNames: unlimited, completes: services,
		action: onStack(up),
	}
}

func up(c *call, s *stack.Stack) error {
	overrides, err := c.overrides()
	if err != nil {
		return err
	}
	request := stack.UpRequest{Services: c.names, Overrides: overrides, From: c.flags.String("from"), Yes: c.flags.Bool("yes")}
	op := c.newOperation()
	defer op.progress.Clear()
	if !c.flags.Bool("foreground") {
		return op.reportUp(s.Up(c.ctx, request, op.Console))
	}
	before, err := s.LogsEnd()
	if err != nil {
		return err
	}
	request.Foreground = func(ctx context.Context, outcome stack.Outcome, services []string) error {
		if err := op.reportUp(outcome, nil); err != nil {
			return err
		}
		query := logs.Query{Services: services, After: before, Last: -1, Follow: true}
		err := printLogs(ctx, s.AtRoot(), query, logFormat{json: c.wantsJSON()})
		if ctx.Err() == nil {
			return err
		}
		return nil
	}
	_, err = s.Up(c.ctx, request, op.Console)
	return err
}

func (op *operation) reportUp(outcome stack.Outcome, err error) error {
	op.progress.Clear()
	if op.wantsJSON() {
		return cmp.Or(err, printJSON(resultOf(outcome, err)))
	}
	if op.flags.Bool("timings") {
		showTimings(outcome.Nodes)
	}
	if op.flags.Bool("quiet") {
		return err
	}
	if status := outcome.Status; status != nil && status.Instance.SlotReason != "" {
		fmt.Fprintf(os.Stderr, "ports are those of slot %d: %s\n", status.Instance.Slot, status.Instance.SlotReason)
	}
	if err == nil {
		op.printSummary(outcome)
	}
	return cmp.Or(err, showAddresses(os.Stdout, outcome.Status))
}

func restartCommand() *command {
	return &command{
		name: "restart", group: groupRun, operands: "[SERVICE...]",
		summary: "Restart services and their running dependents",
		details: "With no name it restarts all that run. Stale tasks are rebuilt first, and if\n" +
			"that fails nothing is stopped. A service may call it on itself.",
		examples: []string{
			"devctl restart db  # and what needs db",
			"devctl restart db --only",
			"devctl restart worker --after 'test ! -e job.lock'",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "only", Usage: "leave the dependents running"},
			&cli.StringFlag{Name: "after", Usage: "wait, in the background, until `COMMAND` succeeds"},
			yesFlag(),
			quietFlag(),
		},
		json: true, maxNames: unlimited, completes: services,
		action: onStack(restart),
	}
}

func restart(c *call, s *stack.Stack) error {
	op := c.newOperation()
	request := stack.RestartRequest{Services: c.names, Only: c.flags.Bool("only"), After: c.flags.String("after"), Yes: c.flags.Bool("yes")}
	outcome, scheduled, err := s.Restart(c.ctx, request, op.Console)
	if len(scheduled) == 0 || err != nil {
		return op.reportUp(outcome, err)
	}
	op.progress.Clear()
	if c.wantsJSON() {
		result := resultOf(outcome, nil)
		result.Scheduled = scheduled
		return printJSON(result)
	}
	_, err = fmt.Printf("restart of %s scheduled\n", strings.Join(scheduled, ", "))
	return err
}
