package glob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Join returns the system's path for a file that was found relative to dir.
// The file is absolute only where no relative path exists: on another drive.
func Join(dir, file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(dir, file)
}

// split returns the names in an absolute path, the first being its volume's root.
func split(path string) []string {
	const separator = string(filepath.Separator)
	volume := filepath.VolumeName(path)
	names := append(make([]string, 0, 16), volume+separator)
	for name := range strings.SplitSeq(path[len(volume):], separator) {
		if name != "" {
			names = append(names, name)
		}
	}
	return names
}

// ancestor returns the folder that a command running in dir reaches with that
// many "..". Where dir is a symlink, this is not the one that its path suggests.
func ancestor(dir string, levels int) string {
	if levels == 0 {
		return dir
	}
	up := strings.Repeat("../", levels)
	apparent := filepath.Join(dir, up)
	if sameFolder(apparent, dir+"/"+up) {
		return apparent
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return filepath.Join(resolved, up)
	}
	return apparent
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// LinksBack reports whether a symlink leads to a folder that it is itself under.
func LinksBack(link string) bool {
	for path := link; path != filepath.Dir(path); path = filepath.Dir(path) {
		if sameFolder(link, filepath.Dir(path)) {
			return true
		}
	}
	return false
}

// Absent reports whether err says that a path leads to nothing.
func Absent(err error) bool {
	return err != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, errLinkLoop))
}
