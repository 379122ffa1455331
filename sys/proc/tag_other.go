//go:build !linux

package proc

import "slices"

// A tag marks a process and all that it starts. Only Linux has the means.
type tag uint64

func newTag() tag         { return 0 }
func (tag) apply(int)     {}
func (tag) isOn(int) bool { return false }

// Untag has nothing to take away.
func Untag(int) {}

// MayBeOrphanOf reports whether the process could be a descendant of a Container's
// owner that Descends misses: its line of parents is cut, and began after the owner.
func (id ID) MayBeOrphanOf(owner ID) bool {
	const launchd = 1
	root, alive := owner.look()
	line := slices.DeleteFunc(lineage(id), func(e entry) bool { return e.PID <= launchd })
	return alive && len(line) > 0 && line[len(line)-1].born >= root.born && !slices.ContainsFunc(line, entry.daemon)
}
