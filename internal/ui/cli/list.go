package cli

import (
	"maps"
	"os"
	"slices"
	"strings"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
)

func listCommand() *command {
	return &command{
		name: "list", alias: "ls", group: groupRun,
		summary:  "List the tasks and services",
		details:  "It is what devctl does with no command.",
		examples: []string{"devctl", "devctl list --json"},
		json:     true,
		action:   onStack(list),
	}
}

func list(c *call, s *stack.Stack) error {
	listing, err := s.List()
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return printJSON(listing)
	}
	page := display.NewPage(os.Stdout)
	page.Section("Tasks (devctl run NAME)", listedRows(listing.Tasks))
	page.Section("Services (devctl up NAME)", listedRows(listing.Services))
	if len(listing.Profiles) > 0 {
		page.Section("Profiles (--profile NAME)", []display.Row{{display.Cyan.Of(strings.Join(listing.Profiles, "  "))}})
	}
	if len(listing.Tasks)+len(listing.Services) == 0 {
		page.Line("devctl.toml has no tasks or services yet")
	}
	return page.Flush()
}

func listedRows(nodes []stack.Listed) (rows []display.Row) {
	for _, node := range nodes {
		var notes []string
		for _, name := range slices.Sorted(maps.Keys(node.Params)) {
			notes = append(notes, name+"="+node.Params[name])
		}
		if len(node.Aliases) > 0 {
			notes = append(notes, "also "+strings.Join(node.Aliases, ", "))
		}
		if !node.Enabled {
			notes = append(notes, "disabled")
		}
		description, _, _ := strings.Cut(strings.TrimSpace(node.Description), "\n")
		if len(notes) > 0 {
			description = strings.TrimSpace(description + " (" + strings.Join(notes, "; ") + ")")
		}
		rows = append(rows, display.Row{display.Cyan.Of(node.Name), display.Text(description)})
	}
	return rows
}
