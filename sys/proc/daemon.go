package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

const rolePrefix = "__"

// Daemon returns a command that runs this executable with "__"+role as its
// first argument, detached as by Detach.
func Daemon(role string, args ...string) (*exec.Cmd, error) {
	path, err := executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find devctl's own executable: %w", err)
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{os.Args[0], rolePrefix + role}, args...)}
	Detach(cmd)
	return cmd, nil
}

// readyMark ends what a daemon says as it starts. The end of file won't do: the
// host of a daemon's console may hold the pipe for as long as the daemon lives.
const readyMark = 0

// Ready tells the process that waits in AwaitReady that this daemon has started,
// and closes stdout. A daemon that can't start prints why instead, and exits.
func Ready() {
	_, _ = os.Stdout.Write([]byte{readyMark})
	os.Stdout.Close()
}

// AwaitReady reads a daemon's stdout until it calls Ready or exits. One that
// died without a word is not ready, and has no complaint.
func AwaitReady(stdout io.Reader) (ready bool, complaint string) {
	said, err := bufio.NewReader(stdout).ReadString(readyMark)
	if err == nil {
		return true, ""
	}
	return false, strings.TrimSpace(said)
}
