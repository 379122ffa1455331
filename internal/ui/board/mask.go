package board

import (
	"slices"
	"strings"
	"time"

	"devctl/sys/redact"
)

// secretBytes bounds the memory for secrets, as a recipe's tokens keep coming.
const secretBytes = 1 << 20

// A masker hides the secrets of the past too, since a log outlasts the service
// that was given one.
type masker struct {
	off      bool
	known    redact.Known // any goroutine may add to it
	asked    time.Time    // when the stack was last asked for them
	values   []string     // those that redactor has
	redactor *redact.Redactor
}

// refresh takes up what has become known.
func (m *masker) refresh() {
	if values := m.known.Values(); !slices.Equal(values, m.values) {
		m.values, m.redactor = values, redact.NewRedactor(values...)
	}
}

func (m *masker) mask(text string) string {
	if m.off {
		return text
	}
	return redact.MaskURLs(m.redactor.Redact(text))
}

// spans makes a line of output fit to show.
func (m *masker) spans(raw string) []Span {
	spans := parse(m.mask(raw))
	// Colours may have been in the middle of a secret; then they have to go.
	if plain := join(spans); plain != raw {
		if masked := m.mask(plain); masked != plain {
			return []Span{{Text: masked}}
		}
	}
	return spans
}

// text makes a message fit to show. It may have several lines.
func (m *masker) text(raw string) string {
	lines := strings.Split(strings.TrimRight(raw, "\n"), "\n")
	for i, line := range lines {
		lines[i] = join(m.spans(line))
	}
	return strings.Join(lines, "\n")
}
