package fresh

import (
	"slices"
	"strings"

	"devctl/sys/prose"
)

// A Section is one of a fingerprint's lists.
type Section uint8

// The sections.
const (
	Sources Section = iota
	Settings
	Outputs
)

// A Change is one part in which two fingerprints differ.
type Change struct {
	Section        Section
	Name           string
	Added, Removed bool
}

// Changes are the reasons why a node is not current.
type Changes []Change

// Compare lists how now differs from then: in sources, settings and outputs,
// in that order. A node is current exactly if the list is empty.
func Compare(then, now Fingerprint) Changes {
	return slices.Concat(
		diff(Sources, then.Sources, now.Sources, alike),
		diff(Settings, then.Settings, now.Settings, alike),
		diff(Outputs, then.Outputs, now.Outputs, alike),
	)
}

func alike(a, b *Part) bool {
	return a.hash == b.hash && a.kind() == b.kind() || a.hash == unknown || b.hash == unknown
}

// diff walks two lists that are sorted by name.
func diff(section Section, before, after []Part, same func(a, b *Part) bool) (changes Changes) {
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(before) > 0 && len(after) > 0 && before[0].Path == after[0].Path:
			if !same(&before[0], &after[0]) {
				changes = append(changes, Change{Section: section, Name: after[0].Path})
			}
			before, after = before[1:], after[1:]
		case len(after) == 0 || len(before) > 0 && before[0].Path < after[0].Path:
			if before[0].hash != unknown {
				changes = append(changes, Change{Section: section, Name: before[0].Path, Removed: true})
			}
			before = before[1:]
		default:
			if after[0].hash != unknown {
				changes = append(changes, Change{Section: section, Name: after[0].Path, Added: true})
			}
			after = after[1:]
		}
	}
	return changes
}

// In returns the changes of one section.
func (cs Changes) In(section Section) Changes {
	return slices.DeleteFunc(slices.Clone(cs), func(c Change) bool { return c.Section != section })
}

// Names lists the parts that changed.
func (cs Changes) Names() []string {
	var names []string
	for _, c := range cs {
		names = append(names, c.Name)
	}
	return names
}

// String names the first few, as in "command, env.MODE changed"; "" for none.
func (cs Changes) String() string {
	if len(cs) == 0 {
		return ""
	}
	return prose.List(cs.Names(), 5) + " changed"
}

// First words the first change, and counts the others of its section, as in
// "src/a.go was added (and 2 more)"; "" for none.
func (cs Changes) First() string {
	if len(cs) == 0 {
		return ""
	}
	text := cs[0].String()
	if more := prose.More(len(cs.In(cs[0].Section)) - 1); more != "" {
		text += " (" + strings.TrimSpace(more) + ")"
	}
	return text
}

func (c Change) String() string {
	switch {
	case c.Section == Outputs && c.Added:
		return "output " + c.Name + " was added"
	case c.Section == Outputs && c.Removed:
		return "output " + c.Name + " is missing"
	case c.Section == Outputs:
		return "output " + c.Name + " was changed"
	case c.Section == Sources && c.Added:
		return c.Name + " was added"
	case c.Section == Sources && c.Removed:
		return c.Name + " was removed"
	}
	return c.Name + " changed"
}
