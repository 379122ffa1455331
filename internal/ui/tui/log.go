package tui

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
)

// widestLabel is the most that sources' names take of a log's width.
const widestLabel = 16

// A logPane shows the end of some lines, or a place that was scrolled back to.
type logPane struct {
	width, height int
	labelWidth    int
	wrap, times   bool
	labels        map[string]string // by source; nil if the lines have only one
	pattern       *regexp.Regexp    // what is marked, or nil
	current       int               // the ID of the line that is pointed at, or 0

	content content
	live    board.Lines
	shown   board.Lines // the live ones, or those that there were when scrolling began
	held    bool        // it is not following

	// While lines are held, the bottom row is in the line with this ID, and has so
	// many of that line's rows below it.
	anchor, below int
}

// A content tells one list of lines from another, in which the IDs mean other lines.
type content struct {
	scope    board.Scope
	ended    bool // the scope's run has
	revision int  // of the search
}

// show keeps the place, unless the content is another.
func (p *logPane) show(live board.Lines, of content) {
	p.live = live
	if of != p.content || !p.held {
		p.content = of
		p.follow()
	}
}

func (p *logPane) follow() { p.held, p.shown = false, p.live }

// pointAt marks a line, and scrolls it to the middle.
func (p *logPane) pointAt(id int) {
	p.current = id
	if index := p.shown.Before(id); index < len(p.shown) {
		p.setBottom(index, -(p.height-len(p.rows(index)))/2)
	}
}

// bottom gives the bottom row, as a line of shown and how many of its rows are below.
func (p *logPane) bottom() (index, below int) {
	if !p.held {
		return len(p.shown) - 1, 0
	}
	return p.shown.Before(p.anchor+1) - 1, p.below
}

// scroll goes down by some rows, or up. Reaching the end, it follows again.
func (p *logPane) scroll(rows int) {
	index, below := p.bottom()
	if index < 0 {
		return
	}
	for below -= rows; below < 0 && index < len(p.shown)-1; below += len(p.rows(index)) {
		index++
	}
	for index > 0 && below >= len(p.rows(index)) {
		below -= len(p.rows(index))
		index--
	}
	p.setBottom(index, below)
}

func (p *logPane) rewind() {
	if len(p.shown) > 0 {
		p.setBottom(0, len(p.rows(0)))
	}
}

// setBottom puts the bottom row at a position, or further down if that is needed to
// fill the pane.
func (p *logPane) setBottom(index, below int) {
	above := -below
	for i := index; i >= 0 && above < p.height; i-- {
		above += len(p.rows(i))
	}
	for below -= max(p.height-above, 0); below < 0 && index < len(p.shown)-1; below += len(p.rows(index)) {
		index++
	}
	if index == len(p.shown)-1 && below <= 0 {
		p.follow()
		return
	}
	p.anchor, p.below, p.held = p.shown[index].ID, below, true
}

// view returns at most a paneful of rows.
func (p *logPane) view() []string {
	index, below := p.bottom()
	var rows []string
	for i := index; i >= 0 && len(rows) < p.height; i-- {
		more := p.rows(i)
		if i == index {
			more = more[:max(len(more)-below, 1)]
		}
		rows = append(more, rows...)
	}
	return rows[max(len(rows)-p.height, 0):]
}

// rows draws one line of shown. There is always at least one.
func (p *logPane) rows(index int) []string {
	line := p.shown[index]
	prefix, indent := " ", " "
	if line.ID == p.current {
		prefix = paint(display.Cyan, "▸")
	}
	if p.times {
		prefix += dim(line.Time.Format(time.TimeOnly + ".000 "))
		indent += fit("", len("15:04:05.000 "))
	}
	if p.labels != nil {
		style := display.StyleOf(line.Source)
		prefix += paint(style, fit(display.OneLine(cmp.Or(p.labels[line.Source], line.Source)), p.labelWidth)+" │ ")
		indent += paint(style, fit("", p.labelWidth)+" │ ")
	}
	width := max(p.width-ansi.StringWidth(prefix), 2)
	rows, room := []string{prefix}, width
	for _, piece := range p.pieces(line) {
		for text := piece.text; text != ""; {
			head := ansi.Truncate(text, room, "")
			if head == "" && room == width { // a cluster wider than the pane
				break
			}
			rows[len(rows)-1] += paint(piece.style, head)
			text, room = text[len(head):], room-ansi.StringWidth(head)
			if text == "" {
				break
			}
			if !p.wrap {
				return []string{ansi.Truncate(rows[0], p.width-1, "") + dim("…")}
			}
			rows, room = append(rows, indent), width
		}
	}
	return rows
}

type piece struct {
	text  string
	style display.Style
}

// pieces cuts a line where its style changes, and where a match begins or ends.
func (p *logPane) pieces(line *board.Line) (pieces []piece) {
	var edges []int // a match lies between each even one and the next
	if p.pattern != nil {
		edges = slices.Concat(p.pattern.FindAllStringIndex(line.Text, -1)...)
	}
	if line.Notice {
		pieces = append(pieces, piece{"[devctl] ", display.Dim})
	}
	at, passed := 0, 0
	for _, span := range line.Spans {
		span.Dim = span.Dim || line.Notice
		for end := at + len(span.Text); at < end; {
			for passed < len(edges) && edges[passed] <= at {
				passed++
			}
			next, style := end, styleOf(span.Style)
			if passed < len(edges) {
				next = min(next, edges[passed])
			}
			if passed%2 == 1 {
				style = matchStyle
			}
			pieces, at = append(pieces, piece{line.Text[at:next], style}), next
		}
	}
	return pieces
}
