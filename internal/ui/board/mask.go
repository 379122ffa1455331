package board

import (
	"slices"
	"strings"

	"devctl/sys/redact"
)

// secretBytes bounds the memory for secrets, as a recipe's tokens keep coming.
const secretBytes = 1 << 20

// A masker hides secrets. It never changes, so any goroutine may use it.
type masker struct {
	off      bool
	values   []string
	redactor *redact.Redactor
}

// with returns a masker of other secrets.
func (m masker) with(values []string) masker {
	if slices.Equal(values, m.values) {
		return m
	}
	return masker{m.off, values, redact.NewRedactor(values...)}
}

// withhold drops from an unfinished line what may be the beginning of a secret.
func (m masker) withhold(raw string) string {
	const least = 3 // so little tells nothing
	if m.off {
		return raw
	}
	raw = m.redactor.Redact(raw)
	end := len(raw)
	for _, value := range m.values {
		for n := min(len(value), len(raw)); n >= least; n-- {
			if strings.HasSuffix(raw, value[:n]) {
				end = min(end, len(raw)-n)
				break
			}
		}
	}
	return raw[:min(end, openPassword(raw))]
}

// openPassword gives where a URL at the end of a text goes on with what may be a
// password whose "@" is yet to come, or else the text's length.
func openPassword(text string) int {
	_, address, isURL := strings.Cut(text[strings.LastIndexAny(text, " \t")+1:], "://")
	_, rest, _ := strings.Cut(address, ":")
	if !isURL || strings.ContainsAny(address, "@/") || strings.Trim(rest, "0123456789") == "" { // a port
		return len(text)
	}
	return len(text) - len(rest)
}

func (m masker) mask(text string) string {
	if m.off {
		return text
	}
	return redact.MaskURLs(m.redactor.Redact(text))
}

// spans masks a line of output, and splits it by style, as parse does.
func (m masker) spans(raw string, style Style) ([]Span, Style) {
	spans, style := parse(m.mask(raw), style)
	// A colour sequence may have split a secret. If so, the colours are dropped.
	if plain := join(spans); plain != raw {
		if masked := m.mask(plain); masked != plain {
			return []Span{{Text: masked}}, style
		}
	}
	return spans, style
}

// text masks a message and strips its control characters. It may have several lines.
func (m masker) text(raw string) string {
	lines := strings.Split(strings.TrimRight(raw, "\n"), "\n")
	for i, line := range lines {
		spans, _ := m.spans(line, Style{})
		lines[i] = join(spans)
	}
	return strings.Join(lines, "\n")
}

// texts is text for each, in a new slice.
func (m masker) texts(raw []string) []string {
	masked := make([]string, len(raw))
	for i := range raw {
		masked[i] = m.text(raw[i])
	}
	return masked
}
