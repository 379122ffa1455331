package statefile

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

const errHeld = windows.ERROR_LOCK_VIOLATION

// busyTimeout bounds the wait for a file that another process has open.
const busyTimeout = 3 * time.Second

// OpenShared opens a private file that others may remove while it is open. The
// flag is os.O_RDONLY, os.O_RDWR or os.O_WRONLY|os.O_APPEND, with or without os.O_CREATE.
func OpenShared(path string, flag int) (*os.File, error) {
	var access, disposition uint32 = windows.GENERIC_READ, windows.OPEN_EXISTING
	if flag&os.O_APPEND != 0 { // with no right to write elsewhere, each write goes to the end
		access |= windows.FILE_GENERIC_WRITE &^ windows.FILE_WRITE_DATA
	} else if flag&os.O_RDWR != 0 {
		access |= windows.GENERIC_WRITE
	}
	if flag&os.O_CREATE != 0 {
		disposition = windows.OPEN_ALWAYS
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		handle, err = windows.CreateFile(name, access, share, nil, disposition, windows.FILE_ATTRIBUTE_NORMAL, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// retryWhileBusy repeats an operation that Windows refuses while another process (a
// reader, a writer, a virus scanner) has the file open.
func retryWhileBusy(operation func() error) error {
	for start := time.Now(); ; time.Sleep(rand.N(2 * time.Millisecond)) {
		err := operation()
		inUse := errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) ||
			errors.Is(err, windows.ERROR_DIR_NOT_EMPTY) // a removed file stays listed until it is closed
		if !inUse || time.Since(start) > busyTimeout {
			return err
		}
	}
}

// lockedByte lies past any content, because Windows' locks also forbid reading.
func lockedByte() *windows.Overlapped { return &windows.Overlapped{OffsetHigh: math.MaxInt32} }

func lockFile(file *os.File, wait bool) error {
	var how uint32 = windows.LOCKFILE_EXCLUSIVE_LOCK
	if !wait {
		how |= windows.LOCKFILE_FAIL_IMMEDIATELY
	}
	return windows.LockFileEx(windows.Handle(file.Fd()), how, 0, 1, 0, lockedByte())
}

func unlockFile(file *os.File) error {
	return windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, lockedByte())
}
