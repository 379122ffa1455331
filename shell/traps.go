package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"

	"devctl/shell/compat"
)

// exitRequest stops a shell with a status.
type exitRequest int

func (e exitRequest) Error() string { return fmt.Sprintf("exit %d", int(e)) }

// trapName returns EXIT, ERR, RETURN, DEBUG or a signal's name, and its place in a listing.
func trapName(condition string) (name string, order int, err error) {
	name = strings.ToUpper(condition)
	if at := slices.Index([]string{"DEBUG", "ERR", "RETURN"}, name); at >= 0 {
		return name, 100 + at, nil
	} else if name == "EXIT" || name == "0" {
		return "EXIT", 0, nil
	}
	sig, err := signalByNameOrNumber(condition)
	return signalName(sig), int(sig), err
}

func (s *shell) trap(c call) (status int) {
	flags, args, err := compat.ParseFlags(c.args, "p")
	if err != nil {
		return s.fail(c, 2, "trap: %v", err)
	} else if len(args) == 0 || flags.Has("p") {
		return s.listTraps(c, args)
	}
	action, conditions := args[0], args[1:]
	_, _, err = trapName(action)
	if isNumber := strings.Trim(action, "0123456789") == ""; err == nil && (isNumber || len(args) == 1) {
		action, conditions = "-", args
	} else if len(args) == 1 {
		return s.fail(c, 2, "trap: usage: trap ACTION CONDITION...")
	}
	for _, condition := range conditions {
		name, _, err := trapName(condition)
		if err != nil {
			status = s.fail(c, 1, "trap: %v", err)
			continue
		}
		s.in.SetTrap(name, action)
		if s.mailbox != nil {
			s.mailbox.trapped.Store(name, action != "-")
		}
	}
	return status
}

func (s *shell) listTraps(c call, conditions []string) (status int) {
	traps := s.in.Traps()
	if len(conditions) == 0 {
		conditions = slices.SortedFunc(maps.Keys(traps), func(x, y string) int {
			_, first, _ := trapName(x)
			_, second, _ := trapName(y)
			return cmp.Compare(first, second)
		})
	}
	var out strings.Builder
	for _, condition := range conditions {
		name, order, err := trapName(condition)
		action, isSet := traps[name]
		if 0 < order && order < 100 {
			name = "SIG" + name
		}
		if err != nil {
			status = s.fail(c, 1, "trap: %v", err)
		} else if isSet {
			fmt.Fprintf(&out, "trap -- '%s' %s\n", strings.ReplaceAll(action, "'", `'\''`), name)
		}
	}
	return max(status, s.write(c, "trap", out.String()))
}

func (s *shell) Finish(status int) int {
	if s.finished {
		return status
	}
	s.finished = true
	cause := context.Cause(s.ctx)
	if _, ok := errors.AsType[exitRequest](cause); ok || errors.Is(cause, interruption(syscall.SIGPIPE)) {
		status = interruptedStatus(s.ctx)
	}
	if len(s.in.Traps()) == 0 || s.life.Err() != nil {
		return status
	}
	names := []string{"EXIT"}
	if sig, ok := errors.AsType[interruption](cause); ok {
		names = []string{signalName(syscall.Signal(sig)), "EXIT"}
	}
	s.stop(nil)
	s.setContext(s.life)
	s.inTrap = true
	for _, name := range names {
		if exitStatus, exited := s.in.RunTrap(name, status); exited {
			status = exitStatus
		}
	}
	return status
}

// mailbox holds the signals that kill has sent to a script or a job that traps them.
type mailbox struct {
	trapped sync.Map      // a condition's name to whether it has an action
	arrived chan struct{} // wakes wait

	mu      sync.Mutex
	signals []syscall.Signal
}

func newMailbox() *mailbox { return &mailbox{arrived: make(chan struct{}, 1)} }

// deliver reports whether the shell traps sig, and so has been given it.
func (m *mailbox) deliver(sig syscall.Signal) bool {
	if trapped, _ := m.trapped.Load(signalName(sig)); trapped != true || sig == syscall.SIGKILL {
		return false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.signals = append(m.signals, sig)
	select {
	case m.arrived <- struct{}{}:
	default:
	}
	return true
}

// signalScript is kill $$.
func (s *shell) signalScript(sig syscall.Signal) {
	if !s.script.deliver(sig) && endsProcess(sig) {
		s.process.cutShort.Store(true)
		s.process.Signal(sig, false)
	}
}

// arrivals returns a channel that is ready when this shell has a signal to take.
func (s *shell) arrivals() <-chan struct{} {
	if s.mailbox == nil {
		return nil
	}
	return s.mailbox.arrived
}

func (s *shell) TakeSignals() {
	select {
	case <-s.arrivals():
		s.runSignalTraps(s.in.Status())
	default:
	}
}

// runSignalTraps empties the mailbox. With a status below 0, $? is that of a
// wait that the first signal has cut short. It returns what $? was.
func (s *shell) runSignalTraps(status int) int {
	s.mailbox.mu.Lock()
	signals := s.mailbox.signals
	s.mailbox.signals = nil
	s.mailbox.mu.Unlock()
	for _, sig := range signals {
		if status < 0 {
			status = 128 + int(sig)
		}
		s.in.RunTrap(signalName(sig), status)
	}
	return max(status, 0)
}
