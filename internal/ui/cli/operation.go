package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/runner"
	"devctl/sys/prose"
)

// An operation is a call that shows progress: one that runs, starts or stops things.
type operation struct {
	*call
	stack.Console
	progress *display.Progress
	began    time.Time
}

func (c *call) newOperation() *operation {
	// A reader that has gone, as with `| head`, ends the run in good order.
	// Left to Go, SIGPIPE would end this process at once, and no cleanup would run.
	c.signals.Survive(syscall.SIGPIPE)
	way, onGitHub := c.flags.String("output"), os.Getenv("GITHUB_ACTIONS") == "true"
	grouped := way == "grouped" || way == "" && onGitHub
	// GitHub's groups don't nest, and a task's output is in one already.
	fold := grouped && onGitHub && os.Getenv("DEVCTL_ROOT") == ""
	progress := display.NewProgress(display.ProgressOptions{
		Grouped:    grouped,
		Fold:       fold,
		Quiet:      c.flags.Bool("quiet"),
		KeepStdout: c.wantsJSON(),
		Broken:     c.signals.Cancel,
	})
	console := stack.Console{
		Observer: progress, Signals: c.signals, Terminal: !c.wantsJSON(), OneStream: fold,
		RawTerminal: rawTerminal, Confirm: terminalConfirm(),
	}
	return &operation{call: c, Console: console, progress: progress, began: time.Now()}
}

// An operationResult is what --json prints for run, up and restart.
type operationResult struct {
	OK       bool   `json:"ok"`
	ExitCode int    `json:"exit_code"`
	Error    string `json:"error,omitempty"`
	stack.Outcome
	Scheduled []string `json:"scheduled,omitempty"`
}

func resultOf(outcome stack.Outcome, err error) operationResult {
	outcome.Nodes = orEmpty(outcome.Nodes)
	result := operationResult{OK: err == nil, ExitCode: stack.ExitCode(err), Outcome: outcome}
	if err != nil {
		result.Error = err.Error()
	}
	return result
}

// printSummary sums up a successful operation, unless it had only one node.
func (op *operation) printSummary(outcome stack.Outcome) {
	nodes := slices.DeleteFunc(slices.Clone(outcome.Nodes), func(node stack.Timing) bool { return node.Kind == runner.VarNode })
	if len(nodes) < 2 || op.flags.Bool("quiet") {
		return
	}
	var ran, cached, fresh, started int
	for _, node := range outcome.Nodes {
		switch {
		case node.Cached:
			cached++
		case node.Kind == runner.TaskNode && node.State == runner.Done:
			ran++
		case node.Kind == runner.TaskNode && node.State == runner.Skipped && node.Detail != "":
			fresh++
		case node.Kind == runner.ServiceNode && node.State == runner.Done:
			started++
		}
	}
	var parts []string
	if ran > 0 {
		parts = append(parts, prose.Count(ran, "task")+" ran")
	}
	if cached > 0 {
		parts = append(parts, prose.Count(cached, "task")+" from the cache")
	}
	if fresh > 0 {
		parts = append(parts, prose.Count(fresh, "task")+" skipped")
	}
	if started > 0 {
		parts = append(parts, prose.Count(started, "service")+" started")
	}
	if len(parts) == 0 {
		parts = []string{"nothing to do"}
	}
	screen := display.For(os.Stderr)
	fmt.Fprintf(os.Stderr, "%s %s in %s\n", screen.Paint(display.Green, "ok:"), strings.Join(parts, ", "), display.Duration(time.Since(op.began)))
}

// showAddresses lists the services that are up or waiting, and where.
func showAddresses(file *os.File, status *stack.Status) error {
	if status == nil {
		return nil
	}
	page := display.NewPage(file)
	var rows []display.Row
	for _, service := range status.Services {
		if service.State.Active() || service.State == stack.Waiting {
			rows = append(rows, display.Row{display.Bold.Of(service.Name), stateCell(service), display.Cyan.Of(mainAddress(service)), display.Dim.Of(otherAddresses(service))})
		}
	}
	if status.Proxy != "" && len(rows) > 0 {
		rows = append(rows, display.Row{display.Dim.Of("(proxy)"), display.Text(""), display.Cyan.Of(status.Proxy)})
	}
	page.Table("  ", rows)
	return page.Flush()
}
