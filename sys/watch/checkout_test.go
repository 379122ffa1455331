package watch

import "testing"

func TestNestedCheckoutsAreNotWatched(t *testing.T) {
	p := newProject(t, ".git/HEAD", "a.js", "old/.git", "old/a.js", "new/a.js")
	p.start("**/*.js", "")
	p.write("old/a.js", "a.js")
	p.expect("a.js")

	// A folder that becomes a checkout leaves the selection, and returns when it ceases to be one.
	p.write("new/.git")
	p.expect("new/a.js")
	p.write("new/a.js", "new/b.js")
	p.expect()
	p.remove("new/.git")
	p.expect("new/a.js", "new/b.js")
}
