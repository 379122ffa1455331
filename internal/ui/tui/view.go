package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/runner"
	"devctl/sys/prose"
)

const (
	leastWidth, leastHeight = 30, 10

	// frameRows are the title, the log's rule, the message and the keys.
	frameRows = 4
)

// A layout is how the screen's rows are shared out.
type layout struct {
	table     table
	tableRows int
	alerts    []string
}

func (m *model) layout() layout {
	l := layout{table: newTable(m.snapshot, m.width)}
	for _, text := range slices.Concat(m.snapshot.Problems, m.node().Remarks) {
		for line := range strings.SplitSeq(ansi.Wrap(text, max(m.width-2, 1), ""), "\n") {
			l.alerts = append(l.alerts, " "+paint(display.Yellow, line))
		}
	}
	if most := m.height / 6; len(l.alerts) > most {
		l.alerts = l.alerts[:most]
		if most > 0 {
			l.alerts[most-1] = ansi.Truncate(l.alerts[most-1], m.width-1, "") + "…"
		}
	}
	if !m.zoomed {
		l.tableRows = max(min(len(l.table.rows), (m.height-frameRows)*11/20), 0)
	}
	return l
}

// arrange sizes the log, and scrolls the table to the selection and the row above it.
func (m *model) arrange() {
	l := m.layout()
	at := l.table.index(m.selected)
	m.top = max(min(m.top, at-1, len(l.table.rows)-l.tableRows), at-l.tableRows+1, 0)
	m.log.width, m.log.height = m.width, max(m.height-frameRows-l.tableRows-len(l.alerts), 0)
	m.log.labelWidth = len("devctl")
	for _, node := range m.snapshot.Nodes {
		if node.Kind == runner.ServiceNode || node.State != "" {
			m.log.labelWidth = min(max(m.log.labelWidth, ansi.StringWidth(node.Name)), widestLabel, m.width/4)
		}
	}
}

func (m *model) draw() tea.View {
	view := tea.View{AltScreen: true}
	if m.width < leastWidth || m.height < leastHeight {
		view.Content = ansi.Wrap("The window is too small; q quits.", max(m.width, 1), "")
		return view
	}
	body := m.body
	if m.showingHelp {
		body = help
	}
	lines := append([]string{m.title()}, body()...)
	lines = append(lines, make([]string, m.height)...)[:m.height-2]
	bottom := m.hints()
	if m.prompt != nil {
		before := " " + paint(display.Bold, display.OneLine(m.prompt.label)) + string(m.prompt.shown()[:m.prompt.cursor])
		before = ansi.TruncateLeft(before, ansi.StringWidth(before)-m.width+1, "")
		bottom, view.Cursor = before+string(m.prompt.shown()[m.prompt.cursor:]), tea.NewCursor(ansi.StringWidth(before), m.height-1)
	}
	lines = append(lines, m.activity(), bottom)
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	view.Content = strings.Join(lines, "\n")
	return view
}

func (m *model) body() (lines []string) {
	l := m.layout()
	for i := range l.tableRows {
		lines = append(lines, l.table.draw(l.table.rows[m.top+i], m.selected))
	}
	lines = append(lines, m.logHeader(len(l.table.rows)-m.top-l.tableRows))
	lines = append(lines, l.alerts...)
	switch rows := m.log.view(); {
	case len(rows) > 0:
		return append(lines, rows...)
	case m.log.search != "":
		return append(lines, dim(" No line matches."))
	case m.node().Kind == runner.TaskNode && m.node().MayPrompt:
		return append(lines, dim(" Enter runs it on the terminal's main screen."))
	case m.node().Kind == runner.TaskNode:
		return append(lines, dim(" Enter runs it, and its output shows here."))
	}
	return append(lines, dim(" No output yet."))
}

func (m *model) title() string {
	instance := m.snapshot.Instance
	facts := []string{"instance " + display.OneLine(instance.Name), fmt.Sprintf("slot %d", instance.Slot)}
	if instance.Label != instance.Name && instance.Label != "" {
		facts = append(facts, "label "+instance.Label)
	}
	if m.snapshot.Profile != "" {
		facts = append(facts, "profile "+m.snapshot.Profile)
	}
	if m.snapshot.Proxy != "" {
		facts = append(facts, "proxy "+m.snapshot.Proxy)
	}
	tones, total := map[board.Tone]int{}, 0
	for _, node := range m.snapshot.Nodes {
		if node.Kind == runner.ServiceNode {
			tones[node.Tone]++
			total++
		}
	}
	var tally string
	if tones[board.Bad] > 0 {
		tally = paint(display.Red, fmt.Sprintf("%d failing", tones[board.Bad])) + dim(" · ")
	}
	if total > 0 {
		tally += fmt.Sprintf("%d of %d up ", tones[board.Good], total)
	}
	name := paint(display.Bold+";"+inverse, " "+display.OneLine(cmp.Or(instance.Project, "devctl"))+" ")
	return spread(name+" "+dim(strings.Join(facts, " · "))+" ", " ", tally, m.width)
}

