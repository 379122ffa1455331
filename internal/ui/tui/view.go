package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/runner"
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
	timeline  []string
}

func (m *model) layout() layout {
	l := layout{table: newTable(m.rows(), m.width)}
	run, _ := m.snapshot.Run(cmp.Or(m.scope().Run, m.snapshot.Latest))
	for _, text := range slices.Concat(m.snapshot.Problems, m.node().Remarks, run.Warnings) {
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
	switch room := max(m.height-frameRows, 0); {
	case m.zoomed:
	case m.listingRuns:
		l.tableRows = min(len(l.table.rows), room*7/20)
		l.timeline = drawTimeline(m.snapshot.Timeline(m.selectedRun), m.width, room*7/20)
	default:
		l.tableRows = min(len(l.table.rows), room*11/20)
	}
	return l
}

// arrange sizes the log, and scrolls the table to the selection and the row above it.
func (m *model) arrange() {
	l := m.layout()
	at := l.table.index(*m.selection())
	m.top = max(min(m.top, at-1, len(l.table.rows)-l.tableRows), at-l.tableRows+1, 0)
	m.log.width, m.log.height = m.width, max(m.height-frameRows-l.tableRows-len(l.timeline)-len(l.alerts), 0)
	m.log.labels, m.log.labelWidth = nil, len("devctl")
	if m.scope().Source == "" {
		m.log.labels = board.Abbreviate(m.snapshot.Sources(), min(widestLabel, m.width/4))
	}
	for _, label := range m.log.labels {
		m.log.labelWidth = max(m.log.labelWidth, ansi.StringWidth(label))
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
		lines = append(lines, l.table.draw(l.table.rows[m.top+i], *m.selection()))
	}
	lines = append(lines, l.timeline...)
	lines = append(lines, m.logHeader(len(l.table.rows)-m.top-l.tableRows))
	lines = append(lines, l.alerts...)
	switch rows := m.log.view(); {
	case len(rows) > 0:
		return append(lines, rows...)
	case m.search.text != "" && !m.search.answered:
		return append(lines, dim(" Searching…"))
	case m.search.text != "":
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
	if m.snapshot.Branch != "" {
		facts = slices.Insert(facts, 0, m.snapshot.Branch)
	}
	if instance.Label != instance.Name && instance.Label != "" {
		facts = append(facts, "label "+instance.Label)
	}
	if m.snapshot.Profile != "" {
		facts = append(facts, "profile "+m.snapshot.Profile)
	}
	if m.snapshot.Proxy != "" {
		facts = append(facts, "proxy "+m.snapshot.Proxy)
	}
	var tally string
	counts := m.snapshot.Tally
	for _, part := range []struct {
		n     int
		what  string
		style display.Style
	}{{counts.Failing, "failing", display.Red}, {counts.Stale, "stale", display.Yellow}, {counts.Waiting, "waiting", display.Plain}} {
		if part.n > 0 {
			tally += paint(part.style, fmt.Sprint(part.n, " ", part.what)) + dim(" · ")
		}
	}
	if counts.Total > 0 {
		tally += fmt.Sprintf("%d of %d up ", counts.Up, counts.Total)
	}
	name := paint(display.Bold+";"+inverse, " "+display.OneLine(cmp.Or(instance.Project, "devctl"))+" ")
	return spread(name+" "+dim(strings.Join(facts, " · "))+" ", " ", tally, m.width)
}

// logHeader draws the line above the log, with the number of table rows hidden below.
func (m *model) logHeader(hidden int) string {
	node := m.node()
	run, _ := m.snapshot.Run(m.scope().Run)
	left := dim("── ") + paint(display.Bold, display.OneLine(cmp.Or(node.Name, run.Title, "all"))) + " "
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
	switch index, _ := m.log.bottom(); {
	case m.search.text != "":
		notes = append(notes, paint(display.Yellow, ansi.Truncate("/"+m.search.text, m.width/4, "…"))+" "+m.search.progress())
	case m.log.held:
		notes = append(notes, paint(display.Yellow, fmt.Sprintf("paused at %d of %d", index+1, len(m.log.shown))))
	default:
		notes = append(notes, dim("following"))
	}
	return spread(left, "─", " "+strings.Join(notes, dim(" · "))+dim(" ──"), m.width)
}

// activity describes the run that last began or ended.
func (m *model) activity() string {
	shown := m.flash
	if run, found := m.snapshot.Run(m.snapshot.Latest); found && shown.text == "" {
		shown = message{fmt.Sprintf("%s %s in %s", run.Title, run.State, elapsedText(run.Start, run.End)), run.Tone}
		if run.InProgress() {
			shown.text = run.Title + " " + elapsedText(run.Start, run.End)
		} else if time.Since(run.End) >= time.Minute {
			shown.text += ", " + ago(run.End)
		}
		others := slices.DeleteFunc(slices.Clone(m.snapshot.Runs), func(other board.Run) bool { return !other.InProgress() || other.ID == run.ID })
		if len(others) > 0 {
			shown.text += fmt.Sprintf(" (%d more in progress)", len(others))
		}
		shown.text += detail(run)
	}
	if shown.text == "" {
		return ""
	}
	style, shape := toneStyle(shown.tone)
	return " " + paint(style, shape+" "+shown.text)
}

func detail(run board.Run) string {
	if run.Detail == "" {
		return ""
	}
	return " · " + display.OneLine(run.Detail)
}

// hints lists the keys that suit the selection, as far as they fit.
func (m *model) hints() string {
	if m.showingHelp {
		return dim(" Any key goes back.")
	}
	keys := []string{"s start", "x stop", "r restart"}
	switch node := m.node(); {
	case m.search.excerpt != nil:
		keys = []string{"n earlier match", "N later match", "esc back to the matches"}
	case m.search.text != "":
		keys = []string{"↑↓ choose a match", "enter open it", "esc end the search"}
	case m.listingRuns:
		keys = []string{"h back"}
	case node.Kind == runner.TaskNode:
		keys = []string{"enter run"}
	case node.TTY:
		keys = append(keys, "a attach")
	}
	if len(m.inProgress()) > 0 {
		keys = append(keys, "c cancel")
	}
	if m.log.held && m.search.text == "" {
		keys = append(keys, "G follow")
	}
	if !m.listingRuns {
		keys = append(keys, "f find", "h runs")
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
	var lines []string
	for _, entry := range [][2]string{
		{"Services and tasks"},
		{"↑ ↓  k j  tab", "select one, or all"},
		{"f", "find one by typing part of its name"},
		{"h", "list the runs, each with its timeline and output"},
		{"s  enter", "start the service with what it needs, or run the task"},
		{"x", "stop the service, or cancel the task"},
		{"r", "restart the service and its running dependents"},
		{"c", "cancel what is in progress"},
		{"a", "attach to a service that has tty = true; ctrl+] comes back"},
		{},
		{"Log"},
		{"/", "search all of it; enter opens a match, n N the next"},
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
