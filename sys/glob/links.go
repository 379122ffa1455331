package glob

import (
	"io/fs"
	"path/filepath"
)

// followNamed goes through those of a folder's symlinks that a pattern matches
// itself, and not by a folder above them.
func (s *scan) followNamed(f *folder) {
	if !s.Outputs {
		return
	}
	for i := range len(f.files) {
		link := f.files[i]
		name := link.Path[len(f.prefix):]
		if link.Mode&fs.ModeSymlink == 0 || !f.cursor.names(name) {
			continue
		}
		path := filepath.Join(f.path, name)
		resolved, err := filepath.EvalSymlinks(path)
		if err != nil || s.m.Match(resolved) || s.m.Covers(resolved) {
			continue // it leads nowhere, or to what is listed anyway
		}
		switch stat, err := StatOf(path, true); {
		case err != nil:
		case stat.Mode.IsRegular():
			f.files = append(f.files, Entry{link.Path + "/", stat})
		case stat.Mode.IsDir() && !LinksBack(path):
			f.files[i].Mode |= fs.ModeDir
			s.descend(f, name, true)
		}
	}
}

// names reports whether a pattern that includes matches the name itself.
func (c Cursor) names(name string) (named bool) {
	c.match(name, func(r rule) { named = named || c.m.includes(r) })
	return named
}
