package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	rolePrefix = "__"

	// daemonVariable repeats a daemon's arguments in its environment. Any program
	// may have such arguments, or inherit the variable, but only Daemon pairs them.
	daemonVariable = "DEVCTL_DAEMON"
)

// Daemon returns a command that runs this executable in env, with "__"+role as
// its first argument, detached as by Detach. The caller must not replace the
// command's Env or Args, which together prove the role.
func Daemon(env []string, role string, args ...string) (*exec.Cmd, error) {
	path, err := executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find devctl's own executable: %w", err)
	}
	cmd := &exec.Cmd{Path: path, Args: append([]string{os.Args[0], rolePrefix + role}, args...)}
	cmd.Env = append(slices.Clip(env), daemonMarker(cmd.Args[1:]))
	Detach(cmd)
	return cmd, nil
}

func daemonMarker(args []string) string { return daemonVariable + "=" + strings.Join(args, " ") }

// daemon reports whether the process was started by Daemon.
func (e entry) daemon() bool {
	if !e.detached() {
		return false
	}
	args := arguments(e.PID)
	return len(args) > 1 && strings.HasPrefix(args[1], rolePrefix) && e.carries(daemonMarker(args[1:]))
}

// FindDaemon returns another live process that Daemon started with this role and these arguments.
func FindDaemon(role string, args ...string) (ID, bool) {
	marker := daemonMarker(append([]string{rolePrefix + role}, args...))
	all, _ := list() // a failed look finds none
	for _, e := range all {
		if !e.dead && e.PID != os.Getpid() && e.daemon() && e.carries(marker) {
			return e.ID, true
		}
	}
	return ID{}, false
}

// IsDevctl reports whether the process is a daemon, or runs this executable or
// one that this has replaced.
func (id ID) IsDevctl() bool {
	e, alive := id.look()
	return alive && (e.daemon() || sharesExecutable(id.PID))
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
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