// logHeader draws the line above the log, with the number of table rows hidden below.
func (m *model) logHeader(hidden int) string {
	node := m.node()
	left := dim("── ") + paint(display.Bold, display.OneLine(cmp.Or(node.Name, "all"))) + " "
	if node.BrowserURL != "" {
		left += paint(display.Cyan, node.BrowserURL) + " "
	}
	if node.Kind == runner.ServiceNode && node.Description != "" {
		left += dim(display.OneLine(node.Description)) + " "
	}
	var notes []string
	if hidden > 0 && !m.zoomed {
		notes = append(notes, dim(fmt.Sprintf("↓ %d more", hidden)))
	}
	if m.log.search != "" {
		notes = append(notes, paint(display.Yellow, ansi.Truncate("/"+m.log.search, m.width/4, "…"))+" "+display.Count(len(m.log.shown), "line"))
	}
	index, _ := m.log.bottom()
	if m.log.held != nil {
		notes = append(notes, paint(display.Yellow, fmt.Sprintf("paused at %d of %d", index+1, len(m.log.shown))))
	} else {
		notes = append(notes, dim("following"))
	}
	return spread(left, "─", " "+strings.Join(notes, dim(" · "))+dim(" ──"), m.width)
}

// activity describes the newest operation in progress, or else the last to end.
func (m *model) activity() string {
	shown := m.flash
	if running := m.inProgress(); shown.text == "" && len(running) > 0 {
		op := running[len(running)-1]
		shown = message{op.Title + " " + elapsedText(op.Start, op.End), board.Busy}
		if len(running) > 1 {
			shown.text += " (" + strings.TrimSpace(prose.More(len(running)-1)) + ")"
		}
		shown.text += detail(op)
	} else if shown.text == "" && len(m.snapshot.Operations) > 0 {
		op := slices.MaxFunc(m.snapshot.Operations, func(a, b board.Operation) int { return a.End.Compare(b.End) })
		shown = message{fmt.Sprintf("%s %s in %s%s", op.Title, op.State, elapsedText(op.Start, op.End), detail(op)), board.ToneOf(op.State)}
	}
	if shown.text == "" {
		return ""
	}
	style, shape := toneStyle(shown.tone)
	return " " + paint(style, shape+" "+shown.text)
}

func detail(op board.Operation) string {
	if op.Detail == "" {
		return ""
	}
	return " · " + display.OneLine(op.Detail)
}

// hints lists the keys that suit the selection, as far as they fit.
func (m *model) hints() string {
	if m.showingHelp {
		return dim(" Any key goes back.")
	}
	keys := []string{"s start", "x stop", "r restart"}
	if node := m.node(); node.Kind == runner.TaskNode {
		keys = []string{"enter run"}
	} else if node.TTY {
		keys = append(keys, "a attach")
	}
	if len(m.inProgress()) > 0 {
		keys = append(keys, "c cancel")
	}
	if m.log.held != nil {
		keys = append(keys, "G follow")
	}
	keys = append(keys, "/ search", "pgup scroll", "z zoom")
	draw := func(keys ...string) (line string) {
		for _, hint := range keys {
			key, does, _ := strings.Cut(hint, " ")
			line += " " + paint(display.Bold, key) + " " + dim(does) + " "
		}
		return line
	}
	always := draw("? help", "q quit")
	for ansi.StringWidth(draw(keys...)+always) > m.width {
		keys = keys[:len(keys)-1]
	}
	return spread(draw(keys...), " ", always, m.width)
}

func help() []string {
	lines := []string{""}
	for _, entry := range [][2]string{
		{"Services and tasks"},
		{"↑ ↓  k j  tab", "select one, or all"},
		{"s  enter", "start the service with what it needs, or run the task"},
		{"x", "stop the service, or cancel the task"},
		{"r", "restart the service and its running dependents"},
		{"c", "cancel what is in progress"},
		{"a", "attach to a service that has tty = true; ctrl+] comes back"},
		{},
		{"Log"},
		{"/", "show only the lines with some text; esc shows all again"},
		{"pgup pgdown", "scroll by a page (also b and space)"},
		{"K J", "scroll by a line (also shift+↑ ↓)"},
		{"g G", "go to the beginning; go to the end and follow"},
		{"z", "give the log the whole window, where ↑ ↓ scroll"},
		{"w t", "wrap long lines; show times"},
		{},
		{"q  ctrl+c", "quit, and leave the stack up"},
	} {
		if keys, does := entry[0], entry[1]; does == "" {
			lines = append(lines, " "+paint(display.Bold, keys))
		} else {
			lines = append(lines, "   "+paint(display.Cyan, fit(keys, 15))+does)
		}
	}
	return lines
}
