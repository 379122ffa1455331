package relay

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"

	"devctl/sys/ipc"
)

func TestOnlyTheStacksContainersAreAdmitted(t *testing.T) {
	network := Network{netip.MustParsePrefix("10.89.1.7/24"), netip.MustParseAddr("10.89.1.1")}
	for peer, want := range map[string]bool{
		"10.89.1.2:1": true, "[::ffff:10.89.1.200]:1": true,
		"10.89.1.1:1": false, "10.89.2.2:1": false, "127.0.0.1:1": false, "192.168.1.2:1": false,
	} {
		if got := network.admits(netip.MustParseAddrPort(peer)); got != want {
			t.Errorf("admits(%s) = %t", peer, got)
		}
	}
}

func TestAStreamIsRelayedPastItsClientsEndAndOnlyForAMember(t *testing.T) {
	listen := func() net.Listener {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return listener
	}
	server := listen()
	go ipc.Serve(server, func(conn net.Conn) {
		defer conn.Close()
		request, _ := io.ReadAll(conn)
		_, _ = conn.Write(append(request, " answered"...))
	})
	for subnet, want := range map[string]string{"127.0.0.0/8": "asked answered", "10.0.0.0/8": ""} {
		inside := listen()
		go forwardStreams(t.Context(), inside, server.Addr().(*net.TCPAddr).Port, Network{Subnet: netip.MustParsePrefix(subnet)})
		var got []byte
		if conn, err := net.Dial("tcp4", inside.Addr().String()); err == nil { // a reset may come at any step
			_, _ = io.WriteString(conn, "asked")
			_ = conn.(*net.TCPConn).CloseWrite()
			got, _ = io.ReadAll(conn)
			conn.Close()
		}
		if string(got) != want {
			t.Errorf("for members of %s, got %q, want %q", subnet, got, want)
		}
	}
}

func TestAProgramWithCgoBringsItsLibraries(t *testing.T) {
	const static = "00400000-00900000 r-xp 00000000 fe:00 12 /home/a b/devctl\n7ffd0000-7ffd1000 r-xp 00000000 00:00 0 [vdso]\n"
	if loader, folders := sharedLibraries(static); loader != "" || len(folders) > 0 {
		t.Errorf("a static program has %q and %q", loader, folders)
	}
	loader, folders := sharedLibraries(static + "7f00-7f01 r--p 00000000 fe:00 13    /usr/lib/x/libc.so.6 (deleted)\n7f02-7f03 r--p 00000000 fe:00 14    /lib64/ld-2.31.so\n")
	if loader != "/lib64/ld-2.31.so" || !slices.Equal(folders, []string{"/lib64", "/usr/lib/x"}) {
		t.Errorf("got %q and %q", loader, folders)
	}
}
