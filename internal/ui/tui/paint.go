package tui

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
)

// The styles that display lacks. Like its own, they take the terminal's palette.
const (
	inverse    display.Style = "7"
	matchStyle display.Style = "33;7"
)

// paint leaves it to Bubble Tea to drop what the terminal or NO_COLOR rules out.
func paint(style display.Style, text string) string {
	if style == display.Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[m"
}

func dim(text string) string { return paint(display.Dim, text) }

// toneStyle returns a tone's colour, and a symbol that tells it apart without colour.
func toneStyle(tone board.Tone) (display.Style, string) {
	switch tone {
	case board.Good:
		return display.Green, "●"
	case board.Busy:
		return display.Yellow, "◐"
	case board.Bad:
		return display.Red, "✗"
	}
	return display.Dim, "○"
}

func styleOf(style board.Style) display.Style {
	var codes []string
	for code, set := range [...]bool{1: style.Bold, 2: style.Dim, 3: style.Italic, 4: style.Underline, 7: style.Inverse} {
		if set {
			codes = append(codes, strconv.Itoa(code))
		}
	}
	if style.Colour != "" {
		codes = append(codes, colourCode(30, style.Colour))
	}
	if style.Background != "" {
		codes = append(codes, colourCode(40, style.Background))
	}
	return display.Style(strings.Join(codes, ";"))
}

// colourCode takes a base of 30 for text, or 40 for its background.
func colourCode(base int, colour string) string {
	if hex, ok := strings.CutPrefix(colour, "#"); ok {
		rgb, _ := strconv.ParseUint(hex, 16, 24)
		return fmt.Sprintf("%d;2;%d;%d;%d", base+8, rgb>>16, rgb>>8&0xff, rgb&0xff)
	}
	switch n, _ := strconv.Atoi(colour); {
	case n < 8:
		return strconv.Itoa(base + n)
	case n < 16:
		return strconv.Itoa(base + 60 + n - 8)
	}
	return fmt.Sprintf("%d;5;%s", base+8, colour)
}

// fit cuts or pads text, which may be painted, to a width.
func fit(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(width-ansi.StringWidth(text), 0))
}

// spread puts two texts at the ends of a line. If they don't fit, the left one is cut.
func spread(left, filler, right string, width int) string {
	room := max(width-ansi.StringWidth(right), 0)
	left = ansi.Truncate(left, room, "… ")
	return left + dim(strings.Repeat(filler, room-ansi.StringWidth(left))) + right
}
