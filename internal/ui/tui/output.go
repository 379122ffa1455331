package tui

import (
	"bytes"
	"os"

	"github.com/charmbracelet/x/ansi"
)

const (
	clearScreen  = ansi.CursorHomePosition + ansi.EraseEntireScreen
	resetMargins = "\x1b[r"
)

// output is the terminal, with the scrolling margins reset at each full repaint.
// The renderer ends a frame by setting them to the height that it knows. If the
// window has just grown, they would stay so, and garble all that follows.
type output struct{ *os.File }

func (o output) Write(frame []byte) (int, error) {
	if _, err := o.File.Write(bytes.ReplaceAll(frame, []byte(clearScreen), []byte(resetMargins+clearScreen))); err != nil {
		return 0, err
	}
	return len(frame), nil
}
