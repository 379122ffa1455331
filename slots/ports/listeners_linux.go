package ports

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// The layout of sock_diag(7)'s messages. Unlike /proc/net/tcp, it can be asked
// for listeners alone, and then doesn't walk every connection of the machine.
const (
	requestSize   = unix.SizeofNlMsghdr + 56 // with an inet_diag_req_v2
	listenState   = 10
	answerPort    = 4 // offsets in an inet_diag_msg
	answerAddress = 8
	answerInode   = 68
	answerSize    = 72
)

var kernelAnswers = sync.OnceValue(func() bool {
	_, err := askKernel()
	return err == nil
})

// CheapToList reports whether Listeners takes microseconds rather than tens of
// milliseconds. Sandboxes and WSL 1 lack the means.
func CheapToList() bool { return kernelAnswers() }

func askKernel() (listeners []Listener, err error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	for _, family := range []byte{unix.AF_INET, unix.AF_INET6} {
		var request [requestSize]byte
		binary.NativeEndian.PutUint32(request[0:], requestSize)
		binary.NativeEndian.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
		binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
		body := request[unix.SizeofNlMsghdr:]
		body[0], body[1] = family, unix.IPPROTO_TCP
		binary.NativeEndian.PutUint32(body[4:], 1<<listenState)
		if _, err := unix.Write(fd, request[:]); err != nil {
			return nil, err
		}
		if listeners, err = readAnswers(fd, listeners); err != nil {
			return nil, err
		}
	}
	return listeners, nil
}

// readAnswers appends to listeners until the end of a dump.
func readAnswers(fd int, listeners []Listener) ([]Listener, error) {
	var buffer [8 << 10]byte // the kernel's first batch is no larger, and it fits the others to the reader
	for {
		n, err := unix.Read(fd, buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			kind, data := message.Header.Type, message.Data
			switch {
			case kind == unix.SOCK_DIAG_BY_FAMILY && len(data) >= answerSize:
				listeners = append(listeners, parseAnswer(data))
			case len(data) >= 4 && binary.NativeEndian.Uint32(data) != 0:
				return nil, syscall.Errno(-int32(binary.NativeEndian.Uint32(data)))
			default:
				return listeners, nil
			}
		}
	}
}

func parseAnswer(data []byte) Listener {
	address := netip.AddrFrom16([16]byte(data[answerAddress:]))
	if data[0] == unix.AF_INET {
		address = netip.AddrFrom4([4]byte(data[answerAddress:]))
	}
	return Listener{
		Address: netip.AddrPortFrom(address, binary.BigEndian.Uint16(data[answerPort:])),
		inode:   binary.NativeEndian.Uint32(data[answerInode:]),
	}
}

// socketsOf returns the inodes of the sockets that a process has open, if it can be looked into.
func socketsOf(pid int) map[uint32]bool {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	sockets := map[uint32]bool{}
	descriptors, _ := os.ReadDir(dir)
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(dir + descriptor.Name())
		if number, ok := strings.CutPrefix(target, "socket:["); ok {
			inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 32)
			sockets[uint32(inode)] = true
		}
	}
	return sockets
}

func allPIDs() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
