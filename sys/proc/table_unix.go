//go:build unix

package proc

import "syscall"

func (e entry) detached() bool { return e.session == e.PID }

func (id ID) freeze() { _ = id.signal(syscall.SIGSTOP) }
