package fresh

import "devctl/sys/glob"

// Observe follows the sources from now until stop, which must come after Record.
// It lets Record tell a source that was touched, or saved once as it was, from
// one that was edited and put back.
func (v *Verdict) Observe() (stop func()) {
	v.writes = observe(v.dir, v.now.Sources)
	return func() { v.writes.stop() }
}

// undisturbed reports whether a source has had no other content since Examine.
func (v *Verdict) undisturbed(before, after *Part) bool {
	switch {
	case before.hash != after.hash || before.kind() != after.kind():
		return false
	case before.Stat == after.Stat:
		return true
	case v.writes != nil:
		return v.writes.atMostOne(glob.Join(v.dir, after.Path))
	}
	// Editors and git replace a file, and a time that was set back hides something.
	return before.Inode == after.Inode && after.Modified > before.Modified
}
