// Package relay lets containers reach ports on the host's loopback, where the
// engine runs on the host's own kernel.
//
// A helper container on the stack's network runs this very program. It opens the
// ports there, hands the sockets to the host over a Unix socket, and then only
// keeps its network alive until the host hangs up. So nothing listens on any
// address of the host, no firewall rule is needed, and a rootless engine is no
// different.
package relay

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
)

// Role is the first argument of the helper's process, after two underscores.
const Role = "relay"

// A Port is one on the host's loopback. The helper has it under the same number.
type Port struct {
	Number int  `json:"number"`
	UDP    bool `json:"udp,omitempty"`
}

// String gives the port as the helper takes it, such as 53/udp.
func (p Port) String() string {
	if p.UDP {
		return strconv.Itoa(p.Number) + "/udp"
	}
	return strconv.Itoa(p.Number) + "/tcp"
}

// Main is the helper. Its arguments are the host's socket, and then the ports.
func Main(args []string) int {
	if err := handOver(args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func handOver(args []string) error {
	if len(args) == 0 {
		return errors.New("the relay is started by devctl itself")
	}
	host, err := net.DialUnix(socketType, nil, &net.UnixAddr{Name: args[0]})
	if err != nil {
		return err
	}
	defer host.Close()
	for _, port := range args[1:] {
		socket, err := open(port)
		if err == nil {
			err = errors.Join(send(host, socket), socket.Close())
		}
		if err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, host)
	return err
}

func open(port string) (*os.File, error) {
	number, protocol, _ := strings.Cut(port, "/")
	if protocol == "udp" {
		conn, err := net.ListenPacket("udp4", ":"+number)
		if err != nil {
			return nil, err
		}
		defer conn.Close()
		return conn.(*net.UDPConn).File()
	}
	listener, err := net.Listen("tcp4", ":"+number)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(*net.TCPListener).File()
}
