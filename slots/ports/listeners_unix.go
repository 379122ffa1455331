//go:build unix

package ports

import "net/netip"

// listSlowly picks the listeners out of all connections.
func listSlowly() (listeners []Listener, err error) {
	connections, err := connectionTable()
	for _, c := range connections {
		if c.Status != "LISTEN" {
			continue
		}
		address, err := netip.ParseAddr(c.Laddr.IP)
		if err != nil { // macOS writes "*"
			address = netip.IPv4Unspecified()
		}
		listeners = append(listeners, Listener{Address: netip.AddrPortFrom(address, uint16(c.Laddr.Port)), pid: int(c.Pid)})
	}
	return listeners, err
}
