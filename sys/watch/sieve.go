package watch

import (
	"maps"
	"slices"

	"devctl/sys/glob"
)

// A sieve takes out of a burst the files that a spec's Folders don't select,
// which only git can tell. One goroutine may use it at a time.
type sieve struct {
	spec   Spec
	named  []*glob.Matcher
	listed map[string]bool // what the folders last held, so that a deletion counts
}

// newSieve returns nil for a spec that needs none.
func newSieve(spec Spec) (*sieve, error) {
	if len(spec.Folders) == 0 {
		return nil, nil
	}
	named, err := Matchers(spec.Include)
	if err != nil {
		return nil, err
	}
	s := &sieve{spec: Spec{Folders: spec.Folders, Ignore: spec.Ignore}, named: named}
	s.listed, err = s.list()
	return s, err
}

func (s *sieve) list() (map[string]bool, error) {
	root := s.spec.Folders[0].Dir
	entries, err := s.spec.Scan(root)
	listed := make(map[string]bool, len(entries))
	for _, entry := range entries {
		listed[glob.Join(root, entry.Path)] = true
	}
	return listed, err
}

// sift returns the changed paths that matter. When in doubt, they do.
func (s *sieve) sift(changed []string) []string {
	if s == nil {
		return changed
	}
	before := s.listed
	known := func(path string) bool {
		return before[path] || slices.ContainsFunc(s.named, func(m *glob.Matcher) bool { return m.Match(path) })
	}
	if len(changed) < maxChanged && !slices.ContainsFunc(changed, func(path string) bool { return !known(path) }) {
		return changed // the usual save needs no new list
	}
	now, err := s.list()
	if err != nil {
		return changed
	}
	s.listed = now
	kept := slices.DeleteFunc(slices.Clone(changed), func(path string) bool { return !known(path) && !now[path] })
	// A burst names only its first files, and a folder that moves stands for all in it.
	if len(kept) == 0 && (len(changed) >= maxChanged || !maps.Equal(before, now)) {
		return changed
	}
	return kept
}

// withFolders returns the spec with patterns that cover its Folders.
func (spec Spec) withFolders() Spec {
	for _, folder := range spec.Folders {
		spec.Include = append(slices.Clip(spec.Include), folder.set())
	}
	return spec
}
