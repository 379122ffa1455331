package ports

import (
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func pick(t *testing.T, skipped []int, seeds ...string) []int {
	for i := range seeds {
		seeds[i] += fmt.Sprint(t.Name(), os.Getpid())
	}
	picked, err := Pick(seeds, func(port int) bool { return slices.Contains(skipped, port) })
	check(t, err)
	return picked
}

func TestListenersOnAnyAddress(t *testing.T) {
	for host, accepts := range map[string]bool{"127.0.0.1": true, "[::1]": true, "127.0.0.2": false} {
		t.Run(host, func(t *testing.T) {
			port := pick(t, nil, "")[0]
			if Busy(port) || Accepts(t.Context(), port) == nil {
				t.Fatal("a free port is busy")
			}
			listener, err := net.Listen("tcp", fmt.Sprint(host, ":", port))
			if err != nil && host != "127.0.0.1" || !accepts && runtime.GOOS != "linux" {
				t.Skipf("not an address of this machine: %v", err)
			}
			check(t, err)
			defer listener.Close()
			if !Busy(port) {
				t.Error("not busy")
			}
			if err := Accepts(t.Context(), port); (err == nil) != accepts {
				t.Errorf("Accepts gave %v", err)
			}
			if again := pick(t, nil, "")[0]; again == port {
				t.Error("a busy port was picked")
			}
			holder := HolderOf(port)
			hidden := runtime.GOOS == "windows" && holder.PID == 0 // as under Wine
			if !hidden && (holder.PID != os.Getpid() || !strings.HasPrefix(holder.String(), "ports.test")) {
				t.Errorf("held by %s", holder)
			}
		})
	}
}

// Either end of a connection may outlast the listener.
func TestConnectionsAreNotListeners(t *testing.T) {
	picked := pick(t, nil, "server", "client")
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", picked[0]))
	check(t, err)
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: picked[1]}}
	client, err := dialer.Dial("tcp", listener.Addr().String())
	check(t, err)
	server, err := listener.Accept()
	check(t, err)
	listener.Close()
	if runtime.GOOS != "darwin" && Busy(picked[1]) {
		t.Error("a client's port is busy")
	}
	server.Close()
	_, _ = io.Copy(io.Discard, client)
	client.Close()
	if Busy(picked[0]) {
		t.Error("a port in TIME_WAIT is busy")
	}
	if holder := HolderOf(picked[0]); holder.String() != "an unknown process" {
		t.Errorf("held by %s", holder)
	}
}

func TestProbeClosesInOrder(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	check(t, Accepts(t.Context(), listener.Addr().(*net.TCPAddr).Port))
	conn, err := listener.Accept()
	check(t, err)
	defer conn.Close()
	_, err = io.ReadAll(conn)
	check(t, err)
}

func TestAirPlayIsNamed(t *testing.T) {
	holder := Holder{PID: 1, Command: "ControlCenter", System: systemOf("ControlCenter", 7000)}
	if !strings.Contains(holder.String(), "AirPlay") || !strings.Contains(holder.System.Remedy(), "System Settings") {
		t.Errorf("held by %s; %s", holder, holder.System.Remedy())
	}
	if systemOf("python", 5000) != "" || systemOf("ControlCenter", 8000) != "" {
		t.Error("another holder is taken for AirPlay")
	}
}

func TestPick(t *testing.T) {
	first := pick(t, nil, make([]string, 50)...)
	both := append(pick(t, first, make([]string, 50)...), first...)
	slices.Sort(both)
	if len(slices.Compact(both)) != 100 || both[0] < lowestPick || both[99] >= pickCeiling {
		t.Errorf("picked %v", both)
	}
	if _, err := Pick([]string{""}, func(int) bool { return true }); err == nil {
		t.Error("picked a skipped port")
	}
}
