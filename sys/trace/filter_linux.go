//go:build amd64 || arm64

package trace

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An operand is a path that a call takes. Its numbers are those of the call's arguments.
type operand struct {
	dir, path int // dir is cwd if the path is relative to the working folder
	op        Op
	follows   bool
	flags     int // of an open, which then decide op and follows; 0 if it is none
}

const cwd = -1

// calls lists what is traced, by number.
func calls() map[int32][]operand {
	rename := []operand{{dir: 0, path: 1, op: Edit}, {dir: 2, path: 3, op: Move}}
	look := []operand{{dir: 0, path: 1, op: Look, follows: true}}
	all := map[int32][]operand{
		unix.SYS_OPENAT:     {{dir: 0, path: 1, flags: 2}},
		unix.SYS_OPENAT2:    {{dir: 0, path: 1, flags: 2}},
		unix.SYS_EXECVE:     {{dir: cwd, path: 0, op: Read, follows: true}},
		unix.SYS_EXECVEAT:   {{dir: 0, path: 1, op: Read, follows: true}},
		unix.SYS_TRUNCATE:   {{dir: cwd, path: 0, op: Write, follows: true}},
		unix.SYS_FCHMODAT:   {{dir: 0, path: 1, op: Write, follows: true}},
		unix.SYS_FCHMODAT2:  {{dir: 0, path: 1, op: Write, follows: true}},
		unix.SYS_MKDIRAT:    {{dir: 0, path: 1, op: MakeFolder}},
		unix.SYS_UNLINKAT:   {{dir: 0, path: 1, op: Write}},
		unix.SYS_SYMLINKAT:  {{dir: 1, path: 2, op: Write}},
		unix.SYS_LINKAT:     {{dir: 0, path: 1, op: Read}, {dir: 2, path: 3, op: Write}},
		unix.SYS_RENAMEAT:   rename,
		unix.SYS_RENAMEAT2:  rename,
		unix.SYS_NEWFSTATAT: look,
		unix.SYS_STATX:      look,
		unix.SYS_FACCESSAT:  look,
		unix.SYS_FACCESSAT2: look,
	}
	maps.Copy(all, olderCalls())
	return all
}

// Supported says why this system can't trace, if it is known that it can't.
func Supported() error {
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return err
	}
	var major, minor int
	release := unix.ByteSliceToString(system.Release[:])
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err == nil && (major < 5 || major == 5 && minor < 8) {
		return fmt.Errorf("tracing file access needs Linux 5.8 or later, and this is %s", release)
	}
	return nil
}

// Begin has this process, and all that it starts, traced for good. It returns the
// file to Listen on, which must be handed to an ancestor and closed: until someone
// listens, each call with a path waits, and once nobody can, each fails. Programs
// that raise privileges, such as sudo, no longer do.
func Begin() (*os.File, error) {
	runtime.LockOSThread() // the filter takes no_new_privs from this thread to the others
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return nil, err
	}
	code := filter()
	program := unix.SockFprog{Len: uint16(len(code)), Filter: &code[0]}
	install := func(extra uintptr) (uintptr, unix.Errno) {
		const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|extra, uintptr(unsafe.Pointer(&program)))
		return fd, errno
	}
	// From Linux 5.19, a signal no longer interrupts a call that the listener has taken up.
	fd, errno := install(unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	if errno == unix.EINVAL {
		fd, errno = install(0)
	}
	switch errno {
	case 0:
		return os.NewFile(fd, "seccomp"), nil
	case unix.EBUSY:
		return nil, errors.New("something traces this process already, such as an outer audit, a container's runtime or WSL")
	}
	return nil, fmt.Errorf("the system refuses a seccomp filter: %w", errno)
}

// x32 is set in the number of each call of amd64's 32-bit interface.
const x32 = 0x40000000

// filter notifies of the calls, and of all from another architecture, so that those
// don't pass for silence. It denies io_uring, by which files would be opened unseen;
// programs then do without, as on an older kernel.
func filter() []unix.SockFilter {
	const (
		load, equals, atLeast             = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JGE
		numberAt, archAt, firstArgumentAt = 0, 4, 16
	)
	notify := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
	code := []unix.SockFilter{
		{Code: load, K: archAt}, {Code: equals, K: nativeArch, Jt: 1}, notify,
		{Code: load, K: numberAt}, {Code: atLeast, K: x32, Jf: 1}, notify,
		{Code: equals, K: unix.SYS_IO_URING_SETUP, Jf: 1}, {Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
	}
	for _, number := range slices.Sorted(maps.Keys(calls())) {
		code = append(code, unix.SockFilter{Code: equals, K: uint32(number), Jf: 1}, notify)
	}
	return append(code, []unix.SockFilter{
		{Code: equals, K: unix.SYS_RT_SIGACTION, Jf: 3}, {Code: load, K: firstArgumentAt}, {Code: equals, K: uint32(unix.SIGCHLD), Jf: 1}, notify,
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}...)
}
