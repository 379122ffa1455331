package coreutils

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/windows"
)

const (
	separators = `/\`
	// errCrossDevice is what renaming onto another drive fails with.
	errCrossDevice = windows.ERROR_NOT_SAME_DEVICE
)

// isDots reports whether a path's element means its folder, or the one above.
// Windows drops final dots and spaces, so "..." and " " do too.
func isDots(element string) bool { return strings.Trim(element, ". ") == "" }

// isRoot reports whether path is a whole drive or share.
func isRoot(path string) bool {
	path = filepath.Clean(path)
	return strings.Trim(path[len(filepath.VolumeName(path)):], `\.`) == ""
}

// isLink counts junctions, which package managers make in place of symbolic links.
func isLink(path string, info fs.FileInfo) bool {
	if info.Mode()&fs.ModeIrregular != 0 {
		_, err := os.Readlink(path)
		return err == nil
	}
	return info.Mode()&fs.ModeSymlink != 0
}

// overriding runs an operation that removes or replaces path, even if that is read-only.
func overriding(path string, operation func() error) error {
	err := operation()
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	info, statErr := os.Lstat(path)
	if statErr != nil || info.Mode()&0o200 != 0 || os.Chmod(path, 0o666) != nil {
		return err
	}
	if err = operation(); err != nil {
		_ = os.Chmod(path, info.Mode()) // the operation's error matters more
	}
	return err
}

func touchNow(path string) error {
	now := time.Now()
	return os.Chtimes(path, now, now)
}

func systemTempDir(inv *invocation) string {
	return cmp.Or(inv.getenv("TMP"), inv.getenv("TEMP"), os.TempDir())
}

func processUmask() uint32 { return 0o022 }

func inodeOf(info fs.FileInfo) inode {
	return inode{links: 1, kibibytes: (info.Size() + 1023) / 1024}
}

func (owner) names() (userName, groupName string) { return "-", "-" }
