package glob

import (
	"path"
	"path/filepath"
	"slices"
)

// StatAll describes files that are known by their paths, which are relative to
// dir and slash-separated, following symlinks. It leaves out those that are
// absent, and those that one of except selects.
func StatAll(dir string, paths []string, except []*Matcher) ([]Entry, error) {
	entries := make([]Entry, 0, len(paths))
	var folder string
	var cursors []Cursor
	for i, file := range paths {
		parent, name := path.Split(file)
		if i == 0 || parent != folder {
			folder, cursors = parent, cursors[:0]
			for _, m := range except {
				if cursor := m.at(Join(dir, parent)); cursor.Some() {
					cursors = append(cursors, cursor)
				}
			}
		}
		if !slices.ContainsFunc(cursors, func(c Cursor) bool { return c.Selects(name) }) {
			entries = append(entries, Entry{Path: file})
		}
	}
	prefix := dir + string(filepath.Separator)
	err := inBatches(len(entries), func(i int) (err error) {
		if entries[i].Stat, err = StatOf(prefix+filepath.FromSlash(entries[i].Path), true); Absent(err) {
			entries[i].Path, err = "", nil
		}
		return err
	})
	return slices.DeleteFunc(entries, func(entry Entry) bool { return entry.Path == "" }), err
}
