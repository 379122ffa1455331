package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"devctl/runner/fresh"
	"devctl/sys/glob"
	"devctl/sys/statefile"
)

// confined reports whether members can write only to what outputs matches. One
// that lies under another could be led anywhere by a symlink.
func confined(members []member, outputs *glob.Matcher) bool {
	paths := pathsOf(members)
	for _, m := range members {
		if m.path != path.Clean(m.path) || !outputs.Match(m.path) {
			return false
		}
		for at := m.path; at != path.Dir(at); at = path.Dir(at) {
			if paths[path.Dir(at)] {
				return false
			}
		}
	}
	return true
}

// A ClashError names a file whose content a restore would have lost.
type ClashError struct{ Path string }

func (e ClashError) Error() string { return "a restore would lose what is in " + e.Path }

// spares fails unless every one of the files is among members, with its content.
func spares(members []member, files []fresh.File) error {
	contents := make(map[string]*io.SectionReader, len(members))
	for _, m := range members {
		contents[m.path] = m.content
	}
	for _, file := range files {
		content, sum := contents[file.Path], sha256.New()
		if content == nil {
			return ClashError{file.Path}
		}
		if _, err := io.Copy(sum, io.NewSectionReader(content, 0, content.Size())); err != nil {
			return err
		}
		if [sha256.Size]byte(sum.Sum(nil)) != file.Hash {
			return ClashError{file.Path}
		}
	}
	return nil
}

func pathsOf(members []member) map[string]bool {
	paths := make(map[string]bool, len(members))
	for _, m := range members {
		paths[m.path] = true
	}
	return paths
}

// install makes members the only files that match outputs. The others go first,
// because one may have the name of a folder that is needed.
func install(dir string, outputs *glob.Matcher, members []member) error {
	present, _, err := outputs.Scan(glob.Options{KeepLinks: true})
	if err != nil {
		return err
	}
	wanted := pathsOf(members)
	var vacated []string
	for _, file := range present {
		if !wanted[file.Path] {
			if err := statefile.RemoveAll(glob.Join(dir, file.Path)); err != nil {
				return err
			}
			vacated = append(vacated, path.Dir(file.Path))
		}
	}
	for _, m := range members {
		if err := m.replace(glob.Join(dir, m.path)); err != nil {
			return err
		}
	}
	for _, folder := range vacated {
		for folder != "." && outputs.Covers(folder) && removeIfEmpty(glob.Join(dir, folder)) {
			folder = path.Dir(folder)
		}
	}
	return nil
}

func removeIfEmpty(folder string) bool {
	info, err := os.Lstat(folder)
	return err == nil && info.IsDir() && os.Remove(folder) == nil
}

// replace puts the member at target in one step.
func (m member) replace(target string) error {
	folder := filepath.Dir(target)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// The name is the same each time, so that what a kill leaves doesn't pile up.
	sum := sha256.Sum256([]byte(filepath.Base(target)))
	temp := filepath.Join(folder, ".devctl-"+hex.EncodeToString(sum[:8])+tempSuffix)
	if err := statefile.RemoveAll(temp); err != nil {
		return err
	}
	err := m.create(temp)
	if err == nil && os.Rename(temp, target) != nil {
		clearWay(target)
		err = os.Rename(temp, target)
	}
	if err != nil {
		os.Remove(temp)
	}
	return err
}

func (m member) create(name string) error {
	if m.mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(m.content)
		if err != nil {
			return err
		}
		return os.Symlink(string(target), name)
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, m.content)
	return errors.Join(err, file.Close(), os.Chmod(name, m.mode.Perm()))
}

// clearWay removes what a rename can't replace: a tree of empty folders, or on
// Windows a read-only file. The rename reports whatever stays.
func clearWay(target string) {
	if info, err := os.Lstat(target); err == nil && info.IsDir() {
		children, _ := os.ReadDir(target)
		for _, child := range children {
			if child.IsDir() {
				clearWay(filepath.Join(target, child.Name()))
			}
		}
	}
	os.Remove(target)
}
