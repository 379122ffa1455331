package ports

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// A Peer is what is at the other end of a connection.
type Peer int

// The kinds of peer. One that has closed its end already is a Stranger.
const (
	Stranger   Peer = iota // not provably a process of this user's
	OwnEngine              // this user's container engine, which may be calling for any container
	OwnProgram             // any other process of this user's
)

// PeerIsOwn reports whether PeerOf finds an OwnProgram.
func PeerIsOwn(conn net.Conn) bool { return PeerOf(conn) == OwnProgram }

// PeerOf looks up the other end of an accepted loopback connection.
func PeerOf(conn net.Conn) Peer {
	local, isTCP := conn.LocalAddr().(*net.TCPAddr)
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP || remote == nil || !remote.IP.IsLoopback() {
		return Stranger
	}
	return peerAt(plain(remote.AddrPort()), plain(local.AddrPort()))
}

func plain(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}

// callsForContainers reports whether a process is the part of an engine, or of its
// VM, through which containers reach the host's loopback.
func callsForContainers(pid int) bool {
	const programs = "com.docker. vpnkit slirp4netns pasta passt rootlesskit gvproxy limactl qemu-system- orbstack host-switch"
	program := strings.ToLower(programOf(int32(pid)))
	for start := range strings.FieldsSeq(programs) {
		if strings.HasPrefix(program, start) {
			return true
		}
	}
	return false
}

// peerInTable looks for the socket from one address to another in the
// system's table of all connections, which takes tens of milliseconds.
func peerInTable(from, to netip.AddrPort) Peer {
	is := func(listed psnet.Addr, wanted netip.AddrPort) bool {
		address, err := netip.ParseAddr(strings.Trim(listed.IP, "[]"))
		return err == nil && plain(netip.AddrPortFrom(address, uint16(listed.Port))) == wanted
	}
	connections, _ := connectionTable() // a failed look proves nothing
	at := slices.IndexFunc(connections, func(c psnet.ConnectionStat) bool {
		return is(c.Laddr, from) && is(c.Raddr, to) && c.Pid > 0 && runsAsThisUser(int(c.Pid))
	})
	switch {
	case at < 0:
		return Stranger
	case callsForContainers(int(connections[at].Pid)):
		return OwnEngine
	}
	return OwnProgram
}
