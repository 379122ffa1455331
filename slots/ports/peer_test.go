package ports

import (
	"net"
	"os"
	"runtime"
	"testing"

	"devctl/internal/testenv"
)

func connectTo(t *testing.T, address string) (client, accepted net.Conn) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Skipf("no %s: %v", address, err)
	}
	defer listener.Close()
	client, err = net.Dial("tcp", listener.Addr().String())
	testenv.Must(t, err)
	accepted, err = listener.Accept()
	testenv.Must(t, err)
	t.Cleanup(func() { _, _ = client.Close(), accepted.Close() })
	return client, accepted
}

func TestAPeerIsOwnOnlyWhileItsSocketIsOpen(t *testing.T) {
	if os.Getenv("WINEPREFIX") != "" && runtime.GOOS == "windows" {
		t.Skip("Wine gives no connection's pid")
	}
	inTable := func(conn net.Conn) bool {
		return OwnProgram == peerInTable(plain(conn.RemoteAddr().(*net.TCPAddr).AddrPort()), plain(conn.LocalAddr().(*net.TCPAddr).AddrPort()))
	}
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(address, func(t *testing.T) {
			client, accepted := connectTo(t, address)
			if !PeerIsOwn(accepted) || !inTable(accepted) {
				t.Errorf("this very process: %t, and by the table %t", PeerIsOwn(accepted), inTable(accepted))
			}
			client.Close()
			if PeerIsOwn(accepted) || inTable(accepted) {
				t.Errorf("a closed socket: %t, and by the table %t", PeerIsOwn(accepted), inTable(accepted))
			}
		})
	}
}

func TestWhoseAProcessIs(t *testing.T) {
	if !runsAsThisUser(os.Getpid()) || runsAsThisUser(1<<30) {
		t.Error("only this process is this user's")
	}
}
