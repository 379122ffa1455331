package ports

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"time"
)

// refusalWait is how long the system may take to say that a datagram found nobody.
const refusalWait = 50 * time.Millisecond

// BusyUDP reports whether something takes datagrams at port. It never binds the
// port, which could fail a server that is starting.
func BusyUDP(port int) bool {
	if runtime.GOOS == "linux" {
		return boundIn("/proc/net/udp", port) || boundIn("/proc/net/udp6", port)
	}
	return takesDatagram(net.IPv4(127, 0, 0, 1), port) || takesDatagram(net.IPv6loopback, port)
}

func boundIn(table string, port int) bool {
	text, _ := os.ReadFile(table) // a kernel may lack IPv6
	suffix := fmt.Sprintf(":%04X", port)
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && strings.HasSuffix(fields[1], suffix) {
			return true
		}
	}
	return false
}

// takesDatagram sends an empty one, and sees that no refusal comes back.
func takesDatagram(address net.IP, port int) bool {
	conn, err := net.DialUDP("udp", nil, &net.UDPAddr{IP: address, Port: port})
	if err != nil {
		return false
	}
	defer conn.Close()
	if _, err := conn.Write(nil); err != nil || conn.SetReadDeadline(time.Now().Add(refusalWait)) != nil {
		return false
	}
	_, err = conn.Read(make([]byte, 64<<10))
	return err == nil || errors.Is(err, os.ErrDeadlineExceeded)
}
