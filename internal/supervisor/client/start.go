package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/ipc"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// Role is the argument, after "__", that makes the binary a supervisor. The stack's
// id, instance, root and home follow it.
const Role = "supervisor"

// ExitWait is how long a supervisor that has stopped listening may take to exit,
// before its successor or its last client kills it.
const ExitWait = 5 * time.Second

func arguments(stack slots.Stack) []string {
	return []string{stack.ID, stack.Instance, stack.Root, stack.Home}
}

// Listening reports whether a supervisor accepts connections for the stack.
func Listening(stack slots.Stack) bool {
	conn, err := ipc.Dial(SocketPath(stack))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func lockStarting(ctx context.Context, stack slots.Stack) (unlock func(), err error) {
	if err := stack.Create(); err != nil {
		return nil, err
	}
	return statefile.Lock(ctx, filepath.Join(stack.Dir(), "spawn.lock"), nil)
}

// ErrBusy is Exclude's error for a stack of which something runs.
var ErrBusy = errors.New("it is running")

// Exclude keeps any service from starting in a stack, until unlock.
func Exclude(ctx context.Context, stack slots.Stack) (unlock func(), err error) {
	unlock, err = lockStarting(ctx, stack)
	if err != nil {
		return nil, err
	}
	running := func(r keeper.Record) bool { return r.Exit == nil && r.Keeper.Alive() }
	if Listening(stack) || slices.ContainsFunc(keeper.Records(stack), running) {
		unlock()
		return nil, ErrBusy
	}
	return unlock, nil
}

// start starts a supervisor, unless another client just has. First it kills an
// outdated one, which may be the zero ID. Like any death of a supervisor, that
// leaves its services running, and its records whole.
func start(ctx context.Context, stack slots.Stack, outdated proc.ID) error {
	unlock, err := lockStarting(ctx, stack)
	if err != nil {
		return err
	}
	defer unlock()
	if outdated.Alive() {
		if err := kill(ctx, outdated); err != nil {
			return err
		}
	}
	if Listening(stack) || listensAgain(ctx, stack) {
		return nil
	}
	return spawn(ctx, stack)
}

func spawn(ctx context.Context, stack slots.Stack) error {
	environ := resolve.Inherit(os.Environ()).With("DEVCTL_HOME", stack.Home).With("DEVCTL_INSTANCE", stack.Instance)
	cmd, err := proc.Daemon(environ, Role, arguments(stack)...)
	if err != nil {
		return err
	}
	cmd.Dir = stack.Home // so as not to hold the checkout busy
	if log, err := os.OpenFile(logPath(stack), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer log.Close()
		cmd.Stderr = log // only a crash writes there
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the supervisor: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { stdout.Close() })
	ready, complaint := proc.AwaitReady(stdout)
	go func() { _ = cmd.Wait() }()
	switch {
	case !stop():
		return context.Cause(ctx)
	case ready:
		return nil
	case complaint == "":
		return errDied
	}
	return fmt.Errorf("cannot start the supervisor: %s", complaint)
}

// listensAgain gives a supervisor that lives, and yet doesn't listen, the time to
// exit or to listen anew. It reports whether one listens now.
func listensAgain(ctx context.Context, stack slots.Stack) bool {
	last := lastSupervisor(stack)
	if !last.Alive() {
		return false
	}
	_ = statefile.Write(SocketMarker(stack), nil) // it may well notice unasked
	ctx, cancel := context.WithTimeout(ctx, ExitWait)
	defer cancel()
	for ctx.Err() == nil && last.Alive() {
		if Listening(stack) {
			return true
		}
		time.Sleep(2 * time.Millisecond)
	}
	return false
}

// Stoppable reports whether there may be anything to stop. Unlike Known it counts a
// supervisor whose state has been deleted, at the price of listing the processes.
func Stoppable(stack slots.Stack) bool { return Known(stack) || lastSupervisor(stack).Alive() }

// lastSupervisor returns the stack's last supervisor, or the zero ID.
func lastSupervisor(stack slots.Stack) proc.ID {
	if StateIsGone(stack) {
		found, _ := proc.FindDaemon(Role, arguments(stack)...)
		return found
	}
	saved, _ := LoadRecords(stack)
	return saved.Supervisor
}
