//go:build amd64 || arm64

package trace

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A notification is the kernel's seccomp_notif.
type notification struct {
	id         uint64
	pid, flags uint32
	number     int32
	arch       uint32
	address    uint64
	args       [6]uint64
}

// A response is the kernel's seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// A Listener lets the calls of traced processes go on, one at a time.
type Listener struct {
	file   *os.File
	see    func(Access)
	calls  map[int32][]operand
	stop   *os.File // closing it ends serve
	done   chan struct{}
	missed error
	buffer [unix.PathMax]byte
}

// Listen serves a file from Begin, until no traced process is left or Stop is called.
// see, if set, is told of each access before it happens. The file stays the caller's.
func Listen(file *os.File, see func(Access)) (*Listener, error) {
	stopped, stop, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// From Linux 6.6 this hands the processor straight over, which is several times quicker.
	_ = unix.IoctlSetInt(int(file.Fd()), unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &Listener{file: file, see: see, calls: calls(), stop: stop, done: make(chan struct{})}
	go l.serve(stopped)
	return l, nil
}

// Wait returns once no traced process is left.
func (l *Listener) Wait() { <-l.done }

// Stop ends the serving. inUse says that some process is still traced, so that
// another Listener must take over. missed says why some access went unseen.
func (l *Listener) Stop() (inUse bool, missed error) {
	l.stop.Close()
	<-l.done
	state := []unix.PollFd{{Fd: int32(l.file.Fd())}}
	_ = restarting(func() error { _, err := unix.Poll(state, 0); return err }) // a failed look leaves it in use
	return state[0].Revents&unix.POLLHUP == 0, l.missed
}

func (l *Listener) serve(stopped *os.File) {
	defer close(l.done)
	defer stopped.Close()
	waits := []unix.PollFd{{Fd: int32(l.file.Fd()), Events: unix.POLLIN}, {Fd: int32(stopped.Fd())}}
	for {
		if err := restarting(func() error { _, err := unix.Poll(waits, -1); return err }); err != nil {
			l.missed = err
			return
		}
		if waits[1].Revents != 0 || waits[0].Revents&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return
		}
		var n notification
		if waits[0].Revents&unix.POLLIN == 0 || l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) != nil {
			continue // the caller was interrupted, and will call again
		}
		if n.arch == nativeArch && n.number == unix.SYS_RT_SIGACTION {
			l.restartAfterChild(&n)
		} else if l.see != nil {
			l.examine(&n)
		}
		_ = l.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE})) // or it has died
	}
}

func (l *Listener) ioctl(request uintptr, argument unsafe.Pointer) error {
	return restarting(func() error {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, l.file.Fd(), request, uintptr(argument)); errno != 0 {
			return errno
		}
		return nil
	})
}

func (l *Listener) examine(n *notification) {
	if n.arch != nativeArch || n.number >= x32 {
		l.miss(n, "is built for another architecture")
		return
	}
	for _, o := range l.calls[n.number] {
		access, err := l.decode(n, o)
		switch {
		case errors.Is(err, os.ErrPermission) || errors.Is(err, unix.ENOSYS):
			l.miss(n, "may not be looked into")
		case err == nil && access.Path != "": // else the call itself fails, or is about an open file
			l.see(access)
		}
	}
}

func (l *Listener) miss(n *notification, why string) {
	if l.missed == nil {
		name, _ := os.ReadFile(procPath(int(n.pid), "comm"))
		l.missed = fmt.Errorf("%s %s", cmp.Or(strings.TrimSpace(string(name)), "a program"), why)
	}
}

func (l *Listener) decode(n *notification, o operand) (Access, error) {
	access := Access{PID: int(n.pid), Op: o.op, Follows: o.follows}
	if o.flags != 0 {
		flags := n.args[o.flags]
		if n.number == unix.SYS_OPENAT2 { // it takes a struct, which begins with them
			if _, err := readMemory(access.PID, flags, l.buffer[:8]); err != nil {
				return access, err
			}
			flags = binary.NativeEndian.Uint64(l.buffer[:])
		}
		access.Op, access.Follows = openOp(flags), flags&unix.O_NOFOLLOW == 0
	}
	path, err := l.readPath(access.PID, n.args[o.path])
	if err != nil || path == "" {
		return access, err
	}
	path = strings.TrimPrefix(path, "/proc/self/cwd/")
	switch {
	case strings.HasPrefix(path, "/proc/"), strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/"):
		return access, nil // to the listener, /dev/stdout would be another file
	case filepath.IsAbs(path):
		access.Path = path
		return access, nil
	}
	folder := "cwd"
	if o.dir != cwd && int32(n.args[o.dir]) != unix.AT_FDCWD {
		folder = "fd/" + strconv.Itoa(int(int32(n.args[o.dir])))
	}
	dir, err := os.Readlink(procPath(access.PID, folder))
	if filepath.IsAbs(dir) {
		access.Path = dir + "/" + path
	}
	return access, err
}

func openOp(flags uint64) Op {
	switch mode := flags & unix.O_ACCMODE; {
	case flags&unix.O_PATH != 0, flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return Look
	case flags&unix.O_TRUNC != 0, mode == unix.O_WRONLY:
		return Write
	case flags&unix.O_CREAT != 0, mode == unix.O_RDWR:
		return Edit
	}
	return Read
}

// readPath reads no further than it must, since the next page may not be there.
func (l *Listener) readPath(pid int, address uint64) (string, error) {
	const page = 4096
	for have := 0; have < len(l.buffer); {
		at := address + uint64(have)
		n, err := readMemory(pid, at, l.buffer[have:min(len(l.buffer), have+int(page-at%page))])
		if err != nil {
			return "", err
		}
		have += n
		if end := bytes.IndexByte(l.buffer[:have], 0); end >= 0 {
			return string(l.buffer[:end]), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

func readMemory(pid int, address uint64, into []byte) (int, error) {
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	return unix.ProcessVMReadv(pid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Arguments gives the command line of the process. Call it while the access is held.
func (a Access) Arguments() []string {
	text, _ := os.ReadFile(procPath(a.PID, "cmdline")) // one that has died has none
	return strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00")
}
