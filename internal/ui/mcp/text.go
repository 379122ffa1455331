package mcp

import (
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"devctl/internal/stack"
)

// A mask hides secrets in free text. It is never applied to names and states, or
// the password "postgres" would hide the service of that name.
type mask func(string) string

func (m mask) each(texts []string) []string {
	masked := make([]string, len(texts))
	for i, text := range texts {
		masked[i] = m(text)
	}
	return masked
}

func (m mask) status(status *stack.Status) *stack.Status {
	status.ConfigError, status.Warnings = m(status.ConfigError), m.each(status.Warnings)
	for i := range status.Services {
		service := &status.Services[i]
		service.LastError, service.Waiting, service.Reason = m(service.LastError), m(service.Waiting), m(service.Reason)
		if service.Conflict != nil {
			service.Conflict.Command = m(service.Conflict.Command)
		}
	}
	return status
}

var terminalSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(\a|\x1b\\)|[ -/]*[0-~])`)
})

// printed strips terminal sequences from a program's output, and masks it. The
// sequences go first, since one may split a secret.
func (m mask) printed(output []byte) string {
	text := strings.ReplaceAll(string(terminalSequence().ReplaceAll(output, nil)), "\r\n", "\n")
	return strings.ToValidUTF8(m(text), "\uFFFD")
}

// marshal leaves <, > and & as they are, for a reader that sees only the text.
func marshal[T any](value T) (string, error) {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

// maxOutput bounds the bytes of commands' output in one result, and is well under
// what clients let into a model's context.
const maxOutput = 32 << 10

// A tail keeps the end of what is written to it, from any goroutine.
type tail struct {
	mu      sync.Mutex
	data    []byte
	dropped bool
}

func (t *tail) Write(p []byte) (int, error) {
	const kept = 2 * maxOutput // more than is shown, so that a secret is masked whole and then cut
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	if len(t.data) > 2*kept {
		t.data, t.dropped = append([]byte(nil), t.data[len(t.data)-kept:]...), true
	}
	return len(p), nil
}

// last returns at most limit bytes, from the start of a line if there is one.
func (t *tail) last(m mask, limit int) (text string, truncated bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	text = m.printed(t.data)
	if len(text) <= limit && !t.dropped {
		return text, false
	}
	text = text[max(0, len(text)-limit):]
	if _, whole, _ := strings.Cut(text, "\n"); whole != "" {
		text = whole
	}
	return strings.ToValidUTF8(text, ""), true
}
