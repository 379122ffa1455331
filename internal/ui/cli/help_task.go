package cli

import (
	"context"
	"os"
	"strconv"
	"strings"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

// describeTask returns the task that a word names, if the config has one. It runs no commands.
func describeTask(where stack.Options, word string) (stack.Listed, bool) {
	s, err := stack.Open(context.Background(), where)
	if err != nil {
		return stack.Listed{}, false
	}
	task, err := s.Describe(word)
	return task, err == nil
}

func writeTaskHelp(task stack.Listed) error {
	usage := "devctl run " + task.Name
	var params, steps, facts []display.Row
	for _, param := range task.ParamDetails {
		if param.Required {
			usage += " " + param.Name + "=VALUE"
		} else {
			usage += " [" + param.Name + "=VALUE]"
		}
		params = append(params, display.Row{display.Cyan.Of(param.Name), display.Text(describeParam(param))})
	}
	for i, step := range task.Steps {
		steps = append(steps, display.Row{display.Dim.Of(strconv.Itoa(i + 1)), display.Text(strings.Join(step, ", "))})
	}
	fact := func(label string, values ...string) {
		if text := strings.Join(values, ", "); text != "" {
			facts = append(facts, display.Row{display.Dim.Of(label), display.Text(text)})
		}
	}
	fact("also called", task.Aliases...)
	fact("depends on", task.Dependencies...)
	fact("asks", task.Confirm)
	fact("only on", task.Platforms...)

	page := display.NewPage(os.Stdout)
	page.Line(page.Paint(display.Bold, usage))
	if task.Description != "" {
		page.Line("")
		for line := range strings.Lines(strings.TrimSpace(task.Description)) {
			page.Line(display.OneLine(strings.TrimRight(line, "\r\n")))
		}
	}
	page.Section("Params", params)
	page.Section("Steps", steps)
	page.Section("Details", facts)
	return page.Flush()
}

func describeParam(param stack.ListedParam) string {
	const mostChoices = 30
	var notes []string
	switch choices := prose.List(param.Choices, mostChoices); {
	case param.Matrix:
		notes = append(notes, "unless given, each of "+choices)
	case choices != "":
		notes = append(notes, "one of "+choices)
	}
	if param.Env != "" {
		notes = append(notes, "unless given, $"+param.Env)
	}
	if param.Required {
		notes = append(notes, "required")
	} else if param.Default != "" {
		notes = append(notes, "default "+param.Default)
	}
	if param.Description == "" || len(notes) == 0 {
		return param.Description + strings.Join(notes, "; ")
	}
	return param.Description + " (" + strings.Join(notes, "; ") + ")"
}
