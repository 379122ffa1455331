package board

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

const tabWidth = 8

// A Span is printable text in one style.
type Span struct {
	Text string `json:"text"`
	Style
}

// A Style is how a program asked for its text to look. A colour is "", a
// number of the 256-colour palette, or #rrggbb.
type Style struct {
	Colour     string `json:"colour,omitempty"`
	Background string `json:"background,omitempty"`
	Bold       bool   `json:"bold,omitempty"`
	Dim        bool   `json:"dim,omitempty"`
	Italic     bool   `json:"italic,omitempty"`
	Underline  bool   `json:"underline,omitempty"`
	Inverse    bool   `json:"inverse,omitempty"`
}

func join(spans []Span) string {
	if len(spans) == 1 {
		return spans[0].Text
	}
	var text strings.Builder
	for _, span := range spans {
		text.WriteString(span.Text)
	}
	return text.String()
}

// parse keeps a line's text and colours. Every other control is dropped, so that
// output can't move the cursor, retitle the window or set the clipboard. After a
// carriage return the line begins anew, as a progress bar means it to. It begins in
// the style that the line before left, and returns the one that it leaves.
func parse(raw string, style Style) ([]Span, Style) {
	if raw != "" && isPlain(raw) {
		return []Span{{raw, style}}, style
	}
	line := lineBuilder{style: style}
	for raw != "" {
		r, size := utf8.DecodeRuneInString(raw)
		switch {
		case r == ansi.ESC:
			size = escapeLength(raw)
			if sequence := raw[:size]; strings.HasPrefix(sequence, "\x1b[") && strings.HasSuffix(sequence, "m") {
				line.flush()
				line.style.apply(sequence[2 : size-1])
			}
		case r == '\r':
			line.returned = true
		case r == '\t':
			line.write(' ')
			for line.column%tabWidth != 0 {
				line.write(' ')
			}
		case r == '\b' && len(line.text) > 0:
			line.text, line.column = line.text[:len(line.text)-1], line.column-1
		case !unicode.IsControl(r):
			line.write(r)
		}
		raw = raw[size:]
	}
	line.flush()
	return line.spans, line.style
}

func isPlain(raw string) bool {
	for _, r := range raw {
		if (r < ' ' || r > '~') && (unicode.IsControl(r) || r == utf8.RuneError) {
			return false
		}
	}
	return true
}

type lineBuilder struct {
	spans    []Span
	text     []rune // since the last span
	style    Style
	column   int
	returned bool
}

func (l *lineBuilder) write(r rune) {
	if l.returned {
		*l = lineBuilder{style: l.style}
	}
	l.text, l.column = append(l.text, r), l.column+1
}

func (l *lineBuilder) flush() {
	if len(l.text) > 0 {
		l.spans, l.text = append(l.spans, Span{string(l.text), l.style}), l.text[:0]
	}
}

// escapeLength measures the ECMA-48 sequence that text begins with.
func escapeLength(text string) int {
	through := func(from int, last func(byte) bool) int {
		for i := from; i < len(text); i++ {
			if last(text[i]) {
				return i + 1
			}
		}
		return len(text)
	}
	switch {
	case len(text) == 1 || text[1] < ' ' || text[1] > '~':
		return 1
	case text[1] == '[':
		return through(2, func(c byte) bool { return c >= '@' && c <= '~' })
	case strings.IndexByte("]PX^_", text[1]) >= 0: // a string, up to BEL or the next sequence
		end := through(2, func(c byte) bool { return c == ansi.BEL || c == ansi.ESC })
		if text[end-1] == ansi.ESC {
			end--
		}
		return end
	}
	return through(1, func(c byte) bool { return c >= '0' })
}

// apply takes the parameters of a graphics sequence.
func (s *Style) apply(parameters string) {
	for rest := strings.Split(parameters, ";"); len(rest) > 0; {
		parts := strings.Split(rest[0], ":")
		rest = rest[1:]
		code, err := strconv.Atoi("0" + parts[0])
		switch {
		case err != nil:
			return // a private sequence
		case code == 38:
			s.Colour, rest = colourAfter(parts, rest)
		case code == 48:
			s.Background, rest = colourAfter(parts, rest)
		case code == 58: // an underline's
			_, rest = colourAfter(parts, rest)
		case code == 4 && len(parts) > 1:
			s.Underline = parts[1] != "0"
		default:
			s.set(code)
		}
	}
}

func (s *Style) set(code int) {
	switch code {
	case 0:
		*s = Style{}
	case 1:
		s.Bold = true
	case 2:
		s.Dim = true
	case 22:
		s.Bold, s.Dim = false, false
	case 3, 23:
		s.Italic = code == 3
	case 4, 24:
		s.Underline = code == 4
	case 7, 27:
		s.Inverse = code == 7
	case 39:
		s.Colour = ""
	case 49:
		s.Background = ""
	}
	switch tens, hue := code/10, code%10; {
	case hue > 7:
	case tens == 3:
		s.Colour = strconv.Itoa(hue)
	case tens == 4:
		s.Background = strconv.Itoa(hue)
	case tens == 9:
		s.Colour = strconv.Itoa(hue + 8)
	case tens == 10:
		s.Background = strconv.Itoa(hue + 8)
	}
}

// colourAfter reads a colour from a parameter's own parts, or else from the parameters that follow.
func colourAfter(parts, following []string) (colour string, rest []string) {
	switch len(parts) {
	case 1:
		return extendedColour(following)
	case 6: // with a colour space, which nobody fills in
		parts = slices.Delete(parts, 2, 3)
	}
	colour, _ = extendedColour(parts[1:])
	return colour, following
}

// extendedColour reads "5 N" or "2 R G B".
func extendedColour(words []string) (colour string, rest []string) {
	level := func(i int) uint64 {
		n, _ := strconv.ParseUint(words[i], 10, 8) // 0 or 255 for what is no level
		return n
	}
	switch {
	case len(words) >= 2 && words[0] == "5":
		return strconv.FormatUint(level(1), 10), words[2:]
	case len(words) >= 4 && words[0] == "2":
		return fmt.Sprintf("#%02x%02x%02x", level(1), level(2), level(3)), words[4:]
	}
	return "", nil
}
