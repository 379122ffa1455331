// Package display formats output for people: colours, tables and progress.
package display

import (
	"fmt"
	"hash/fnv"
	"os"
	"time"

	"golang.org/x/term"
)

// A Style is the parameter of an ANSI graphics sequence.
type Style string

// The styles. They use the terminal's own palette, which suits its background.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// StyleOf gives a name a colour, the same one every time, and never red.
func StyleOf(name string) Style {
	const blue, magenta, brightBlue, brightMagenta, brightCyan = "34", "35", "94", "95", "96"
	palette := [...]Style{Cyan, magenta, blue, Yellow, Green, brightCyan, brightMagenta, brightBlue}
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return palette[hash.Sum32()%uint32(len(palette))]
}

// A Screen is what a stream can show.
type Screen struct {
	Live   bool // it is a terminal that can move its cursor
	colour bool
}

// For returns what a stream can show, respecting NO_COLOR.
func For(file *os.File) Screen {
	live := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableSequences(file)
	return Screen{Live: live, colour: live && os.Getenv("NO_COLOR") == ""}
}

// Paint returns text in a style, if the screen has colours.
func (s Screen) Paint(style Style, text string) string {
	if !s.colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Size is the size of a terminal, or 80 by 24 for anything else.
func Size(file *os.File) (columns, rows int) {
	if columns, rows, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 && rows > 0 {
		return columns, rows
	}
	return 80, 24
}

// Duration formats d briefly, as in "850ms", "1.2s" and "3m05s".
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", int(d.Minutes()), int(d.Seconds())%60)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh%02dm", int(d.Hours()), int(d.Minutes())%60)
	}
	return fmt.Sprintf("%dd", int(d.Hours())/24)
}
