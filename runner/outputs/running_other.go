//go:build unix && !linux

package outputs

import (
	"encoding/binary"
	"os"

	"devctl/runner/fresh"
)

func mayRun(file fresh.File) bool { return file.Mode&0o111 != 0 }

// isRunning takes every Mach-O file to be. macOS lets one be written while it
// runs, and then kills the processes of both the old program and the new.
func isRunning(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const thin, universal = 0xcffaedfe, 0xcafebabe
	var magic uint32
	return binary.Read(file, binary.BigEndian, &magic) == nil && (magic == thin || magic == universal)
}

// RunningUnder finds none: only Linux lists the running programs by path.
func RunningUnder(string) []string { return nil }
