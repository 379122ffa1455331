package glob

import "slices"

// A Cursor is a Matcher's view of one folder, for walks that decide name by
// name. It is immutable, and the zero Cursor selects nothing.
type Cursor struct {
	m      *Matcher
	nodes  []*node
	winner rule   // the last rule that matches this folder or one above
	within []rule // all that do
}

// Top returns the cursor above all volumes. Its names are roots, such as "/".
func (m *Matcher) Top() Cursor { return Cursor{m: m, nodes: []*node{m.top}} }

func (c Cursor) hides(name string) bool {
	return name == ".git" || c.m.Hide != nil && c.m.Hide(name)
}

// Enter returns the cursor of a subfolder.
func (c Cursor) Enter(name string) Cursor {
	if c.m == nil {
		return c
	}
	return c.enter(name, c.hides(name))
}

func (c Cursor) enter(name string, hidden bool) Cursor {
	next := Cursor{m: c.m, winner: c.winner, within: slices.Clip(c.within)}
	if hidden && c.m.includes(c.winner) {
		next.winner, next.within = 0, nil
	}
	for _, n := range c.nodes {
		next.arrive(n.literals[name])
		if hidden {
			continue
		}
		if n.loops {
			next.arrive(n)
		}
		for _, e := range n.wildcards {
			if e.matches(name) {
				next.arrive(e.to)
			}
		}
	}
	return next
}

func (c *Cursor) arrive(n *node) {
	for ; n != nil && !slices.Contains(c.nodes, n); n = n.deep {
		c.nodes = append(c.nodes, n)
		for _, end := range n.ends {
			c.winner, c.within = max(c.winner, end.rule), append(c.within, end.rule)
		}
	}
}

// Selects reports whether a file of that name in the folder is selected.
func (c Cursor) Selects(name string) bool {
	return c.m != nil && c.m.includes(c.match(name, func(rule) {}))
}

// match returns the last rule that matches a file. It passes each to found,
// except those that match by a folder above.
func (c Cursor) match(name string, found func(rule)) rule {
	winner, hidden := c.winner, c.hides(name)
	if hidden && c.m.includes(winner) {
		winner = 0
	}
	reach := func(n *node) {
		for _, end := range n.ends {
			if !end.folderOnly {
				winner = max(winner, end.rule)
				found(end.rule)
			}
		}
	}
	for _, n := range c.nodes {
		if to := n.literals[name]; to != nil {
			reach(to)
		}
		for _, e := range n.wildcards {
			if !hidden && len(e.to.ends) > 0 && e.matches(name) {
				reach(e.to)
			}
		}
	}
	return winner
}

// Some reports whether any file under the folder can be selected.
func (c Cursor) Some() bool {
	return c.m != nil && c.m.includes(c.winner) || slices.ContainsFunc(c.nodes, c.selectsBelow)
}

// All reports whether every file under the folder is selected.
func (c Cursor) All() bool {
	return c.m != nil && c.m.includes(c.winner) &&
		!slices.ContainsFunc(c.nodes, func(n *node) bool { return n.lastExclude > c.winner })
}

// selectsBelow reports whether a file further down from n can be selected.
func (c Cursor) selectsBelow(n *node) bool { return n.lastInclude > c.winner }

// Names returns the only names in the folder that matter, possibly with
// repeats. If ok is false any name may, and the folder has to be listed.
func (c Cursor) Names() (names []string, ok bool) {
	if c.m != nil && c.m.includes(c.winner) {
		return nil, false
	}
	for _, n := range c.nodes {
		if n.loops && c.selectsBelow(n) || slices.ContainsFunc(n.wildcards, func(e edge) bool { return c.selectsAtOrBelow(e.to) }) {
			return nil, false
		}
		for name, to := range n.literals {
			if c.selectsAtOrBelow(to) {
				names = append(names, name)
			}
		}
	}
	return names, true
}

// selectsAtOrBelow reports whether a file at n or further down can be selected.
func (c Cursor) selectsAtOrBelow(n *node) bool {
	return c.selectsBelow(n) || slices.ContainsFunc(n.ends, func(end ending) bool {
		return end.rule > c.winner && c.m.includes(end.rule)
	})
}

// Spells reports whether a pattern gives the name literally at this place.
func (c Cursor) Spells(name string) bool {
	return slices.ContainsFunc(c.nodes, func(n *node) bool {
		return n.literals[name] != nil && !n.loops
	})
}

// only reports whether the patterns can reach a name in no other way than by
// spelling it out.
func (c Cursor) only(name string) bool {
	return !c.m.includes(c.winner) && !slices.ContainsFunc(c.nodes, func(n *node) bool {
		return n.loops || slices.ContainsFunc(n.wildcards, func(e edge) bool { return e.matches(name) })
	})
}
