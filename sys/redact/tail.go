package redact

import (
	"strings"
	"sync"
)

// tailSize is how much output a Tail can give.
const tailSize = 16 << 10

// A Tail is a writer that keeps the end of some output, and gives it back masked.
// It never gives what is left of a secret whose start it has dropped. It is safe
// for concurrent use.
type Tail struct {
	redactor *Redactor
	margin   int // the longest that a secret can be

	mu      sync.Mutex
	kept    []byte
	dropped bool
}

// NewTail returns a Tail that masks values as a Redactor does, and the passwords of URLs.
func NewTail(values ...string) *Tail {
	t := &Tail{redactor: NewRedactor(values...)}
	for _, spelling := range t.redactor.spellings {
		t.margin = max(t.margin, len(spelling))
	}
	return t
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if excess := len(t.kept) - t.margin - tailSize; excess > 0 {
		t.kept, t.dropped = t.kept[excess:], true
	}
	return len(p), nil
}

// LastLine returns the last line that isn't blank, or its last width bytes.
func (t *Tail) LastLine(width int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := MaskURLs(t.redactor.Redact(string(t.kept)))
	if t.dropped {
		text = text[min(t.margin, len(text)):]
	}
	text = strings.TrimSpace(text)
	text = text[strings.LastIndexByte(text, '\n')+1:]
	return strings.ToValidUTF8(text[max(0, len(text)-width):], "")
}
