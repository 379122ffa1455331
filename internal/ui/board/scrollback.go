package board

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	// keptLines is the least number of recent lines kept for each service and task.
	keptLines = 5000

	// maxLineBytes is how many bytes of a line are shown.
	maxLineBytes = 4096
)

// A Line is one line of output, masked and with no control characters.
type Line struct {
	ID       int       `json:"id"`                 // later lines have greater ones
	Replaces int       `json:"replaces,omitempty"` // the ID that it first had, while it was unfinished
	Source   string    `json:"source"`
	Time     time.Time `json:"time"`
	Notice   bool      `json:"notice,omitempty"` // it is devctl's own
	Spans    []Span    `json:"spans"`
	Text     string    `json:"-"` // that of the Spans
	// Place is set on a line that was read from disk. Around takes it.
	Place string `json:"place,omitempty"`

	run string // the id in the history of the run that printed it, or ""
}

// Lines are in the order of their IDs.
type Lines []*Line

// Select returns those of one source, or with "" of all, that hold search in any
// letter case.
func (lines Lines) Select(source, search string) Lines {
	if source == "" && search == "" {
		return lines
	}
	search = strings.ToLower(search)
	var found Lines
	for _, line := range lines {
		if (source == "" || line.Source == source) && (search == "" || strings.Contains(strings.ToLower(line.Text), search)) {
			found = append(found, line)
		}
	}
	return found
}

// Before counts the lines whose IDs are less than id.
func (lines Lines) Before(id int) int {
	n, _ := slices.BinarySearchFunc(lines, id, func(line *Line, id int) int { return line.ID - id })
	return n
}

// A scrollback is the lines that are kept in memory. It never changes an element of
// a slice that it has handed out.
type scrollback struct {
	lines   Lines
	quota   quota
	lastID  int
	writers map[channel]carry
}

// A carry is what one line of a channel leaves for the next.
type carry struct {
	style Style
	id    int    // of a line that was shown before its newline arrived, or 0
	first int    // the first of the IDs that it has had
	raw   string // that line so far
}

func (h *scrollback) add(entries []entry, m masker) {
	if h.writers == nil {
		h.writers = map[channel]carry{}
	}
	for _, e := range entries {
		last := h.writers[e.channel]
		if last.id != 0 {
			h.remove(last.id)
		}
		h.lastID++
		raw := e.text
		if !e.restates {
			raw = last.raw + raw
		}
		shown := raw
		if e.partial {
			shown = m.withhold(raw)
		}
		spans, style := m.spans(shown, last.style)
		switch {
		case e.partial && (e.restates || len(raw) < maxEntryBytes):
			h.writers[e.channel] = carry{last.style, h.lastID, cmp.Or(last.first, h.lastID), raw}
		case style == Style{} || e.notice:
			delete(h.writers, e.channel)
		default:
			h.writers[e.channel] = carry{style: style}
		}
		line := e.line(shorten(spans))
		line.ID, line.Replaces = h.lastID, last.first
		h.lines = append(h.lines, line)
		if h.quota.count(e.source) {
			h.lines = trim(&h.quota, h.lines, func(line *Line) string { return line.Source })
		}
	}
}

func (h *scrollback) remove(id int) {
	if i := h.lines.Before(id); i < len(h.lines) && h.lines[i].ID == id {
		h.quota[h.lines[i].Source]--
		h.lines = slices.Concat(h.lines[:i], h.lines[i+1:])
	}
}

func shorten(spans []Span) []Span {
	room := maxLineBytes
	for i, span := range spans {
		if len(span.Text) <= room {
			room -= len(span.Text)
			continue
		}
		for !utf8.RuneStart(span.Text[room]) {
			room--
		}
		return append(slices.Clone(spans[:i]), Span{strings.Clone(span.Text[:room]), span.Style}, Span{" … (`devctl logs` has the rest)", Style{Dim: true}})
	}
	return spans
}

// A quota counts lines by source, so that a noisy one pushes out only its own.
type quota map[string]int

// count reports whether it is time to trim.
func (q *quota) count(source string) bool {
	if *q == nil {
		*q = quota{}
	}
	(*q)[source]++
	return (*q)[source] >= 2*keptLines
}

// trim returns a new slice with the last keptLines items of each source.
func trim[T any](q *quota, items []T, source func(T) string) []T {
	kept := make([]T, 0, len(items))
	for _, item := range items {
		if name := source(item); (*q)[name] > keptLines {
			(*q)[name]--
		} else {
			kept = append(kept, item)
		}
	}
	return kept
}
