package glob

import (
	"path"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// StatAll describes files that are known by their paths, which are relative to
// dir and slash-separated, following symlinks. It leaves out those that are
// absent, and those that one of except selects. It is quickest if they are sorted.
func StatAll(dir string, paths []string, except []*Matcher) ([]Entry, error) {
	entries := make([]Entry, len(paths))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for start := 0; start < len(paths); start += statBatch {
		end := min(start+statBatch, len(paths))
		group.Go(func() error { return statBatchOf(dir, paths[start:end], except, entries[start:end]) })
	}
	err := group.Wait()
	return slices.DeleteFunc(entries, func(entry Entry) bool { return entry.Path == "" }), err
}

// statBatchOf fills in the entry of each path that StatAll keeps.
func statBatchOf(dir string, paths []string, except []*Matcher, entries []Entry) error {
	for len(paths) > 0 {
		parent, _ := path.Split(paths[0])
		siblings := slices.IndexFunc(paths, func(file string) bool { other, _ := path.Split(file); return other != parent })
		if siblings < 0 {
			siblings = len(paths)
		}
		if err := statSiblings(Join(dir, parent), paths[:siblings], except, entries); err != nil {
			return err
		}
		paths, entries = paths[siblings:], entries[siblings:]
	}
	return nil
}

func statSiblings(parent string, paths []string, except []*Matcher, entries []Entry) error {
	var cursors []Cursor
	for _, m := range except {
		if cursor := m.at(parent); cursor.All() {
			return nil
		} else if cursor.Some() {
			cursors = append(cursors, cursor)
		}
	}
	folder, err := openFolder(parent)
	if Absent(err) {
		return nil
	} else if err != nil {
		return err
	}
	defer folder.close()
	for i, file := range paths {
		name := path.Base(file)
		if slices.ContainsFunc(cursors, func(c Cursor) bool { return c.Selects(name) }) {
			continue
		}
		if stat, err := folder.stat(name, true); err == nil {
			entries[i] = Entry{file, stat}
		} else if !Absent(err) {
			return err
		}
	}
	return nil
}
