package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

func (c *command) usage() string { return strings.TrimSpace("devctl " + c.name + " " + c.operands) }

func writeOverview(all []*command) error {
	page := display.NewPage(os.Stdout)
	page.Line("devctl runs tasks and local stacks of services, from one devctl.toml.")
	for _, group := range []string{groupRun, groupInspect, groupConfig, groupSetup} {
		var rows []display.Row
		for _, c := range all {
			if c.group == group {
				rows = append(rows, display.Row{display.Cyan.Of(fmt.Sprintf("%-10s", c.name)), display.Text(c.summary)})
			}
		}
		page.Section(group, rows)
	}
	page.Section("Flags of every command", flagRows(commonFlags()))
	page.Section("Examples", exampleRows([]string{
		"devctl run test  # boot what it needs, test, clean up",
		"devctl up  # start the stack in the background",
		"devctl up --instance b  # and another beside it",
		"devctl help run  # more about one command, or one task",
	}))
	return page.Flush()
}

func writeCommandHelp(c *command) error {
	page := display.NewPage(os.Stdout)
	page.Line(page.Paint(display.Bold, c.usage()))
	page.Line("\n" + strings.TrimSpace(c.summary+".\n"+c.details))
	if c.alias != "" {
		page.Line("Also called " + c.alias + ".")
	}
	page.Section("Flags", flagRows(c.allFlags()))
	page.Section("Examples", exampleRows(c.examples))
	return page.Flush()
}

// flagRows takes the name of a flag's value from the backquotes in its usage.
func flagRows(flags []cli.Flag) (rows []display.Row) {
	for _, flag := range flags {
		names, usage := flag.Names(), flag.(cli.DocGenerationFlag).GetUsage()
		spelling := "    --" + names[0]
		if len(names) > 1 {
			spelling = "-" + names[1] + ", --" + names[0]
		}
		if parts := strings.Split(usage, "`"); len(parts) == 3 {
			spelling, usage = spelling+" "+parts[1], strings.Join(parts, "")
		}
		rows = append(rows, display.Row{display.Cyan.Of(spelling), display.Text(usage)})
	}
	return rows
}

func exampleRows(examples []string) (rows []display.Row) {
	for _, example := range examples {
		row := display.Row{display.Text(example)}
		if typed, comment, ok := strings.Cut(example, "  # "); ok {
			row = display.Row{display.Text(typed), display.Dim.Of("# " + comment)}
		}
		rows = append(rows, row)
	}
	return rows
}

// explainUnknown gives a task's help, or suggests what was meant.
// A user of Make may type a task where the command goes.
func explainUnknown(all []*command, l line, word string) error {
	where := l.where()
	if task, found := describeTask(where, word); found && l.help {
		return writeTaskHelp(task)
	} else if found {
		return stack.Usagef("%s is a task, not a command; run it with `devctl run %[1]s`", word)
	}
	if slices.Contains(services(where), word) {
		return stack.Usagef("%s is a service, not a command; start it with `devctl up %[1]s`", word)
	}
	known := commandNames(all)
	if l.help {
		known = append(known, tasks(where)...)
	}
	hint := prose.Hint(word, slices.Values(known))
	if hint == "" {
		hint = "; `devctl help` lists them"
	}
	return stack.Usagef("%w%s", unknownCommand(word), hint)
}

func commandNames(all []*command) (names []string) {
	for _, c := range all {
		names = append(names, c.name)
	}
	return append(names, "help")
}
