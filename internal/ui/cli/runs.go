package cli

import (
	"fmt"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/runner"
	"devctl/runner/history"
	"devctl/sys/prose"
)

func runsCommand() *command {
	return &command{
		name: "runs", group: groupInspect, operands: "[ID]",
		summary:  "List recent runs, or show one's nodes",
		details:  "Every run, up and restart is recorded, from a terminal, a dashboard or MCP.\n`devctl logs TASK` shows a task's last output.",
		examples: []string{"devctl runs", "devctl runs k3xq7a2m  # why each node ran, and how it went"},
		flags:    []cli.Flag{&cli.IntFlag{Name: "last", Aliases: []string{"n"}, Value: 20, Usage: "list the last `N`"}},
		json:     true, maxNames: 1,
		action: onStack(showRuns),
	}
}

func showRuns(c *call, s *stack.Stack) error {
	runs, err := s.History().Runs()
	if err != nil {
		return err
	}
	if len(c.names) == 0 {
		runs = runs[:min(len(runs), max(0, c.flags.Int("last")))]
		if c.wantsJSON() {
			return printJSON(runs)
		}
		return listRuns(runs)
	}
	for _, run := range runs {
		if run.ID == c.names[0] && c.wantsJSON() {
			return printJSON(run)
		} else if run.ID == c.names[0] {
			return showRun(run)
		}
	}
	return stack.Usagef("no recent run has the id %q; `devctl runs` lists them", c.names[0])
}

func listRuns(runs []history.Run) error {
	page := display.NewPage(os.Stdout)
	if len(runs) == 0 {
		page.Line("nothing has run in this stack yet")
		return page.Flush()
	}
	rows := []display.Row{display.Heading("ID", "STARTED", "TOOK", "RESULT", "COMMAND")}
	for _, run := range runs {
		rows = append(rows, runRow(run))
	}
	page.Table("", rows)
	return page.Flush()
}

func runRow(run history.Run) display.Row {
	took, result := "-", verdictStyle(run.State).Of(run.State)
	if run.End != nil {
		took = display.Duration(run.End.Sub(run.Start))
	}
	if run.State == history.Failed {
		result = display.Red.Of(fmt.Sprintf("failed (%d)", *run.ExitCode))
	}
	return display.Row{
		display.Bold.Of(run.ID), display.Text(run.Start.Format(time.DateTime)), display.Text(took), result,
		display.Text(run.Command + " " + prose.List(run.Goals, 4)),
	}
}

func verdictStyle(state string) display.Style {
	switch state {
	case history.Passed, string(runner.Done):
		return display.Green
	case history.Failed:
		return display.Red
	case string(runner.Skipped):
		return display.Dim
	}
	return display.Yellow
}

func showRun(run history.Run) error {
	var rows []display.Row
	for _, node := range run.Nodes {
		why := node.Detail
		switch {
		case node.State == string(runner.Blocked):
			why = "by " + why
		case why == "":
			why = node.Reason
		case node.Reason != "" && node.Reason != why:
			why += "; it ran since " + node.Reason
		}
		if node.State != string(runner.Skipped) || why != "" {
			rows = append(rows, display.Row{
				display.Text(node.Node), verdictStyle(node.State).Of(node.State), display.Text(display.Duration(node.End.Sub(node.Start))), display.Dim.Of(why),
			})
		}
	}
	page := display.NewPage(os.Stdout)
	page.Table("", []display.Row{runRow(run)})
	page.Table("  ", rows)
	return page.Flush()
}

// showServiceLogs prints what the services logged while a task failed.
func showServiceLogs(found []stack.ServiceLog) {
	page := display.NewPage(os.Stderr)
	for _, log := range found {
		title := fmt.Sprintf("%s logged this while %s ran", log.Service, log.Task)
		if log.Omitted > 0 {
			title += ", after " + prose.Count(log.Omitted, "more line")
		}
		page.Line(page.Paint(display.Bold, display.OneLine(title)+":"))
		for _, line := range log.Lines {
			page.Line(page.Paint(display.StyleOf(log.Service), log.Service+" |") + " " + line)
		}
	}
	_ = page.Flush() // there is nowhere left to complain
}
