package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const (
	// firstCallWait is how long a new supervisor with nothing to do waits for the
	// client that started it.
	firstCallWait = 5 * time.Second

	// lastReplyWait is how long the last replies get to leave before the exit.
	lastReplyWait = time.Second
)

// Main is the supervisor process, with the arguments that follow client.Role. It
// calls proc.Ready once it listens, or writes to stdout why it can't.
func Main(args []string) int {
	debug.SetGCPercent(50) // it lives for weeks
	if err := run(args); err != nil {
		fmt.Print(err)
		return 1
	}
	return 0
}

func run(args []string) error {
	if len(args) != 4 {
		return errors.New("only devctl itself starts a supervisor")
	}
	stack := slots.Stack{ID: args[0], Instance: args[1], Root: args[2], Home: args[3]}
	if stack.LeftBehind() { // its client has been running since before the move
		return fmt.Errorf("the checkout has moved away from %s", stack.Root)
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // the client that waits on stdout may die
	unlock, err := lockStack(stack)
	if err != nil {
		return err
	}
	defer unlock()
	s := newSupervisor(stack)
	if err := s.start(); err != nil {
		return err
	}
	proc.Ready()
	s.awaitExit()
	return nil
}

// lockStack makes this the stack's only supervisor. One that holds the lock and
// still doesn't listen is stuck, and nobody could ever reach it.
func lockStack(stack slots.Stack) (unlock func(), err error) {
	for range 2 {
		ctx, cancel := context.WithTimeout(context.Background(), client.ExitWait)
		unlock, err = statefile.Lock(ctx, client.LockPath(stack), nil)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			return unlock, err
		}
		if client.Listening(stack) {
			break
		}
		saved, _ := client.LoadRecords(stack)
		_ = saved.Supervisor.Kill()
	}
	return nil, errors.New("another one holds the stack's lock")
}

// start takes over from the last supervisor, and listens.
func (s *supervisor) start() (err error) {
	if err := s.recover(); err != nil {
		return err
	}
	s.socket.do(func() { err = s.listen() })
	if err != nil {
		return err
	}
	time.AfterFunc(firstCallWait, func() { s.post(machine.NobodyCalled{}) })
	go s.saveAfterChanges()
	return nil
}

// awaitExit returns once the supervisor has left, and its last replies with it.
func (s *supervisor) awaitExit() {
	<-s.life.Done()
	s.socket.do(func() { s.listener.Close() })
	sent := make(chan struct{})
	go func() {
		s.connections.Wait()
		close(sent)
	}()
	select {
	case <-sent:
	case <-time.After(lastReplyWait):
	}
}

// leave does the supervisor's last work.
func (s *supervisor) leave(vacate bool) {
	s.settings.close()
	if _, claimed := s.stack.Held(); claimed && vacate {
		_ = s.vacate(false) // nobody is left to tell, and `down` will try again
	}
	s.flushOrders()
	_ = s.save() // the keepers' own records are never behind
	s.exit()
}
