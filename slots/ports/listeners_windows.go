package ports

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/windows"
)

// A rowLayout gives the offsets in a MIB_TCPROW_OWNER_PID, or its IPv6 kin.
type rowLayout struct{ family, size, address, addressSize, port, pid int }

// listSlowly asks for listeners alone, which spares Windows a walk of every connection.
func listSlowly() (listeners []Listener, err error) {
	for _, row := range []rowLayout{
		{family: windows.AF_INET, size: 24, address: 4, addressSize: 4, port: 8, pid: 20},
		{family: windows.AF_INET6, size: 56, address: 0, addressSize: 16, port: 20, pid: 52},
	} {
		table, err := listenerTable(row.family)
		if err != nil {
			return nil, err
		}
		const countSize = 4
		for i := range int(binary.LittleEndian.Uint32(table)) {
			data := table[countSize+i*row.size:]
			address, _ := netip.AddrFromSlice(data[row.address:][:row.addressSize])
			listeners = append(listeners, Listener{
				Address: netip.AddrPortFrom(address, binary.BigEndian.Uint16(data[row.port:])),
				pid:     int(binary.LittleEndian.Uint32(data[row.pid:])),
			})
		}
	}
	return listeners, nil
}

func listenerTable(family int) ([]byte, error) {
	const ownerPIDListener = 3 // a TCP_TABLE_CLASS
	get := windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")
	if err := get.Find(); err != nil {
		return nil, err
	}
	for size := uint32(16 << 10); ; size *= 2 {
		table := make([]byte, size)
		code, _, _ := get.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, uintptr(family), ownerPIDListener, 0)
		if code == 0 {
			return table, nil
		} else if err := windows.Errno(code); !errors.Is(err, windows.ERROR_INSUFFICIENT_BUFFER) {
			return nil, err
		}
	}
}
