package tui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"devctl/internal/config"
	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/runner"
)

const (
	markWidth  = len(" > o ")
	widestName = 28
	stateWidth = len("restarting")
)

// A column is one of those that follow a service's state.
type column struct {
	title  string
	width  int
	number bool // it is aligned to the right
	cell   func(board.Node) string
}

// A table is the services and tasks, laid out for a width.
type table struct {
	width, nameWidth int
	columns          []column
	rows             []row
}

// A row is a heading, a node, or with neither, the whole stack.
type row struct {
	heading runner.Kind
	node    board.Node
}

func newTable(snapshot *board.Snapshot, width int) table {
	t := table{width: width, nameWidth: len("SERVICE"), rows: []row{{}}}
	portsWidth := len("PORTS")
	for i, node := range snapshot.Nodes {
		if node.Kind == runner.RecipeNode {
			continue
		}
		if i == 0 || node.Kind != snapshot.Nodes[i-1].Kind {
			t.rows = append(t.rows, row{heading: node.Kind})
		}
		t.rows = append(t.rows, row{node: node})
		t.nameWidth, portsWidth = max(t.nameWidth, ansi.StringWidth(node.Name)), max(portsWidth, len(ports(node)))
	}
	t.nameWidth = min(t.nameWidth, widestName, width/4)
	t.columns = []column{
		{"HEALTH", len("unhealthy"), false, health},
		{"PORTS", len("65535 …"), false, ports},
		{"RESTARTS", len("RESTARTS"), true, restarts},
		{"CPU", len("100%"), true, cpu},
		{"MEM", len("999M"), true, memory},
		{"UP", len("59m59s"), true, elapsed},
	}
	spare := func() int {
		spare := width - markWidth - t.nameWidth - 1 - stateWidth - 1
		for _, c := range t.columns {
			spare -= 1 + c.width
		}
		return spare
	}
	for _, title := range []string{"UP", "RESTARTS", "CPU", "MEM", "HEALTH", "PORTS"} {
		if spare() < 0 {
			t.columns = slices.DeleteFunc(t.columns, func(c column) bool { return c.title == title })
		}
	}
	for i := range t.columns {
		if c := &t.columns[i]; c.title == "PORTS" {
			c.width = max(c.width, min(portsWidth, c.width+spare()))
		}
	}
	gap := min(max(spare(), 0)/(len(t.columns)+1), 2)
	t.nameWidth += gap
	for i := range t.columns {
		t.columns[i].width += gap
	}
	return t
}

func (t table) index(name string) int {
	return slices.IndexFunc(t.rows, func(r row) bool { return r.heading == "" && r.node.Name == name })
}

func (t table) draw(r row, selected string) string {
	switch r.heading {
	case runner.ServiceNode:
		return dim(fit("", markWidth) + t.begin("SERVICE", "STATE") + t.cells(func(c column) string { return c.title }))
	case runner.TaskNode:
		return dim(fit("", markWidth) + t.begin("TASK", "LAST RUN"))
	}
	node := r.node
	style, shape := toneStyle(node.Tone)
	name, state, rest := node.Name, node.State, ""
	switch node.Kind {
	case runner.ServiceNode:
		if len(node.Remarks) > 0 && node.Tone != board.Bad && node.Tone != board.Busy {
			state += paint(display.Yellow, " !")
		}
		rest = t.cells(func(c column) string { return c.cell(node) })
	case runner.TaskNode:
		if node.State == string(runner.Skipped) {
			node.Start = time.Time{} // it took no time worth telling
		}
		rest = " " + fit(elapsed(node), len("59m59s")) + " " + dim(display.OneLine(node.Description))
	default:
		name, shape = "all", "≡"
	}
	pointer := "   "
	name = display.OneLine(name)
	if node.Name == selected {
		pointer, name = paint(display.Cyan, " ▸ "), paint(display.Bold+";"+display.Cyan, name)
	}
	return ansi.Truncate(pointer+paint(style, shape)+" "+t.begin(name, paint(style, state))+rest, t.width, "…")
}

func (t table) begin(name, state string) string {
	return fit(name, t.nameWidth) + " " + fit(state, stateWidth)
}

func (t table) cells(text func(column) string) string {
	var line strings.Builder
	for _, c := range t.columns {
		cell := text(c)
		if cell == "" {
			cell = dim("-")
		}
		if c.number {
			cell = fit("", c.width-ansi.StringWidth(cell)) + cell
		}
		line.WriteString(" " + fit(cell, c.width))
	}
	return line.String()
}

func health(node board.Node) string {
	if node.Tone == board.Bad {
		return paint(display.Red, node.Health)
	}
	return node.Health
}

func ports(node board.Node) string {
	var numbers []string
	for _, name := range config.Keys(node.Ports) {
		switch number := strconv.Itoa(node.Ports[name]); {
		case number == "0":
			numbers = append(numbers, "auto")
		case strings.HasSuffix(node.URL, ":"+number):
			numbers = slices.Insert(numbers, 0, number)
		default:
			numbers = append(numbers, number)
		}
	}
	return strings.Join(numbers, " ")
}

func restarts(node board.Node) string {
	if node.Restarts == 0 {
		return dim("0")
	}
	return paint(display.Yellow, strconv.Itoa(node.Restarts))
}

func cpu(node board.Node) string {
	if node.Memory == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", node.CPU)
}

func memory(node board.Node) string {
	switch megabytes := float64(node.Memory) / (1 << 20); {
	case node.Memory == 0:
		return ""
	case megabytes < 999:
		return fmt.Sprintf("%.0fM", megabytes)
	case megabytes < 9.9*1024:
		return fmt.Sprintf("%.1fG", megabytes/1024)
	default:
		return fmt.Sprintf("%.0fG", megabytes/1024)
	}
}

// elapsed is how long a service has been up, or a task took.
func elapsed(node board.Node) string {
	if node.Start.IsZero() {
		return ""
	}
	return elapsedText(node.Start, node.End)
}

// elapsedText formats the time from start to end. A zero end means now, and then
// digits that would flicker are left out.
func elapsedText(start, end time.Time) string {
	if !end.IsZero() {
		return display.Duration(end.Sub(start))
	}
	if since := time.Since(start); since < time.Minute {
		return fmt.Sprintf("%ds", int(since.Seconds()))
	}
	return display.Duration(time.Since(start))
}
