package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/ipc"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// Role is the argument, after "__", that makes the binary a supervisor.
const Role = "supervisor"

// handoverWait is how long a supervisor that has stopped listening may take to
// exit, before its successor or its last client ends it.
const handoverWait = 5 * time.Second

func address(stack slots.Stack) string  { return stack.Endpoint("supervisor") }
func logPath(stack slots.Stack) string  { return filepath.Join(stack.Dir(), "supervisor.log") }
func lockPath(stack slots.Stack) string { return filepath.Join(stack.Dir(), "supervisor.lock") }

// arguments follow the Role. The home is among them only for findIncumbent.
func arguments(stack slots.Stack) []string {
	return []string{stack.ID, stack.Instance, stack.Root, stack.Home}
}

func lockSpawning(ctx context.Context, stack slots.Stack) (unlock func(), err error) {
	if err := stack.Create(); err != nil {
		return nil, err
	}
	return statefile.Lock(ctx, filepath.Join(stack.Dir(), "spawn.lock"), nil)
}

func answers(stack slots.Stack) bool {
	conn, err := ipc.Dial(address(stack))
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// ErrBusy is Exclude's error for a stack of which something runs.
var ErrBusy = errors.New("it is running")

// Exclude keeps anything from starting in a stack, until unlock.
func Exclude(ctx context.Context, stack slots.Stack) (unlock func(), err error) {
	if unlock, err = lockSpawning(ctx, stack); err != nil {
		return nil, err
	}
	running := func(r keeper.Record) bool { return r.Exit == nil && r.Keeper.Alive() }
	if answers(stack) || slices.ContainsFunc(keeper.Records(stack), running) {
		unlock()
		return nil, ErrBusy
	}
	return unlock, nil
}

// summon starts a supervisor, unless another client just has.
func summon(ctx context.Context, stack slots.Stack) error {
	unlock, err := lockSpawning(ctx, stack)
	if err != nil {
		return err
	}
	defer unlock()
	if answers(stack) || awaitIncumbent(ctx, stack) {
		return nil
	}
	environ := append(resolve.Inherit(os.Environ()), "DEVCTL_HOME="+stack.Home, "DEVCTL_INSTANCE="+stack.Instance)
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
		return errLost
	}
	return fmt.Errorf("cannot start the supervisor: %s", complaint)
}

// Main is the supervisor process. Its arguments are those that summon gives it.
// It calls proc.Ready once it listens, or writes to stdout why it can't.
func Main(args []string) int {
	debug.SetGCPercent(50) // it lives for weeks
	if err := supervise(args); err != nil {
		fmt.Print(err)
		return 1
	}
	return 0
}

func supervise(args []string) error {
	home, err := slots.Home()
	if err != nil || len(args) < 3 {
		return errors.New("only devctl itself starts a supervisor")
	}
	stack := slots.Stack{Home: home, ID: args[0], Instance: args[1], Root: args[2]}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the client that waits on stdout may die
	unlock, err := lockSingleton(stack)
	if err != nil {
		return err
	}
	defer unlock()
	s := newSupervisor(stack)
	if err := s.recover(); err != nil {
		return err
	}
	s.mu.Lock()
	err = s.listen()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	proc.Ready()
	s.serve()
	return nil
}

// lockSingleton makes this the stack's only supervisor. One that holds the lock
// and still doesn't answer is stuck, and nobody could ever reach it.
func lockSingleton(stack slots.Stack) (unlock func(), err error) {
	for range 2 {
		ctx, cancel := context.WithTimeout(context.Background(), handoverWait)
		unlock, err = statefile.Lock(ctx, lockPath(stack), nil)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return unlock, err
		}
		if answers(stack) {
			break
		}
		saved, _ := loadRecords(stack)
		_ = saved.Supervisor.Kill()
	}
	return nil, errors.New("another one holds the stack's lock")
}
