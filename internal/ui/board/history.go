package board

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"devctl/services/logs"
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
	Replaces int       `json:"replaces,omitempty"` // the unfinished line that it completes
	Source   string    `json:"source"`
	Time     time.Time `json:"time"`
	Notice   bool      `json:"notice,omitempty"` // it is devctl's own
	Spans    []Span    `json:"spans"`
	Text     string    `json:"-"` // that of the Spans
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

// A history is the lines that are kept. It never changes an element of a slice
// that it has handed out.
type history struct {
	lines      Lines
	quota      quota
	lastID     int
	unfinished map[channel]partialLine
}

type channel struct {
	source string
	writer uint32
}

// A partialLine is a line that was shown before its newline arrived.
type partialLine struct {
	id  int
	raw string
}

func (h *history) add(entries []entry, m *masker) {
	if h.unfinished == nil {
		h.unfinished = map[channel]partialLine{}
	}
	for _, e := range entries {
		from := channel{e.source, e.writer}
		begun := h.unfinished[from]
		delete(h.unfinished, from)
		if begun.id != 0 {
			h.remove(begun.id)
		}
		h.lastID++
		raw := begun.raw + e.text
		if e.partial && len(raw) < maxEntryBytes {
			h.unfinished[from] = partialLine{h.lastID, raw}
		}
		spans := shorten(m.spans(raw))
		h.lines = append(h.lines, &Line{h.lastID, begun.id, e.source, e.time, e.stream == logs.Notice, spans, join(spans)})
		if h.quota.count(e.source) {
			h.lines = trim(&h.quota, h.lines, func(line *Line) string { return line.Source })
		}
	}
}

func (h *history) remove(id int) {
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
