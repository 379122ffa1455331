package watch

import (
	"maps"
	"slices"

	"devctl/sys/glob"
)

// A gitFilter takes out of a burst the files that a spec's Folders don't select,
// which only git can tell. One goroutine may use it at a time.
type gitFilter struct {
	spec   Spec
	named  []*glob.Matcher
	listed map[string]bool // what the folders last held, so that a deletion counts
}

// newGitFilter returns nil for a spec that needs none.
func newGitFilter(spec Spec) (*gitFilter, error) {
	if len(spec.Folders) == 0 {
		return nil, nil
	}
	named, err := Matchers(spec.Include)
	if err != nil {
		return nil, err
	}
	f := &gitFilter{spec: Spec{Folders: spec.Folders, Ignore: spec.Ignore}, named: named}
	f.listed, err = f.list()
	return f, err
}

func (f *gitFilter) list() (map[string]bool, error) {
	root := f.spec.Folders[0].Dir
	entries, err := f.spec.Scan(root)
	listed := make(map[string]bool, len(entries))
	for _, entry := range entries {
		listed[glob.Join(root, entry.Path)] = true
	}
	return listed, err
}

// apply returns the changed paths that matter. When in doubt, they do.
func (f *gitFilter) apply(changed []string) []string {
	if f == nil {
		return changed
	}
	before := f.listed
	known := func(path string) bool {
		return before[path] || slices.ContainsFunc(f.named, func(m *glob.Matcher) bool { return m.Match(path) })
	}
	if len(changed) < maxChanged && !slices.ContainsFunc(changed, func(path string) bool { return !known(path) }) {
		return changed // the usual save needs no new list
	}
	now, err := f.list()
	if err != nil {
		return changed
	}
	f.listed = now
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
