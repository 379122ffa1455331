package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
)

func instancesCommand() *command {
	return &command{
		name: "instances", group: groupInspect, operands: "[prune]",
		summary: "List every stack on this machine, or remove the stale ones",
		details: "A stack is stale if its checkout is gone, or it was an isolated run that was killed.",
		examples: []string{
			"devctl instances",
			"devctl instances prune -n  # what would be removed",
			"devctl instances prune --volumes",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Aliases: []string{"n"}, Usage: "with prune, only say what would be removed"},
			&cli.BoolFlag{Name: "volumes", Usage: "with prune, delete their data too"},
		},
		json: true, maxNames: 1,
		action:      listInstances,
		subcommands: []subcommand{{"prune", prune}},
	}
}

func listInstances(c *call) error {
	if c.flags.Bool("dry-run") || c.flags.Bool("volumes") {
		return stack.Usagef("-n and --volumes are for `devctl instances prune`")
	}
	entries, err := stack.Instances(c.ctx)
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return printJSON(orEmpty(entries))
	}
	page := display.NewPage(os.Stdout)
	rows := []display.Row{display.Heading("PROJECT", "INSTANCE", "STATE", "SLOT", "PORTS", "BRANCH", "CHECKOUT")}
	for _, entry := range entries {
		slot, state, root := "-", display.Dim.Of(entry.State), display.Text(entry.Root)
		if entry.Slot != nil {
			slot = strconv.Itoa(*entry.Slot)
		}
		if len(entry.Running) > 0 {
			state = display.Green.Of(entry.State)
		}
		if entry.Stale != "" {
			root = display.Yellow.Of(entry.Root + " (stale: " + entry.Stale + ")")
		}
		rows = append(rows, display.Row{
			display.Text(entry.Project), display.Text(entry.Name), state, display.Text(slot),
			display.Text(portSummary(entry.Ports)), display.Text(cmp.Or(entry.Branch, "-")), root,
		})
	}
	if len(entries) == 0 {
		page.Line("no stacks")
	} else {
		page.Table("", rows)
	}
	return page.Flush()
}

// portSummary lists the first few ports, to fit a column. --json has them all.
func portSummary(byService map[string]map[string]int) string {
	const most = 4
	var numbers []int
	for _, ports := range byService {
		numbers = slices.AppendSeq(numbers, maps.Values(ports))
	}
	slices.Sort(numbers)
	var list []string
	for _, number := range numbers[:min(most, len(numbers))] {
		list = append(list, strconv.Itoa(number))
	}
	if len(numbers) > most {
		list = append(list, fmt.Sprintf("+%d", len(numbers)-most))
	}
	return cmp.Or(strings.Join(list, ","), "-")
}

func prune(c *call) error {
	op, dry := c.newOperation(), c.flags.Bool("dry-run")
	pruned, err := stack.Prune(c.ctx, dry, c.flags.Bool("volumes"), op.Console)
	op.progress.Clear()
	if c.wantsJSON() {
		return errors.Join(err, printJSON(orEmpty(pruned)))
	}
	page := display.NewPage(os.Stdout)
	for _, p := range pruned {
		verb, data := "removed", ""
		if dry {
			verb = "would remove"
		}
		if p.KeptData {
			data = ", keeping its data (--volumes deletes it)"
		}
		if p.Error == "" {
			page.Line(fmt.Sprintf("%s %s of %s%s: %s", verb, p.Name, p.Root, data, p.Stale))
		}
	}
	if len(pruned) == 0 && err == nil {
		page.Line(nothingPruned(c))
	}
	return errors.Join(err, page.Flush())
}

func nothingPruned(c *call) string {
	entries, _ := stack.Instances(c.ctx)
	if slices.ContainsFunc(entries, func(entry stack.Entry) bool { return entry.Stale != "" }) {
		return "only the data of stale stacks is left (--volumes deletes it)"
	}
	return "no stale stacks"
}
