package coreutils

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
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

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && (info.IsDir() || slices.Contains([]string{".com", ".exe", ".bat", ".cmd"}, strings.ToLower(filepath.Ext(path))))
}

func symlink(target, path string) error {
	err := os.Symlink(target, path)
	if err == nil {
		_, err = os.Lstat(path) // Wine reports success and makes nothing
	}
	if errors.Is(err, windows.ERROR_PRIVILEGE_NOT_HELD) {
		return errors.New("symbolic links need Developer Mode on Windows; turn it on, or copy with cp -r")
	}
	return err
}

// renameLink removes what it replaces, since Windows renames nothing over a link to a folder.
func renameLink(from, to string) error {
	if err := overriding(to, func() error { return os.Remove(to) }); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// describeSystem names the kernel as %OS% does, and the machine as Linux does.
func describeSystem() (systemNames, error) {
	node, err := os.Hostname()
	v := windows.RtlGetVersion()
	machine := cmp.Or(map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH], runtime.GOARCH)
	return systemNames{"Windows_NT", node, fmt.Sprintf("%d.%d", v.MajorVersion, v.MinorVersion), fmt.Sprint(v.BuildNumber), machine, "Windows"}, err
}
