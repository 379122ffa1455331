package coreutils

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// path locates an operand. It doesn't clean it: "" names nothing, and
// "link/.." and "file/" mean what they mean to the system.
func (inv *invocation) path(name string) string {
	switch {
	case IsDevice(name):
		return os.DevNull
	case name == "" || filepath.IsAbs(name):
		return name
	}
	// Only Windows has names with a drive but no root, or a root but no drive.
	volume, here := filepath.VolumeName(name), filepath.VolumeName(inv.Dir)
	rest := name[len(volume):]
	switch {
	case volume != "" && !strings.EqualFold(volume, here):
		return name
	case rest != "" && os.IsPathSeparator(rest[0]):
		return here + rest
	case inv.Dir == "":
		return name
	}
	return strings.TrimRight(inv.Dir, separators) + string(filepath.Separator) + rest
}

func (inv *invocation) stat(name string) (fs.FileInfo, error)  { return os.Stat(inv.path(name)) }
func (inv *invocation) lstat(name string) (fs.FileInfo, error) { return os.Lstat(inv.path(name)) }

func (inv *invocation) isDir(name string) bool {
	info, err := inv.stat(name)
	return err == nil && info.IsDir()
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func endsInSeparator(name string) bool {
	return name != "" && os.IsPathSeparator(name[len(name)-1])
}

// asFile keeps a file that is named "-" from being taken for stdin.
func asFile(name string) string {
	if name == "-" {
		return "./-"
	}
	return name
}

// join names an entry of dir as the user would.
func join(dir, entry string) string {
	if dir == "" || endsInSeparator(dir) {
		return dir + entry
	}
	return dir + "/" + entry
}

// base is the last element of name, or its root if it has none.
func base(name string) string {
	if name == "" {
		return ""
	}
	return filepath.ToSlash(filepath.Base(name))
}

// parent is name without its last element, and not cleaned.
func parent(name string) string {
	volume := filepath.VolumeName(name)
	rest := name[len(volume):]
	trimmed := strings.TrimRight(rest, separators)
	dir := strings.TrimRight(trimmed[:strings.LastIndexAny(trimmed, separators)+1], separators)
	switch {
	case dir != "":
		return volume + dir
	case rest != "" && os.IsPathSeparator(rest[0]):
		return volume + rest[:1]
	case volume != "":
		return volume
	}
	return "."
}
