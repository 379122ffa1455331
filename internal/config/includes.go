package config

import (
	"cmp"
	"path/filepath"
	"strings"
)

// Includes reports whether the config at root includes the folder dir, directly or
// through others. Both are canonical paths. If sure is false, a file that may have
// included it could not be read.
func Includes(root, dir string) (included, sure bool) {
	l := newLoader(root)
	l.reader = withoutPipes()
	for i := 0; i < len(l.Scopes) && l.scopes[dir] == nil; i++ {
		l.loadScope(l.Scopes[i])
	}
	included = l.scopes[dir] != nil
	return included, included || !l.unread
}

// From returns the config as it is seen from a folder, a canonical path: the names of the
// nearest included one at or above it come first. With none, it is the config itself.
func (c *Config) From(dir string) *Config {
	for ; len(c.Scopes) > 1 && len(dir) > len(c.Root); dir = filepath.Dir(dir) {
		for _, scope := range c.Scopes[1:] {
			if scope.Dir == dir {
				seen := *c
				seen.local = scope
				return &seen
			}
		}
	}
	return c
}

// Local returns the scope whose names come first.
func (c *Config) Local() *Scope { return cmp.Or(c.local, c.Top) }

// Spell gives the shortest way to type a full name, or an alias, that Canonical
// takes for it. local is true if it is of the Local scope.
func (c *Config) Spell(full string) (name string, local bool) {
	if name, local = strings.CutPrefix(full, c.Local().Prefix); local {
		return name, true
	}
	target, _ := c.find(c.Top, full)
	if other, hidden := c.find(c.local, full); hidden && other != target {
		return ":" + full, false
	}
	return full, false
}
