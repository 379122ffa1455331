package cli

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"devctl/internal/stack"
	"devctl/internal/ui/display"
	"devctl/runner"
)

func planCommand() *command {
	return &command{
		name: "plan", group: groupConfig, operands: "[NAME...]",
		summary: "Show the waves, ports and blockers of a run, and start nothing",
		details: "With no name it is the plan of `devctl up`. Waves are for reading: a node\n" +
			"starts as soon as its own dependencies are met.",
		examples:   []string{"devctl plan test", "devctl plan --format dot | dot -Tsvg > stack.svg"},
		flags:      []cli.Flag{&cli.StringFlag{Name: "format", Usage: "draw the graph in `FORMAT`: mermaid or dot"}},
		flagValues: map[string]completer{"format": oneOf("mermaid", "dot")},
		json:       true, maxNames: unlimited, completes: nodes,
		action: onStack(plan),
	}
}

func plan(c *call, s *stack.Stack) error {
	formats := map[string]func(*display.Page, *stack.Preview){"": planText, "text": planText, "mermaid": planMermaid, "dot": planDot}
	format := c.flags.String("format")
	if formats[format] == nil {
		return stack.Usagef("--format is text, mermaid or dot, not %q", format)
	} else if format != "" && c.wantsJSON() {
		return stack.Usagef("give --format or --json, not both")
	}
	preview, err := s.Plan(c.ctx, c.names)
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return printJSON(preview)
	}
	page := display.NewPage(os.Stdout)
	formats[format](page, preview)
	return page.Flush()
}

func planText(page *display.Page, preview *stack.Preview) {
	title := "Start"
	if preview.Profile != "" {
		title += " (profile " + preview.Profile + ")"
	}
	if len(preview.Waves) == 0 {
		page.Line("nothing to start; name a task to see its plan")
	}
	page.Section(title, waveRows(preview.Waves))
	if len(preview.Waiting) > 0 {
		page.Section("Of those, left until a request comes", []display.Row{{display.Text(strings.Join(preview.Waiting, ", "))}})
	}
	page.Section("Stop", waveRows(preview.Shutdown))

	var ports, blockers []display.Row
	for _, service := range slices.Sorted(maps.Keys(preview.Ports)) {
		if len(preview.Ports[service]) > 0 {
			ports = append(ports, display.Row{display.Text(service), display.Text(portList(preview.Ports[service]))})
		}
	}
	title = fmt.Sprintf("Ports (slot %d)", preview.Slot)
	if preview.Provisional {
		title = fmt.Sprintf("Ports (slot %d, provisional)", preview.Slot)
	}
	page.Section(title, ports)
	for _, blocker := range preview.Blockers {
		blockers = append(blockers, display.Row{display.Red.Of(blocker.Name), display.Text(blocker.Reason)})
	}
	page.Section("Blockers", blockers)
}

func waveRows(waves [][]string) (rows []display.Row) {
	for i, wave := range waves {
		rows = append(rows, display.Row{display.Dim.Of(strconv.Itoa(i + 1)), display.Text(strings.Join(wave, ", "))})
	}
	return rows
}

// planMermaid numbers the nodes, and writes their names as entities where need be:
// a name may hold anything that a param's value can.
func planMermaid(page *display.Page, preview *stack.Preview) {
	page.Line("flowchart LR")
	ids := map[string]string{}
	for i, node := range preview.Nodes {
		ids[node.Name] = "n" + strconv.Itoa(i)
	}
	for _, node := range preview.Nodes {
		var label strings.Builder
		for _, r := range node.Name {
			if r < ' ' || strings.ContainsRune("\"#&<>`\\%$", r) {
				fmt.Fprintf(&label, "#%d;", r)
			} else {
				label.WriteRune(r)
			}
		}
		shape := `["%s"]`
		if node.Kind == runner.ServiceNode {
			shape = `(["%s"])`
		}
		page.Line("  " + ids[node.Name] + fmt.Sprintf(shape, label.String()))
		for _, need := range node.Needs {
			page.Line("  " + ids[need] + " --> " + ids[node.Name])
		}
		for _, before := range node.After {
			page.Line("  " + ids[before] + " -.-> " + ids[node.Name])
		}
	}
}

func planDot(page *display.Page, preview *stack.Preview) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	quote := func(name string) string { return `"` + escape.Replace(name) + `"` }
	page.Line("digraph devctl {\n  rankdir=LR")
	for _, node := range preview.Nodes {
		shape := "box"
		if node.Kind == runner.ServiceNode {
			shape = "ellipse"
		}
		page.Line("  " + quote(node.Name) + " [shape=" + shape + "]")
		for _, need := range node.Needs {
			page.Line("  " + quote(need) + " -> " + quote(node.Name))
		}
		for _, before := range node.After {
			page.Line("  " + quote(before) + " -> " + quote(node.Name) + " [style=dashed]")
		}
	}
	page.Line("}")
}
