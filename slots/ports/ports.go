// Package ports looks at this machine's TCP ports: which are in use, by whom,
// and which are free to hand out. It never listens.
package ports

import (
	"context"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// busyTimeout bounds Busy's connects, which hang on a listener with a full queue.
const busyTimeout = 250 * time.Millisecond

// Busy reports whether something listens on port, at any local address, or the
// system keeps it from every program.
// Connections that linger after their listener has gone don't count.
func Busy(port int) bool {
	ctx, cancel := context.WithTimeout(context.Background(), busyTimeout)
	defer cancel()
	if Accepts(ctx, port) == nil {
		return true
	}
	addresses := append(specificAddresses(), wildcards()...)
	allowForks := holdForks()
	refused := bindRefused(addresses, port)
	allowForks()
	if !refused {
		return false
	}
	// Bind is also refused by mere connections, so the OS's table decides;
	// except on macOS, where it shows only the user's own sockets.
	if runtime.GOOS == "darwin" || forbidden(port) {
		return true
	}
	listeners, err := listenersOn(port)
	return err != nil || len(listeners) > 0
}

func wildcards() []netip.Addr { return []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} }

// specificAddresses are the local addresses that a wildcard bind doesn't test.
func specificAddresses() []netip.Addr {
	if runtime.GOOS == "linux" {
		return nil
	}
	var addresses []netip.Addr
	networks, _ := net.InterfaceAddrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

func bindRefused(addresses []netip.Addr, port int) bool {
	return slices.ContainsFunc(addresses, func(address netip.Addr) bool {
		s, err := bind(address, port, true)
		if err == nil {
			closeSocket(s)
		}
		return inUse(err)
	})
}

// forbidden reports whether the system denies port even if nothing uses it.
func forbidden(port int) bool {
	defer holdForks()()
	return slices.ContainsFunc(wildcards(), func(address netip.Addr) bool {
		s, err := bind(address, port, true)
		if err == nil {
			closeSocket(s)
		}
		return excluded(err)
	})
}

// bindSocket is replaced in tests, which can't reserve a port.
var bindSocket = syscall.Bind

// bind returns a bound socket that doesn't listen, so that no client, health
// check or firewall takes it for a server. The caller holds forks until it is
// closed. With reuse, it passes over lingering connections as a server would.
func bind(address netip.Addr, port int, reuse bool) (socket, error) {
	family, target := syscall.AF_INET6, syscall.Sockaddr(&syscall.SockaddrInet6{Port: port, Addr: address.As16()})
	if address.Is4() {
		family, target = syscall.AF_INET, &syscall.SockaddrInet4{Port: port, Addr: address.As4()}
	}
	s, err := syscall.Socket(family, syscall.SOCK_STREAM, syscall.IPPROTO_TCP)
	if err != nil {
		return s, err
	}
	if address.Is6() {
		_ = syscall.SetsockoptInt(s, syscall.IPPROTO_IPV6, syscall.IPV6_V6ONLY, 1)
	}
	if reuse && runtime.GOOS != "windows" { // where the option would take a live listener's port
		_ = syscall.SetsockoptInt(s, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	}
	if err = bindSocket(s, target); err != nil {
		closeSocket(s)
	}
	return s, err
}
