package board

import (
	"slices"
	"strings"
	"time"

	"devctl/sys/redact"
)

// secretBytes bounds the memory for secrets, as a recipe's tokens keep coming.
const secretBytes = 1 << 20

// A masker hides secrets. It remembers replaced ones too, since old log lines may hold
// them.
type masker struct {
	off       bool
	known     redact.Known // any goroutine may add to it
	fetchedAt time.Time    // when the stack was last asked for them
	values    []string     // those that redactor has
	redactor  *redact.Redactor
}

// refresh rebuilds the redactor if the known secrets have changed.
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

// spans masks a line of output, and splits it by style.
func (m *masker) spans(raw string) []Span {
	spans := parse(m.mask(raw))
	// A colour sequence may have split a secret. If so, the colours are dropped.
	if plain := join(spans); plain != raw {
		if masked := m.mask(plain); masked != plain {
			return []Span{{Text: masked}}
		}
	}
	return spans
}

// text masks a message and strips its control characters. It may have several lines.
func (m *masker) text(raw string) string {
	lines := strings.Split(strings.TrimRight(raw, "\n"), "\n")
	for i, line := range lines {
		lines[i] = join(m.spans(line))
	}
	return strings.Join(lines, "\n")
}
