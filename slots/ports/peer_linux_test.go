package ports

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"devctl/internal/testenv"
)

func TestAnEngineIsToldFromOtherPrograms(t *testing.T) {
	program, err := os.ReadFile(testenv.Program(t, "bash"))
	testenv.Must(t, err)
	engine := filepath.Join(t.TempDir(), "gvproxy")
	testenv.Must(t, os.WriteFile(engine, program, 0o755))
	client, accepted := connectTo(t, "127.0.0.1:0")
	socket, err := client.(*net.TCPConn).File()
	testenv.Must(t, err)
	holder := exec.Command(engine, "--norc", "-c", "read")
	holder.Stdin = socket
	testenv.Must(t, holder.Start())
	_, _ = socket.Close(), client.Close()
	inTable := peerInTable(plain(accepted.RemoteAddr().(*net.TCPAddr).AddrPort()), plain(accepted.LocalAddr().(*net.TCPAddr).AddrPort()))
	if got := PeerOf(accepted); got != OwnEngine || inTable != OwnEngine {
		t.Errorf("got %d, and by the table %d", got, inTable)
	}
	accepted.Close()
	_ = holder.Wait() // read fails at the end of its input
}
