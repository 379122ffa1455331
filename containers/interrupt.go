package containers

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"

	"devctl/containers/internal/api"
	"devctl/sys/proc"
)

const (
	// execVariable marks the processes of one exec, since no engine can signal them.
	execVariable = "DEVCTL_EXEC"

	// execGrace is how long a command that is cut short has between TERM and KILL.
	execGrace = 2 * time.Second
	// signalTimeout bounds sending either.
	signalTimeout = 5 * time.Second

	// signalScript sends the signal $1 to the processes that have $2 in their
	// environment. It needs no program but the shell.
	signalScript = `for p in /proc/[0-9]*; do
	while IFS= read -r line || [ -n "$line" ]; do
		case $line in *"$2"*) kill -"$1" "${p#/proc/}"; break;; esac
	done <"$p/environ"
done`
)

// An execSession is a command that has been started in a container.
type execSession struct {
	container *Container
	path      string
	marker    string    // NAME=value, in its environment
	seen      []proc.ID // its processes on this machine, which may since have lost their parent
}

// end sends TERM, waits until the command's output is over or for the grace, and
// kills what is left.
func (s *execSession) end(outputOver <-chan struct{}) {
	s.signal(syscall.SIGTERM)
	select {
	case <-outputOver:
	case <-time.After(execGrace):
	}
	s.signal(syscall.SIGKILL)
	ctx, cancel := context.WithTimeout(context.Background(), signalTimeout)
	defer cancel()
	s.container.engine.forgetExec(ctx, s.path)
}

// signal works from outside where it may, since an image need not have a shell.
func (s *execSession) signal(sig syscall.Signal) {
	ctx, cancel := context.WithTimeout(context.Background(), signalTimeout)
	defer cancel()
	if !s.container.engine.distant && s.signalLocally(ctx, sig) {
		return
	}
	// With no shell either, nothing can reach it.
	_, _ = s.container.exec(ctx, ExecOptions{Argv: []string{"sh", "-c", signalScript, "sh", strconv.Itoa(int(sig)), s.marker}}, "")
}

// signalLocally reports whether the processes are on this machine, and this user's to signal.
func (s *execSession) signalLocally(ctx context.Context, sig syscall.Signal) bool {
	found := proc.Marked(s.marker)
	info, _ := api.Fetch[struct {
		Running bool
		Pid     int
	}](ctx, s.container.engine.client, api.Get(s.path+"/json")) // for one that has cleared its environment
	if first, err := proc.Identify(info.Pid); info.Running && err == nil {
		found = append(found, first.Descendants()...)
	}
	for _, id := range found {
		if !slices.Contains(s.seen, id) && isLocalProcess(id.PID, s.container.id) {
			s.seen = append(s.seen, id)
		}
	}
	for _, id := range s.seen {
		if err := id.Signal(sig); err != nil && !errors.Is(err, syscall.ESRCH) {
			return false
		}
	}
	if sig == syscall.SIGKILL {
		for _, id := range s.seen {
			_ = id.Wait(ctx) // it may be stuck in the kernel
		}
	}
	return len(s.seen) > 0
}
