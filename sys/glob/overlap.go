package glob

import (
	"path/filepath"
	"slices"
)

// A target is one alternative of a pattern that includes.
type target struct {
	base string // the absolute path before its first wildcard
	rest string // what follows that, as a pattern
}

func (t target) path() string { return filepath.Join(t.base, t.rest) }

// Bases returns the absolute paths at or under which all matches lie. Two
// matchers overlap only if a base of one is at or under a base of the other.
func (m *Matcher) Bases() []string {
	bases := make([]string, len(m.targets))
	for i, t := range m.targets {
		bases[i] = t.base
	}
	return bases
}

// Overlap returns a pattern, relative to m's folder, that one of the matchers has
// and the other takes in, or "" if there is none. same says that both have it.
// It goes by the patterns alone, so it misses those that merely cross, as a* and *b do.
func (m *Matcher) Overlap(other *Matcher) (pattern string, same bool) {
	for _, t := range m.targets {
		if slices.Contains(other.targets, t) {
			return m.relative(t.path()), true
		}
	}
	for _, pair := range [][2]*Matcher{{m, other}, {other, m}} {
		for _, t := range pair[0].targets {
			if path := t.path(); pair[1].Match(path) || pair[1].Covers(path) {
				return m.relative(path), false
			}
		}
	}
	return "", false
}
