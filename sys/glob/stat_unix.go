//go:build unix

package glob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const errLinkLoop = unix.ELOOP

// An openedFolder looks names up without resolving its own path each time.
type openedFolder struct {
	file *os.File
	fd   int
}

func openFolder(path string) (openedFolder, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	for errors.Is(err, unix.EINTR) {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return openedFolder{}, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return openedFolder{os.NewFile(uintptr(fd), path), fd}, nil
}

func (d openedFolder) stat(name string, follow bool) (Stat, error) {
	stat, err := statAt(d.fd, name, follow)
	if err != nil {
		return stat, &fs.PathError{Op: "stat", Path: filepath.Join(d.file.Name(), name), Err: err}
	}
	return stat, nil
}

// StatOf describes a file, or with follow, the file that a symlink leads to.
func StatOf(path string, follow bool) (Stat, error) {
	stat, err := statAt(unix.AT_FDCWD, path, follow)
	if err != nil {
		return stat, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return stat, nil
}

func statAt(fd int, name string, follow bool) (Stat, error) {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if follow {
		flags = 0
	}
	var raw unix.Stat_t
	err := unix.Fstatat(fd, name, &raw, flags)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fstatat(fd, name, &raw, flags)
	}
	if err != nil {
		return Stat{}, err
	}
	mode := fs.FileMode(raw.Mode).Perm()
	switch raw.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode = fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	return Stat{Size: raw.Size, Modified: raw.Mtim.Nano(), Changed: raw.Ctim.Nano(), Inode: raw.Ino, Mode: mode}, nil
}
