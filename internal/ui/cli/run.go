package cli

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/runner"
)

func runCommand() *command {
	return &command{
		name: "run", group: groupRun, operands: "[TASK...] [name=value] [-- ARGS]",
		summary: "Run tasks, with the services that they need",
		details: "Goals run in the order given, each node once, dependencies in parallel.\n" +
			"Services that it had to start are stopped afterwards. ARGS go to the last task.",
		examples: []string{
			"devctl run test",
			"devctl run lint test -k  # go on after a failure",
			"devctl run test -- -run Checkout  # pass arguments",
			"devctl run deploy target=prod  # set a param",
			"devctl run '*:test'  # in every included folder",
			"devctl run '*:test' --affected origin/main  # only what this branch can reach",
		},
		flags: []cli.Flag{
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Usage: "run at most `N` tasks at once (default: one per CPU)"},
			&cli.BoolFlag{Name: "keep-going", Aliases: []string{"k"}, Usage: "after a failure, go on with what doesn't need it"},
			&cli.BoolFlag{Name: "dry-run", Aliases: []string{"n"}, Usage: "say what would run, and change nothing"},
			quietFlag(),
			&cli.StringFlag{Name: "output", Usage: "show parallel tasks' output in this `WAY`: prefixed, or grouped (default on GitHub Actions)"},
			envFlag("the tasks"),
			&cli.BoolFlag{Name: "keep", Usage: "leave the services up"},
			&cli.BoolFlag{Name: "isolated", Usage: "use a throwaway instance, with fresh ports and data"},
			&cli.BoolFlag{Name: "force", Usage: "run tasks even if they are up to date"},
			&cli.BoolFlag{Name: "no-deps", Usage: "leave out what the tasks depend on"},
			&cli.StringFlag{Name: "affected", Usage: "drop the tasks that no change since the merge base with `REF` can reach"},
			&cli.BoolFlag{Name: "audit", Usage: "run the tasks, and fail if they use files that they don't declare (Linux)"},
			yesFlag(),
			&cli.BoolFlag{Name: "watch", Usage: "run again whenever a source changes"},
			&cli.BoolFlag{Name: "timings", Usage: "draw a waterfall, with the critical path"},
		},
		json: true, maxNames: unlimited, takesRest: true, completes: tasks,
		flagValues: map[string]completer{"affected": gitRefs, "output": oneOf("prefixed", "grouped")},
		action:     onStack(run),
	}
}

func run(c *call, s *stack.Stack) error {
	overrides, err := c.overrides()
	if err != nil {
		return err
	}
	if c.flags.IsSet("jobs") && c.flags.Int("jobs") == 0 {
		return stack.Usagef("--jobs must be at least 1")
	}
	if way := c.flags.String("output"); way != "" && way != "prefixed" && way != "grouped" {
		return stack.Usagef("--output must be prefixed or grouped, not %q", way)
	}
	request := stack.RunRequest{
		Goals: c.names, Args: c.rest, Overrides: overrides, Jobs: c.flags.Int("jobs"),
		KeepGoing: c.flags.Bool("keep-going"), Force: c.flags.Bool("force"), Dry: c.flags.Bool("dry-run"),
		Keep: c.flags.Bool("keep"), Isolated: c.flags.Bool("isolated"), NoDeps: c.flags.Bool("no-deps"), Yes: c.flags.Bool("yes"),
		Affected: c.flags.String("affected"), Audit: c.flags.Bool("audit"),
	}
	op := c.newOperation()
	defer op.progress.Clear()
	if c.flags.Bool("watch") {
		request.Watch = func(outcome stack.Outcome, err error) {
			if len(outcome.Nodes) > 0 {
				op.began = outcome.Nodes[0].Start
			}
			report(op.reportRun(outcome, err))
		}
		_, err := s.Run(c.ctx, request, op.Console)
		return err
	}
	return op.reportRun(s.Run(c.ctx, request, op.Console))
}

func (op *operation) reportRun(outcome stack.Outcome, err error) error {
	op.progress.Clear()
	if op.wantsJSON() {
		return cmp.Or(err, printJSON(resultOf(outcome, err))) // printed either way
	}
	showServiceLogs(outcome.ServiceLogs)
	if len(outcome.Audit) > 0 {
		showAudit(outcome.Audit, err == nil, op.flags.Bool("quiet"))
	}
	if op.flags.Bool("timings") {
		showTimings(outcome.Nodes)
	}
	if err != nil || op.flags.Bool("dry-run") {
		return err
	}
	op.printSummary(outcome)
	if op.flags.Bool("keep") && !op.flags.Bool("quiet") {
		return showAddresses(os.Stderr, outcome.Status)
	}
	return nil
}

// showTimings draws each node as a bar on one time axis.
func showTimings(nodes []stack.Timing) {
	if len(nodes) == 0 {
		return
	}
	const width = 40
	start, end := nodes[0].Start, nodes[0].End
	for _, node := range nodes {
		if node.End.After(end) {
			end = node.End
		}
	}
	column := func(t time.Time) int { return min(width-1, int(width*t.Sub(start)/max(end.Sub(start), 1))) }
	var rows []display.Row
	var critical []string
	for _, node := range nodes {
		if node.State == runner.Skipped && node.Detail == "" {
			continue // a group, or one of many files that are up to date
		}
		fill, style := "░", display.Dim
		if node.Critical {
			fill, style, critical = "█", display.Yellow, append(critical, node.Node)
		}
		from, to := column(node.Start), column(node.End)
		bar := strings.Repeat(" ", from) + strings.Repeat(fill, to-from+1)
		rows = append(rows, display.Row{
			display.Text(node.Node), style.Of(bar),
			display.Text(fmt.Sprintf("%6s", display.Duration(node.End.Sub(node.Start)))), display.Dim.Of(string(node.State)),
		})
	}
	page := display.NewPage(os.Stderr)
	page.Section("Timings", rows)
	page.Line(fmt.Sprintf("  critical path: %s (%s)", strings.Join(critical, " → "), display.Duration(end.Sub(start))))
	_ = page.Flush() // there is nowhere left to complain
}
