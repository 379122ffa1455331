//go:build unix

package ports

import (
	"errors"
	"syscall"
)

type socket = int

func closeSocket(s socket) { _ = syscall.Close(s) }

func inUse(err error) bool { return errors.Is(err, syscall.EADDRINUSE) }

// excluded is false, since only Windows sets ranges of ports aside.
func excluded(error) bool { return false }

// holdForks keeps other goroutines from starting a child, which would keep a
// test socket bound until its exec. It isn't reentrant, and package net takes
// the same lock on macOS.
func holdForks() (allow func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}
