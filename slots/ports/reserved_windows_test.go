package ports

import (
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
)

// Windows refuses to bind a port in an excluded range, though nothing listens there.
func TestReservedPorts(t *testing.T) {
	port := pick(t, nil, "")[0]
	bindSocket = func(s socket, address syscall.Sockaddr) error {
		if v4, ok := address.(*syscall.SockaddrInet4); ok && v4.Port == port {
			return windows.WSAEACCES
		}
		return syscall.Bind(s, address)
	}
	defer func() { bindSocket = syscall.Bind }()
	if !Busy(port) || pick(t, nil, "")[0] == port {
		t.Error("it counts as free")
	}
	if holder := HolderOf(port); holder.System != Reserved {
		t.Errorf("held by %s", holder)
	}
}
