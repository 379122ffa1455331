package tui

import (
	"cmp"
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
	widestName = 40
)

// A column is one of those that follow a service's state.
type column struct {
	title  string
	width  int
	number bool // it is aligned to the right
	cell   func(board.Node) string
}

// A table is the services and tasks, or the runs, laid out for a width.
type table struct {
	width, nameWidth, stateWidth int
	names                        map[string]string // cut to fit
	columns                      []column
	rows                         []row
}

// A row is a heading, a node, a run, or with none of those, the top row.
type row struct {
	heading runner.Kind
	node    board.Node
	run     board.Run
	top     string // its name
}

// runHeading heads the runs, as a kind heads its nodes.
const runHeading runner.Kind = "run"

func (r row) key() string { return r.node.Name + r.run.ID }

// rows lists what the table has.
func (m *model) rows() (rows []row) {
	if m.listingRuns {
		rows = []row{{top: "start-up"}, {heading: runHeading}}
		for _, run := range m.snapshot.Runs {
			rows = append(rows, row{run: run})
		}
		return rows
	}
	if m.filter == "" {
		rows = []row{{top: "all"}}
	}
	var kind runner.Kind
	for _, node := range m.snapshot.Nodes {
		if node.Kind == runner.RecipeNode || !board.Fits(node.Name, m.filter) {
			continue
		}
		if node.Kind != kind {
			rows, kind = append(rows, row{heading: node.Kind}), node.Kind
		}
		rows = append(rows, row{node: node})
	}
	return rows
}

func newTable(rows []row, width int) table {
	t := table{width: width, nameWidth: len("SERVICE"), stateWidth: len("restarting"), rows: rows}
	portsWidth := len("PORTS")
	var names []string
	for _, r := range rows {
		names = append(names, r.node.Name)
		t.nameWidth, portsWidth = max(t.nameWidth, ansi.StringWidth(r.node.Name+r.top)), max(portsWidth, len(ports(r.node)))
		t.stateWidth = max(t.stateWidth, ansi.StringWidth(stateOf(r.node)))
	}
	t.nameWidth = min(t.nameWidth, widestName, width/3)
	t.names = board.Abbreviate(names, t.nameWidth)
	t.columns = []column{
		{"HEALTH", len("unhealthy"), false, health},
		{"PORTS", len("65535 …"), false, ports},
		{"RESTARTS", len("RESTARTS"), true, restarts},
		{"CPU", len("100%"), true, cpu},
		{"MEM", len("999M"), true, memory},
		{"UP", len("59m59s"), true, elapsed},
	}
	spare := func() int {
		spare := width - markWidth - t.nameWidth - 1 - t.stateWidth - 1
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

func (t table) index(key string) int {
	return slices.IndexFunc(t.rows, func(r row) bool { return r.heading == "" && r.key() == key })
}

func (t table) draw(r row, selected string) string {
	switch r.heading {
	case runner.ServiceNode:
		return dim(fit("", markWidth) + t.begin("SERVICE", "STATE") + t.cells(func(c column) string { return c.title }))
	case runner.TaskNode:
		return dim(fit("", markWidth) + t.begin("TASK", "LAST RUN"))
	case runHeading:
		return dim(fit("", markWidth) + runCells("BEGAN", "RESULT", "TOOK") + "RUN")
	}
	pointer, style := "   ", display.Plain
	if r.key() == selected {
		pointer, style = paint(display.Cyan, " ▸ "), display.Bold+";"+display.Cyan
	}
	name := paint(style, display.OneLine(t.names[r.node.Name]+r.run.Title+r.top))
	tone, shape := toneStyle(cmp.Or(r.node.Tone, r.run.Tone))
	var text string
	switch node, run := r.node, r.run; {
	case node.Kind == runner.ServiceNode:
		text = t.begin(name, stateOf(node)) + t.cells(func(c column) string { return c.cell(node) })
	case node.Kind == runner.TaskNode:
		took := ""
		if (node.Tone != board.Idle || node.Stale) && node.State != string(runner.Skipped) {
			took = elapsed(node)
		}
		text = t.begin(name, stateOf(node)) + " " + fit(took, len("59m59s")) + " " + dim(fit(ago(node.End), len("59m ago"))+" "+display.OneLine(cmp.Or(strings.Join(node.Remarks, "; "), node.Description)))
	case run.ID != "":
		text = runCells(began(run.Start), paint(tone, string(run.State)), elapsedText(run.Start, run.End)) + name + dim(detail(run))
	default:
		text, shape = name, "≡"
	}
	return ansi.Truncate(pointer+paint(tone, shape)+" "+text, t.width, "…")
}

// stateOf paints a node's state, with what qualifies it.
func stateOf(node board.Node) string {
	tone, _ := toneStyle(node.Tone)
	state := paint(tone, node.State)
	if node.Stale {
		state += paint(display.Yellow, " stale")
	} else if node.Kind == runner.ServiceNode && len(node.Remarks) > 0 && node.Tone != board.Bad && node.Tone != board.Busy {
		state += paint(display.Yellow, " !")
	}
	if node.Lazy {
		state += paint(display.Cyan, " lazy")
	}
	return state
}

func runCells(began, result, took string) string {
	return fit(began, len("15:04:05")) + "  " + fit(result, len("interrupted")) + " " + fit(took, len("59m59s")) + "  "
}

// began gives a time of today, or else its date.
func began(start time.Time) string {
	if start.Format(time.DateOnly) != time.Now().Format(time.DateOnly) {
		return start.Format("2 Jan")
	}
	return start.Format(time.TimeOnly)
}

// ago is "" for a zero time.
func ago(end time.Time) string {
	switch since := time.Since(end); {
	case end.IsZero():
		return ""
	case since < time.Minute:
		return "now"
	case since < time.Hour:
		return fmt.Sprintf("%dm ago", since/time.Minute)
	case since < 48*time.Hour:
		return fmt.Sprintf("%dh ago", since/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", since/(24*time.Hour))
	}
}

func (t table) begin(name, state string) string {
	return fit(name, t.nameWidth) + " " + fit(state, t.stateWidth)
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
