package watch

import (
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// A selection is a Spec's view of one folder.
type selection struct{ include, ignore []glob.Cursor }

// compile returns the view from above all volumes.
func compile(spec Spec) (selection, error) {
	var s selection
	for i, set := range slices.Concat(spec.Include, spec.Ignore) {
		m, err := glob.Compile(set.Dir, set.Patterns)
		if err != nil {
			return s, err
		}
		if i < len(spec.Include) {
			m.Hide = noise
			s.include = append(s.include, m.Top())
		} else {
			s.ignore = append(s.ignore, m.Top())
		}
	}
	return s, nil
}

// noise reports whether a name is node_modules, or a file that an editor or a
// file manager keeps for itself.
func noise(name string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
	return name == "node_modules" || name == ".DS_Store" || name == "4913" || // Vim's test of a folder
		hasPrefix("#") && hasSuffix("#") ||
		slices.ContainsFunc([]string{".#", ".~lock.", ".goutputstream-"}, hasPrefix) ||
		slices.ContainsFunc([]string{"~", ".swp", ".swo", ".swx", ".swpx", ".tmp", ".kate-swp", ".crswap", "___jb_tmp___", "___jb_old___"}, hasSuffix)
}

// enter returns the view of a subfolder, and whether anything in it matters.
func (s selection) enter(name string) (selection, bool) {
	return s.enterBy(name, func(c glob.Cursor) glob.Cursor { return c.Enter(name) })
}

// nests reports whether a subfolder is a git checkout that some patterns keep out of.
func (s selection) nests(path string) bool {
	return glob.IsCheckout(path) && slices.ContainsFunc(s.include, func(c glob.Cursor) bool { return c.Nests(path) })
}

// enterNested is enter for such a folder.
func (s selection) enterNested(path string) selection {
	name := filepath.Base(path)
	next, _ := s.enterBy(name, func(c glob.Cursor) glob.Cursor {
		if c.Nests(path) {
			return c.EnterNested(name)
		}
		return c.Enter(name)
	})
	return next
}

func (s selection) enterBy(name string, enter func(glob.Cursor) glob.Cursor) (selection, bool) {
	next := selection{entered(s.include, enter), entered(s.ignore, func(c glob.Cursor) glob.Cursor { return c.Enter(name) })}
	return next, len(next.include) > 0 && !slices.ContainsFunc(next.ignore, glob.Cursor.All)
}

func entered(cursors []glob.Cursor, enter func(glob.Cursor) glob.Cursor) []glob.Cursor {
	var live []glob.Cursor
	for _, c := range cursors {
		if c = enter(c); c.Some() {
			live = append(live, c)
		}
	}
	return live
}

func (s selection) selects(name string) bool {
	selects := func(c glob.Cursor) bool { return c.Selects(name) }
	return slices.ContainsFunc(s.include, selects) && !slices.ContainsFunc(s.ignore, selects)
}

func (s selection) spells(name string) bool {
	return slices.ContainsFunc(s.include, func(c glob.Cursor) bool { return c.Spells(name) })
}

// names returns the only names that matter; if ok is false, any may.
func (s selection) names() (names []string, ok bool) {
	for _, c := range s.include {
		some, ok := c.Names()
		if !ok {
			return nil, false
		}
		names = append(names, some...)
	}
	slices.Sort(names)
	return slices.Compact(names), true
}
