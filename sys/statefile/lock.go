package statefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// Lock takes the exclusive lock named by path, against other processes and other
// goroutines alike. It ends with unlock or with the process, and no child
// inherits it. If the lock is taken, Lock calls waiting (which may be nil) once,
// and waits until ctx ends; a free lock is granted even if ctx has ended.
func Lock(ctx context.Context, path string, waiting func()) (unlock func(), err error) {
	for {
		file, err := openLock(path)
		if err != nil {
			return nil, err
		}
		err = lockFile(file, false)
		if errors.Is(err, errHeld) {
			if waiting != nil {
				waiting()
				waiting = nil
			}
			granted := make(chan error, 1)
			go func() { granted <- lockFile(file, true) }()
			select {
			case err = <-granted:
			case <-ctx.Done():
				// The system call can't be interrupted, so a lock that arrives late is released.
				go func() { <-granted; release(file) }()
				return nil, ctx.Err()
			}
		}
		if err != nil {
			file.Close()
			return nil, fmt.Errorf("cannot lock %s: %w", path, err)
		}
		if stillAt(path, file) {
			return sync.OnceFunc(func() { release(file) }), nil
		}
		release(file) // removed by its last holder, so it excludes no newcomer
	}
}

// Hold waits for the lock on a file that the caller keeps open, for locking too
// frequent to pay for Lock. It excludes other open files, not other goroutines.
func Hold(file *os.File) error { return lockFile(file, true) }

// TryHold is Hold that doesn't wait. It reports whether it got the lock.
func TryHold(file *os.File) bool { return lockFile(file, false) == nil }

// Unhold ends a Hold.
func Unhold(file *os.File) { _ = unlockFile(file) }

func openLock(path string) (*os.File, error) {
	file, err := OpenShared(path, os.O_RDWR|os.O_CREATE)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			file, err = OpenShared(path, os.O_RDWR|os.O_CREATE)
		}
	}
	return file, err
}

// release unlocks before closing, because a child between fork and exec shares
// the open file and would keep the lock alive.
func release(file *os.File) {
	Unhold(file)
	file.Close()
}

func stillAt(path string, file *os.File) bool {
	held, heldErr := file.Stat()
	named, err := os.Stat(path)
	if heldErr != nil || err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return os.SameFile(held, named)
}
