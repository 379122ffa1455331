package display

import (
	"os"

	"golang.org/x/sys/windows"
)

// enableSequences has a console obey ANSI sequences, and reports whether it can.
func enableSequences(file *os.File) bool {
	var mode uint32
	console := windows.Handle(file.Fd())
	return windows.GetConsoleMode(console, &mode) == nil &&
		windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}
