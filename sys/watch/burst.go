package watch

import (
	"slices"
	"time"
)

// maxChanged bounds the paths in one burst.
const maxChanged = 100

// A burst is the changes that the caller has not been told of.
type burst struct {
	changes     []change
	first, last time.Time
}

type change struct {
	path            string
	existed, exists bool // before the burst, and now
}

func (b *burst) empty() bool { return len(b.changes) == 0 }

func (b *burst) add(path string, existed, exists bool) {
	b.last = time.Now()
	if b.empty() {
		b.first = b.last
	}
	if i := slices.IndexFunc(b.changes, func(c change) bool { return c.path == path }); i >= 0 {
		b.changes[i].exists = exists
	} else if len(b.changes) < maxChanged {
		b.changes = append(b.changes, change{path, existed, exists})
	}
}

// paths puts files that came and went last: the user saved the file that one of
// them was renamed to.
func (b *burst) paths() []string {
	var lasting, passing []string
	for _, c := range b.changes {
		if c.existed || c.exists {
			lasting = append(lasting, c.path)
		} else {
			passing = append(passing, c.path)
		}
	}
	return append(lasting, passing...)
}
