package outputs

import (
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/windows"

	"devctl/runner/fresh"
)

func mayRun(file fresh.File) bool {
	extension := strings.ToLower(path.Ext(file.Path))
	return extension == ".exe" || extension == ".dll" || extension == ""
}

// isRunning opens the file to write, which changes nothing.
func isRunning(path string) bool {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

// RunningUnder finds none: only Linux lists the running programs by path.
func RunningUnder(string) []string { return nil }
