//go:build unix

package client

import (
	"bufio"
	"encoding/json"
	"os/exec"
	"testing"

	"devctl/internal/testenv"
	"devctl/slots"
	"devctl/sys/ipc"
	"devctl/sys/proc"
)

func TestDownEndsASupervisorThatIsStuckInItsExit(t *testing.T) {
	t.Parallel()
	stuck := exec.CommandContext(t.Context(), "sleep", "60")
	testenv.Must(t, stuck.Start())
	id, err := proc.Identify(stuck.Process.Pid)
	testenv.Must(t, err)

	stack := slots.Stack{Home: t.TempDir(), ID: "stuck"}
	testenv.Must(t, stack.Create())
	listener, err := ipc.Listen(SocketPath(stack))
	testenv.Must(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = bufio.NewReader(conn).ReadString('\n')
			_ = json.NewEncoder(conn).Encode(Hello{id, Version})
			_ = json.NewEncoder(conn).Encode(Reply{Result: &Result{Leaving: true}})
		}
	}()

	_, err = Client{Stack: stack}.Down(t.Context(), false, nil)
	testenv.Must(t, err)
	if id.Alive() {
		t.Fatal("it is still there")
	}
	if err := stuck.Wait(); err == nil {
		t.Error("down waited for it to end by itself")
	}
}
