package ports

import (
	"net/netip"
	"os"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/net"
)

// A Listener is a listening TCP socket. Two are equal if they are the same socket,
// as far as the system tells.
type Listener struct {
	Address netip.AddrPort

	// The system gives one of these, or neither.
	inode uint32
	pid   int
}

// Port returns the number that it listens on.
func (l Listener) Port() int { return int(l.Address.Port()) }

// ServesLocalhost reports whether a connection to localhost can reach it.
func (l Listener) ServesLocalhost() bool {
	address := l.Address.Addr().Unmap()
	return address.IsUnspecified() || address == netip.IPv6Loopback() || address == netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// Listeners lists this machine's. On macOS it shows only the user's own.
func Listeners() ([]Listener, error) {
	if CheapToList() {
		return askKernel()
	}
	return listSlowly()
}

func listenersOn(port int) ([]Listener, error) {
	all, err := Listeners()
	return slices.DeleteFunc(all, func(l Listener) bool { return l.Port() != port }), err
}

// HeldBy returns the listeners that any of some processes has open, each with the
// first such process.
func HeldBy(pids []int, listeners []Listener) map[Listener]int {
	held := map[Listener]int{}
	for _, pid := range pids {
		sockets := socketsOf(pid)
		for _, l := range listeners {
			if held[l] == 0 && (l.pid == pid || sockets[l.inode]) {
				held[l] = pid
			}
		}
		if len(held) == len(listeners) {
			break
		}
	}
	return held
}

// Holder looks up a process that has the socket open, which takes tens of
// milliseconds. Another user's is usually unknown.
func (l Listener) Holder() Holder {
	pid := l.pid
	if l.inode != 0 {
		pid = HeldBy(allPIDs(), []Listener{l})[l]
	}
	if pid <= 0 {
		return Holder{}
	}
	program := programOf(int32(pid))
	return Holder{PID: pid, Command: program, System: systemOf(program, l.Port())}
}

// lookupTimeout bounds reading the system's connections, which can take minutes on a crowded machine.
const lookupTimeout = 10 * time.Second

func connectionTable() ([]net.ConnectionStat, error) {
	type table struct {
		connections []net.ConnectionStat
		err         error
	}
	read := make(chan table, 1)
	go func() { // which no context can cut short
		connections, err := net.Connections("tcp")
		read <- table{connections, err}
	}()
	select {
	case t := <-read:
		return t.connections, t.err
	case <-time.After(lookupTimeout):
		return nil, os.ErrDeadlineExceeded
	}
}
