package cli

import (
	"os"
	"strings"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

func listCommand() *command {
	return &command{
		name: "list", alias: "ls", group: groupRun,
		summary:  "List the tasks and services",
		details:  "It is what devctl does with no command. `devctl help TASK` says more about one.",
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
	page.Section("Tasks (devctl run NAME)", listedRows(listing.Tasks, listing.DefaultTask))
	page.Section("Services (devctl up NAME)", listedRows(listing.Services, ""))
	if len(listing.Profiles) > 0 {
		page.Section("Profiles (--profile NAME)", []display.Row{{display.Cyan.Of(strings.Join(listing.Profiles, "  "))}})
	}
	if len(listing.Tasks)+len(listing.Services) == 0 {
		page.Line("the config has no tasks or services yet")
	}
	return page.Flush()
}

func listedRows(nodes []stack.Listed, defaultTask string) (rows []display.Row) {
	for _, node := range nodes {
		var notes []string
		if node.Name == defaultTask {
			notes = append(notes, "the default")
		}
		for _, param := range node.ParamDetails {
			notes = append(notes, paramNote(param))
		}
		if len(node.Steps) > 0 && node.Description == "" {
			notes = append(notes, "steps: "+stepList(node.Steps))
		}
		if node.Elsewhere {
			notes = append(notes, "only on "+strings.Join(node.Platforms, ", "))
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

// mostListed is how many choices or steps one line shows.
const mostListed = 6

// paramNote sums a param up, as in region=eu or target=<staging|prod>.
func paramNote(param stack.ListedParam) string {
	choices := strings.Join(param.Choices[:min(len(param.Choices), mostListed)], "|")
	if len(param.Choices) > mostListed {
		choices += "|..."
	}
	switch {
	case param.Matrix:
		return "each " + param.Name + " of " + choices
	case param.Required && choices == "":
		return param.Name + "=<required>"
	case param.Required:
		return param.Name + "=<" + choices + ">"
	case choices != "":
		return param.Name + "=" + param.Default + " [" + choices + "]"
	}
	return param.Name + "=" + param.Default
}

func stepList(steps [][]string) string {
	words := make([]string, len(steps))
	for i, step := range steps {
		words[i] = prose.List(step, mostListed)
		if len(step) > 1 {
			words[i] = "[" + words[i] + "]"
		}
	}
	return prose.List(words, mostListed)
}
