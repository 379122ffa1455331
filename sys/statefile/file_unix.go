//go:build unix

package statefile

import (
	"errors"
	"os"
	"syscall"
)

const errHeld = syscall.EWOULDBLOCK

// OpenShared opens a private file that others may remove while it is open. The
// flag is os.O_RDONLY or os.O_RDWR, with or without os.O_CREATE.
func OpenShared(path string, flag int) (*os.File, error) {
	return os.OpenFile(path, flag, 0o600)
}

func retryWhileBusy(operation func() error) error { return operation() }

func lockFile(file *os.File, wait bool) error {
	how := syscall.LOCK_EX
	if !wait {
		how |= syscall.LOCK_NB
	}
	for {
		if err := syscall.Flock(int(file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

func unlockFile(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }
