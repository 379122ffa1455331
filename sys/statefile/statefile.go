// Package statefile keeps small private files that several processes share:
// replaced atomically, versioned, and locked.
package statefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path, so that a reader sees all of the old content
// or all of the new. It doesn't sync: after a power cut the file may be damaged,
// and readers must expect that.
func Write(path string, data []byte) error {
	dir, pattern := filepath.Dir(path), "."+filepath.Base(path)+".*.tmp"
	temp, err := os.CreateTemp(dir, pattern)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			temp, err = os.CreateTemp(dir, pattern)
		}
	}
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	closeErr := temp.Close()
	if err == nil {
		err = closeErr
	}
	if err == nil {
		err = retryWhileBusy(func() error { return os.Rename(temp.Name(), path) })
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}

// Read returns the content of a file that another process may be replacing.
func Read(path string) (data []byte, err error) {
	err = retryWhileBusy(func() error {
		data, err = os.ReadFile(path)
		return err
	})
	return data, err
}

// RemoveAll removes path and all beneath it, read-only folders included. It
// follows no link, removes as much as it can, and accepts a path that is gone.
func RemoveAll(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return ignoreNotExist(err)
	}
	if info.IsDir() {
		if info.Mode().Perm()&0o700 != 0o700 {
			_ = os.Chmod(path, 0o700) // the removal reports what this fails to allow
		}
		entries, first := os.ReadDir(path)
		for _, entry := range entries {
			err := RemoveAll(filepath.Join(path, entry.Name()))
			if first == nil {
				first = err
			}
		}
		if first != nil {
			return ignoreNotExist(first)
		}
	}
	return ignoreNotExist(retryWhileBusy(func() error { return os.Remove(path) }))
}

func ignoreNotExist(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
