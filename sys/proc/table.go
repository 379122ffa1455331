package proc

import (
	"context"
	"errors"
	"os"
	"slices"
)

// entry is one row of the system's process table.
type entry struct {
	ID
	born    uint64 // orders processes by start, in the system's own unit
	parent  int
	group   int // 0 on Windows
	session int // 0 on Windows
	dead    bool
}

// carries reports whether the process's environment has the NAME=value pair.
func (e entry) carries(marker string) bool {
	return slices.Contains(environment(e.PID), marker)
}

// lineage returns id and its ancestors, nearest first.
func lineage(id ID) []entry {
	var line []entry
	for e, alive := id.look(); alive; {
		line = append(line, e)
		parent, err := inspect(e.parent)
		// A parent younger than its child is a stranger that has taken over the pid.
		alive = err == nil && parent.born <= e.born && !slices.Contains(line, parent)
		e = parent
	}
	return line
}

// childrenAmong returns a function that gives a process's children in a snapshot of the table.
func childrenAmong(all []entry) func(entry) []entry {
	byParent := map[int][]entry{}
	for _, e := range all {
		byParent[e.parent] = append(byParent[e.parent], e)
	}
	return func(parent entry) []entry {
		return slices.DeleteFunc(slices.Clone(byParent[parent.PID]), func(e entry) bool { return e.born < parent.born })
	}
}

// withDescendants returns the roots and then their descendants, each once, dead ones included.
func withDescendants(children func(entry) []entry, roots ...entry) []entry {
	var found []entry
	seen := map[int]bool{}
	add := func(e entry) {
		if !seen[e.PID] {
			seen[e.PID] = true
			found = append(found, e)
		}
	}
	for _, root := range roots {
		add(root)
	}
	for i := 0; i < len(found); i++ { //nolint:intrange // it grows
		for _, child := range children(found[i]) {
			if !child.daemon() {
				add(child)
			}
		}
	}
	return found
}

// claim says which processes belong to one owner. Their descendants do too.
type claim struct {
	among  func() ([]entry, error) // where to look
	ids    []ID
	groups []int  // process groups that the owner has proved to be its own
	marker string // NAME=value, inherited through the environment
	tag    tag    // inherited too
	since  uint64 // no process born earlier can carry the marker or the tag
}

// marks reports whether the process carries the claim's tag or marker.
func (c claim) marks(e entry) bool {
	return e.born >= c.since && (c.tag.isOn(e.PID) || c.marker != "" && e.carries(c.marker))
}

// find returns the live processes that the claim covers, never the caller or its ancestors.
func (c claim) find() ([]entry, error) {
	all, err := c.among()
	if err != nil || len(all) == 0 {
		return nil, err
	}
	own := lineage(Self())
	isOwn := func(e entry) bool {
		return slices.ContainsFunc(own, func(o entry) bool { return o.ID == e.ID })
	}
	// A daemon started from inside the tree inherits the marker, and passes it on.
	underDaemon := func(e entry) bool {
		return slices.ContainsFunc(lineage(e.ID), func(a entry) bool { return !isOwn(a) && a.daemon() })
	}
	ids := map[ID]bool{}
	for _, id := range c.ids {
		ids[id] = true
	}
	var roots []entry
	for _, e := range all {
		if e.dead || isOwn(e) {
			continue
		}
		if ids[e.ID] || slices.Contains(c.groups, e.group) || c.marks(e) && !underDaemon(e) {
			roots = append(roots, e)
		}
	}
	found := withDescendants(childrenAmong(all), roots...)
	return slices.DeleteFunc(found, func(e entry) bool { return e.dead || e.PID == os.Getpid() }), nil
}

// end kills all that the claim covers, waits until it is gone, and counts it.
//
// It freezes what it finds until a look finds no more, and only then kills:
// killing at once would cut the way to a child forked since the look.
func (c claim) end(ctx context.Context) (ended int, err error) {
	c.ids = slices.Clone(c.ids)
	seen := map[ID]bool{}
	var frozen []ID
	for {
		found, lookErr := c.find()
		before := len(frozen)
		for _, e := range found {
			if !seen[e.ID] {
				seen[e.ID] = true
				e.freeze()
				frozen = append(frozen, e.ID)
				c.ids = append(c.ids, e.ID)
			}
		}
		if len(frozen) > before && ctx.Err() == nil {
			continue
		}
		if len(frozen) == 0 {
			return ended, errors.Join(err, lookErr)
		}
		killed, killErr := killAndWait(ctx, frozen)
		ended, err, frozen = ended+killed, errors.Join(err, killErr), nil
		if ctx.Err() != nil {
			return ended, err
		}
	}
}

// killAndWait doesn't wait for a process that it may not kill, such as one under sudo.
func killAndWait(ctx context.Context, ids []ID) (killed int, err error) {
	var dying []ID
	for _, id := range ids {
		if killErr := id.Kill(); killErr != nil {
			err = errors.Join(err, killErr)
		} else {
			dying = append(dying, id)
		}
	}
	for _, id := range dying {
		if waitErr := id.Wait(ctx); waitErr != nil {
			return len(dying), errors.Join(err, waitErr)
		}
	}
	return len(dying), err
}
