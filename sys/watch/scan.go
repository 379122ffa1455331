package watch

import (
	"path/filepath"
	"slices"
	"strings"

	"devctl/sys/glob"
)

// Scan lists the files that the spec selects now, relative to root and sorted.
func (spec Spec) Scan(root string) ([]glob.Entry, error) {
	ignored, err := Matchers(spec.Ignore)
	if err != nil {
		return nil, err
	}
	var all []glob.Entry
	add := func(dir string, entries []glob.Entry) {
		for i := range entries {
			entries[i].Path = rebase(entries[i].Path, dir, root)
		}
		if all == nil {
			all = entries // usually the only list, and a long one
		} else {
			all = append(all, entries...)
		}
	}
	for _, set := range spec.Include {
		m, err := glob.Compile(set.Dir, set.Patterns)
		if err != nil {
			return nil, err
		}
		m.Hide = noise
		entries, _, err := m.Scan(glob.Options{Except: ignored})
		if err != nil {
			return nil, err
		}
		add(set.Dir, entries)
	}
	for _, folder := range spec.Folders {
		entries, err := folder.scan(ignored)
		if err != nil {
			return nil, err
		}
		add(folder.Dir, entries)
	}
	slices.SortFunc(all, func(a, b glob.Entry) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(all, func(a, b glob.Entry) bool { return a.Path == b.Path }), nil
}

// Matchers compiles each set.
func Matchers(sets []Set) ([]*glob.Matcher, error) {
	matchers := make([]*glob.Matcher, len(sets))
	for i, set := range sets {
		var err error
		if matchers[i], err = glob.Compile(set.Dir, set.Patterns); err != nil {
			return nil, err
		}
	}
	return matchers, nil
}

// rebase makes a path that is relative to one folder relative to another.
func rebase(file, from, to string) string {
	if from == to {
		return file
	}
	path := glob.Join(from, file)
	if relative, err := filepath.Rel(to, path); err == nil {
		path = relative
	}
	return filepath.ToSlash(path)
}
