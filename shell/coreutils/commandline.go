package coreutils

import (
	"runtime"
	"slices"
	"strings"
)

// A commandLine gathers arguments for find and xargs, while the system has room for them.
type commandLine struct {
	fixed, added []string
	size         int // of added
}

func argumentsSize(args ...string) (size int) {
	for _, arg := range args {
		size += len(arg) + 1
		if runtime.GOOS == "windows" {
			size += len(`""`)
		}
	}
	return size
}

// fits reports whether there is room for arg. There always is for one.
func (c *commandLine) fits(arg string) bool {
	limit := 128 << 10
	if runtime.GOOS == "windows" {
		limit = 7000 // cmd.exe takes 8191, and a batch file adds its own
	}
	return len(c.added) == 0 || argumentsSize(c.fixed...)+c.size+argumentsSize(arg) <= limit
}

func (c *commandLine) add(arg string) {
	c.added, c.size = append(c.added, arg), c.size+argumentsSize(arg)
}

// take returns the whole command, and starts another.
func (c *commandLine) take() []string {
	args := slices.Concat(c.fixed, c.added)
	c.added, c.size = nil, 0
	return args
}

func replaceIn(args []string, old, with string) []string {
	replaced := make([]string, len(args))
	for i, arg := range args {
		replaced[i] = strings.ReplaceAll(arg, old, with)
	}
	return replaced
}
