package ports

import (
	"encoding/binary"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// More of sock_diag(7)'s layout.
const (
	requestID     = 8 // the offset of an inet_diag_sockid in a request
	idRemotePort  = 2 // offsets in that
	idAddress     = 4
	idRemote      = 20
	idCookie      = 40
	answerState   = 1 // offsets in an inet_diag_msg
	answerOwnerID = 64
)

// peerAt asks the kernel for the one socket from one address to another.
func peerAt(from, to netip.AddrPort) Peer {
	if !CheapToList() {
		return peerInTable(from, to)
	}
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return Stranger
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, socketRequest(from, to)); err != nil {
		return Stranger
	}
	var buffer [1 << 10]byte
	n, err := unix.Read(fd, buffer[:]) // the answer is there once the write returns
	if err != nil {
		return Stranger
	}
	messages, err := syscall.ParseNetlinkMessage(buffer[:n])
	if err != nil || len(messages) == 0 || messages[0].Header.Type != unix.SOCK_DIAG_BY_FAMILY || len(messages[0].Data) < answerSize {
		return Stranger
	}
	// With no such connection the kernel gives a listener on that port. A socket
	// that has been closed has no inode, and shows as root's whoever had it.
	answer := messages[0].Data
	inode, owner := binary.NativeEndian.Uint32(answer[answerInode:]), binary.NativeEndian.Uint32(answer[answerOwnerID:])
	switch {
	case answer[answerState] == listenState || inode == 0 || owner != uint32(os.Geteuid()):
		return Stranger
	case slices.ContainsFunc(allPIDs(), func(pid int) bool { return callsForContainers(pid) && socketsOf(pid)[inode] }):
		return OwnEngine
	}
	return OwnProgram
}

func socketRequest(from, to netip.AddrPort) []byte {
	request := make([]byte, requestSize)
	binary.NativeEndian.PutUint32(request[0:], requestSize)
	binary.NativeEndian.PutUint16(request[4:], unix.SOCK_DIAG_BY_FAMILY)
	binary.NativeEndian.PutUint16(request[6:], unix.NLM_F_REQUEST)
	body := request[unix.SizeofNlMsghdr:]
	body[0], body[1] = unix.AF_INET6, unix.IPPROTO_TCP
	if from.Addr().Is4() {
		body[0] = unix.AF_INET
	}
	id := body[requestID:]
	binary.BigEndian.PutUint16(id, from.Port())
	binary.BigEndian.PutUint16(id[idRemotePort:], to.Port())
	copy(id[idAddress:], from.Addr().AsSlice())
	copy(id[idRemote:], to.Addr().AsSlice())
	binary.NativeEndian.PutUint64(id[idCookie:], ^uint64(0)) // any
	return request
}

func runsAsThisUser(pid int) bool {
	var status unix.Stat_t
	return unix.Stat("/proc/"+strconv.Itoa(pid), &status) == nil && status.Uid == uint32(os.Geteuid())
}
