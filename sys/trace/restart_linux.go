//go:build amd64 || arm64

package trace

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// restartAfterChild is told of each change to the handler of SIGCHLD.
//
// A signal can interrupt a call that waits for the listener, though it never would an
// untraced stat or open. Most programs have such calls restarted, but these shells
// don't, and `test -f` would fail whenever a background job ended at that moment. So
// their handlers are given SA_RESTART, as bash's has.
func (l *Listener) restartAfterChild(n *notification) {
	const flagsAt, saRestart = 8, 0x10000000 // in the kernel's struct sigaction
	pid, action, flags := int(n.pid), n.args[1], l.buffer[:8]
	program, _ := os.Readlink(procPath(pid, "exe")) // one that can't be looked into is left as it is
	if action == 0 || !slices.Contains([]string{"sh", "dash", "ash", "busybox", "zsh", "mksh"}, filepath.Base(program)) {
		return
	}
	if _, err := readMemory(pid, action+flagsAt, flags); err != nil {
		return
	}
	binary.NativeEndian.PutUint64(flags, binary.NativeEndian.Uint64(flags)|saRestart)
	// While the call is still held, the pid is still that process's.
	if l.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&n.id)) == nil {
		local, remote := unix.Iovec{Base: &flags[0], Len: 8}, unix.RemoteIovec{Base: uintptr(action + flagsAt), Len: 8}
		_, _ = unix.ProcessVMWritev(pid, []unix.Iovec{local}, []unix.RemoteIovec{remote}, 0)
	}
}
