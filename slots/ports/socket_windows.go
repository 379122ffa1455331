package ports

import (
	"errors"
	"syscall"

	"golang.org/x/sys/windows"
)

type socket = syscall.Handle

func closeSocket(s socket) { _ = syscall.Closesocket(s) }

func inUse(err error) bool { return errors.Is(err, windows.WSAEADDRINUSE) || excluded(err) }

// excluded spots the answer for a reserved port, or one that is bound exclusively.
func excluded(err error) bool { return errors.Is(err, windows.WSAEACCES) }

// holdForks has nothing to do: a child inherits only the handles that it is given.
func holdForks() (allow func()) { return func() {} }
