package display

import (
	"bufio"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Cell is one line of text in a table.
type Cell struct {
	text  string
	style Style
}

// Of makes a Cell.
func (s Style) Of(text string) Cell { return Cell{OneLine(text), s} }

// Text makes a Cell with no style.
func Text(text string) Cell { return Plain.Of(text) }

// OneLine replaces control characters with spaces, so that text can't move the cursor.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.TrimRight(text, "\n"))
}

// A Row is one row of a table. Rows may differ in length.
type Row []Cell

// Heading makes the row that names a table's columns.
func Heading(names ...string) (row Row) {
	for _, name := range names {
		row = append(row, Dim.Of(name))
	}
	return row
}

// A Page buffers text for a stream. Only Flush reports a failure to write.
type Page struct {
	Screen
	out     *bufio.Writer
	started bool
}

// NewPage starts a page.
func NewPage(file *os.File) *Page { return &Page{Screen: For(file), out: bufio.NewWriter(file)} }

// Line adds text and a newline.
func (p *Page) Line(text string) {
	p.started = true
	_, _ = p.out.WriteString(text + "\n")
}

// Warning adds a line that starts with "warning:".
func (p *Page) Warning(text string) { p.Line(p.Paint(Yellow, "warning:") + " " + text) }

// Section adds a title and an indented table, or with no rows, nothing.
func (p *Page) Section(title string, rows []Row) {
	if len(rows) == 0 {
		return
	}
	if p.started {
		p.Line("")
	}
	p.Line(p.Paint(Bold, title))
	p.Table("  ", rows)
}

// Table adds rows with their columns aligned. A row's last cell may run on.
func (p *Page) Table(indent string, rows []Row) {
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell.text))
		}
	}
	for _, row := range rows {
		var text strings.Builder
		for i, cell := range row {
			text.WriteString(p.Paint(cell.style, cell.text))
			if i < len(row)-1 && widths[i] > 0 {
				text.WriteString(strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell.text)+2))
			}
		}
		p.Line(strings.TrimRight(indent+text.String(), " "))
	}
}

// Flush writes what has been added.
func (p *Page) Flush() error { return p.out.Flush() }
