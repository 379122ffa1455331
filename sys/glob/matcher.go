package glob

import (
	"path/filepath"
	"slices"
)

// A Matcher is a compiled list of patterns. It is safe for concurrent use.
//
// The patterns form one tree over the names of absolute paths, so a folder has
// one name however patterns reach it, and a thousand literal paths cost no
// more per file than one.
type Matcher struct {
	// Hide, if set before use, picks names that, like .git, only a pattern
	// that spells them out can match.
	Hide func(name string) bool

	dir       string
	patterns  []string
	canonical []string
	targets   []target
	top       *node // its children are the roots of volumes
}

// A rule is a pattern's place in the list, from 1. The highest that matches wins.
type rule int

type node struct {
	literals  map[string]*node
	wildcards []edge
	deep      *node // what follows **
	loops     bool  // this is a ** itself
	ends      []ending
	// The last rules of each kind that end further down.
	lastInclude, lastExclude rule
}

type edge struct {
	segment
	to *node
}

type ending struct {
	rule       rule
	folderOnly bool
}

// Compile prepares patterns that are relative to dir.
func Compile(dir string, patterns []string) (*Matcher, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	m := &Matcher{dir: dir, patterns: patterns, top: &node{}}
	for i, pattern := range patterns {
		branches, err := parse(pattern)
		if err != nil {
			return nil, err
		}
		for _, b := range branches {
			m.add(rule(i+1), b)
		}
	}
	return m, nil
}

func (m *Matcher) includes(r rule) bool { return r > 0 && m.patterns[r-1][0] != '!' }

func (m *Matcher) add(r rule, b branch) {
	base := filepath.FromSlash(b.root)
	if base == "" {
		base = ancestor(m.dir, b.up)
	}
	for len(b.segments) > 0 && b.segments[0].kind == literal {
		base, b.segments = filepath.Join(base, b.segments[0].text), b.segments[1:]
	}

	at := m.top
	step := func(s segment) {
		if m.includes(r) {
			at.lastInclude = r
		} else {
			at.lastExclude = r
		}
		at = at.child(s)
	}
	for _, name := range split(base) {
		step(segment{literal, name})
	}
	rest := ""
	for _, s := range b.segments {
		step(s)
		rest += "/" + s.String()
	}
	text := Escape(m.relative(base)) + rest
	at.ends = append(at.ends, ending{r, b.folderOnly})

	if b.folderOnly {
		text += "/"
	}
	if m.includes(r) {
		m.targets = append(m.targets, target{base, rest})
	} else {
		text = "!" + text
	}
	m.canonical = append(m.canonical, text)
}

func (n *node) child(s segment) *node {
	switch s.kind {
	case literal:
		if n.literals == nil {
			n.literals = map[string]*node{}
		}
		if n.literals[s.text] == nil {
			n.literals[s.text] = &node{}
		}
		return n.literals[s.text]
	case anyDepth:
		if n.deep == nil {
			n.deep = &node{loops: true}
		}
		return n.deep
	default:
		i := slices.IndexFunc(n.wildcards, func(e edge) bool { return e.segment == s })
		if i < 0 {
			i, n.wildcards = len(n.wildcards), append(n.wildcards, edge{s, &node{}})
		}
		return n.wildcards[i].to
	}
}

// Canonical returns the patterns in a form that is free of the folder's own path.
func (m *Matcher) Canonical() []string { return m.canonical }

// Match reports whether a file would be selected. Its path is as Scan gives it.
func (m *Matcher) Match(file string) bool {
	path := Join(m.dir, file)
	return m.at(filepath.Dir(path)).Selects(filepath.Base(path))
}

// Covers reports whether all files under a folder would be selected.
func (m *Matcher) Covers(folder string) bool { return m.at(Join(m.dir, folder)).All() }

// Enters reports whether any file under a folder can be selected.
func (m *Matcher) Enters(folder string) bool { return m.at(Join(m.dir, folder)).Some() }

func (m *Matcher) at(folder string) Cursor {
	c := m.Top()
	for _, name := range split(folder) {
		c = c.Enter(name)
	}
	return c
}

func (m *Matcher) relative(path string) string {
	if rel, err := filepath.Rel(m.dir, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}
