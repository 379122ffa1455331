package redact

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// minSecretLength keeps values such as "1", "dev" and "false" from masking
// half of every message.
const minSecretLength = 6

// A Redactor masks known values wherever they appear. It is safe for
// concurrent use, and a nil one masks nothing.
type Redactor struct {
	spellings []string
}

// NewRedactor returns a Redactor for values: as they are, as a URL or a quoted
// string spells them, and line by line. It ignores values too short to mean
// anything.
func NewRedactor(values ...string) *Redactor {
	var spellings []string
	for _, value := range values {
		if len(value) < minSecretLength {
			continue
		}
		quoted := strconv.Quote(value)
		spellings = append(spellings, value, url.QueryEscape(value), url.PathEscape(value), quoted[1:len(quoted)-1])
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= minSecretLength {
				spellings = append(spellings, line)
			}
		}
	}
	slices.Sort(spellings)
	return &Redactor{slices.Compact(spellings)}
}

// Spellings lists the texts that it masks.
func (r *Redactor) Spellings() []string { return slices.Clone(r.spellings) }

// Redact returns text with Mask in place of the values. Values that overlap
// become one Mask, where replacing them in turn would leave part of one.
func (r *Redactor) Redact(text string) string {
	if r == nil {
		return text
	}
	var hidden []bool
	for _, spelling := range r.spellings {
		for at := 0; ; {
			i := strings.Index(text[at:], spelling)
			if i < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			at += i
			for range len(spelling) {
				hidden[at] = true
				at++
			}
		}
	}
	if hidden == nil {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			out.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			out.WriteString(Mask)
		}
	}
	return out.String()
}
