//go:build unix

package coreutils

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	separators = "/"
	// errCrossDevice is what renaming onto another file system fails with.
	errCrossDevice = syscall.EXDEV
)

// isDots reports whether a path's element means its folder, or the one above.
func isDots(element string) bool { return element == "." || element == ".." }

func isRoot(path string) bool {
	info, err := os.Lstat(path)
	root, rootErr := os.Stat("/")
	return err == nil && rootErr == nil && os.SameFile(info, root)
}

func isLink(_ string, info fs.FileInfo) bool { return info.Mode()&fs.ModeSymlink != 0 }

// overriding runs an operation that removes or replaces path, whose own mode has no say in that.
func overriding(_ string, operation func() error) error { return operation() }

// touchNow leaves the time to the file system, whose clock lags ours: otherwise
// a file written just afterwards could look older.
func touchNow(path string) error { return unix.Utimes(path, nil) }

func systemTempDir(*invocation) string { return "/tmp" }

// processUmask observes the mask on a new folder, since the system call that reads it
// also changes it under every other goroutine.
func processUmask() uint32 {
	const usual = 0o022
	dir, err := os.MkdirTemp("", "umask")
	if err != nil {
		return usual
	}
	defer os.RemoveAll(dir)
	probe := filepath.Join(dir, "probe")
	_ = os.Mkdir(probe, 0o777) // Stat fails in turn
	info, err := os.Stat(probe)
	if err != nil {
		return usual
	}
	return 0o777 &^ uint32(info.Mode().Perm())
}

func inodeOf(info fs.FileInfo) inode {
	s := info.Sys().(*syscall.Stat_t)
	return inode{links: int(s.Nlink), kibibytes: (s.Blocks + 1) / 2, owner: owner{int(s.Uid), int(s.Gid)}}
}

func (o owner) names() (userName, groupName string) {
	userName, groupName = strconv.Itoa(o.uid), strconv.Itoa(o.gid)
	if u, err := user.LookupId(userName); err == nil {
		userName = u.Username
	}
	if g, err := user.LookupGroupId(groupName); err == nil {
		groupName = g.Name
	}
	return userName, groupName
}

func isExecutable(path string) bool { return unix.Access(path, unix.X_OK) == nil }

func symlink(target, path string) error { return os.Symlink(target, path) }

func renameLink(from, to string) error { return os.Rename(from, to) }

func describeSystem() (systemNames, error) {
	var u unix.Utsname
	err := unix.Uname(&u)
	text := unix.ByteSliceToString
	names := systemNames{text(u.Sysname[:]), text(u.Nodename[:]), text(u.Release[:]), text(u.Version[:]), text(u.Machine[:]), text(u.Sysname[:])}
	if names.os == "Linux" {
		names.os = "GNU/Linux"
	}
	return names, err
}
