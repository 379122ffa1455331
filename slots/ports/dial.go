package ports

import (
	"context"
	"net"
	"strings"
	"time"
)

// IsLocalhost reports whether a host is localhost or a name under it.
func IsLocalhost(host string) bool {
	return strings.HasSuffix("."+strings.TrimSuffix(strings.ToLower(host), "."), ".localhost")
}

// Dial connects as a browser does: localhost and the names under it are both
// loopbacks, whatever DNS and the hosts file say.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: 30 * time.Second}
	host, port, _ := net.SplitHostPort(address)
	if !IsLocalhost(host) {
		return dialer.DialContext(ctx, network, address)
	}
	conn, err := dialer.DialContext(ctx, network, net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		if conn, err := dialer.DialContext(ctx, network, net.JoinHostPort("::1", port)); err == nil {
			return conn, nil
		}
	}
	return conn, err
}
