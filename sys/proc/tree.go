package proc

import (
	"math/rand/v2"
	"os"
	"strconv"
)

// Program is what Tree.Start starts.
type Program struct {
	Path  string
	Args  []string // with the program's name
	Dir   string
	Env   []string
	Stdio [3]*os.File
	// Extra are descriptors 3 and up, with nil for one that is closed. Windows passes none.
	Extra []*os.File

	// Foreground keeps it in the caller's process group, and so on its terminal.
	Foreground bool
	// WantsTerminal, if set, is called if a program that is not in the foreground
	// gets stopped for using the terminal. Since nothing would ever wake it, its
	// group then gets TERM, and KILL if it lingers. Windows stops no program.
	WantsTerminal func()
	// Limits apply to the program alone. Windows has none.
	Limits Limits
	// CommandLine, on Windows, is passed in place of Args.
	CommandLine string
}

// Limits are what a shell's umask and ulimit set. The zero value inherits the caller's.
type Limits struct {
	Umask     *int          `json:"umask"`
	Resources map[int]Limit `json:"resources"` // by RLIMIT number
}

// Limit is one resource's limit.
type Limit struct{ Soft, Hard uint64 }

// Inherited reports whether the limits change nothing.
func (l Limits) Inherited() bool { return l.Umask == nil && len(l.Resources) == 0 }

// newMarker returns a NAME=value pair that no other owner has.
func newMarker(name string) string {
	return name + "=" + strconv.FormatUint(rand.Uint64(), 36) + strconv.FormatUint(rand.Uint64(), 36)
}
