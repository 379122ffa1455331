// Package writes tells a program's own changes to files from everyone else's. It
// goes only by proof from the kernel, and so claims nothing on systems that give none.
package writes

import "devctl/sys/glob"

// Known maps a file's path to its state right after a write that was the
// program's own. If it is still in that state, nobody has written to it since.
type Known map[string]glob.Stat
