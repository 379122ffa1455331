package ports

import (
	"net"
	"net/netip"
	"slices"
	"strings"

	psnet "github.com/shirou/gopsutil/v4/net"
)

// PeerIsOwn reports whether the other end of an accepted loopback connection is
// provably a process of this user's. One that has closed its end already is not.
func PeerIsOwn(conn net.Conn) bool {
	local, isTCP := conn.LocalAddr().(*net.TCPAddr)
	remote, _ := conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP || remote == nil || !remote.IP.IsLoopback() {
		return false
	}
	return ownsSocket(plain(remote.AddrPort()), plain(local.AddrPort()))
}

func plain(address netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(address.Addr().Unmap().WithZone(""), address.Port())
}

// ownsSocketInTable looks for the socket from one address to another in the
// system's table of all connections, which takes tens of milliseconds.
func ownsSocketInTable(from, to netip.AddrPort) bool {
	is := func(listed psnet.Addr, wanted netip.AddrPort) bool {
		address, err := netip.ParseAddr(strings.Trim(listed.IP, "[]"))
		return err == nil && plain(netip.AddrPortFrom(address, uint16(listed.Port))) == wanted
	}
	connections, _ := connectionTable() // a failed look proves nothing
	return slices.ContainsFunc(connections, func(c psnet.ConnectionStat) bool {
		return is(c.Laddr, from) && is(c.Raddr, to) && c.Pid > 0 && runsAsThisUser(int(c.Pid))
	})
}
