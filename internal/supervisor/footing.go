package supervisor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
	"devctl/sys/watch"
)

// A supervisor's footing is its socket and its lock, which a user may delete from
// under it. Without the socket it listens anew. Without the lock, the records and
// the data are taken to have gone too, and it takes the stack down.

// bellPath is an empty file that a watcher can see in the socket's stead: it goes
// with the socket's folder, and a client that finds no socket rewrites it.
func bellPath(stack slots.Stack) string { return stack.Endpoint("bell") }

func footing(stack slots.Stack) []string { return []string{bellPath(stack), lockPath(stack)} }

// footingWatch selects the footing from a folder higher up, so that a move of the
// whole home shows too.
func footingWatch(stack slots.Stack) (sets []watch.Set) {
	for _, path := range footing(stack) {
		sets = append(sets, watch.Set{Dir: filepath.Dir(filepath.Dir(path)), Patterns: []string{stack.ID + "/" + filepath.Base(path)}})
	}
	return sets
}

func lockIsGone(stack slots.Stack) bool {
	_, err := os.Stat(lockPath(stack))
	return errors.Is(err, fs.ErrNotExist)
}

// regainFooting answers the loss of either part, and does nothing if both are there.
func (s *supervisor) regainFooting() {
	if s.life.Err() != nil {
		return
	}
	if !s.closing && lockIsGone(s.stack) {
		s.abandon()
	}
	if !answers(s.stack) { // even while it closes, so that clients know to wait
		_ = s.listen() // failing that, a successor replaces it
	}
}

// abandon begins what `down` would do.
func (s *supervisor) abandon() {
	s.closing = true
	s.calls++ // it keeps the supervisor alive, as a request does
	for _, m := range s.members {
		if !m.state().Idle() {
			m.host.Note("stopping, since the stack's state in " + s.stack.Home + " was deleted")
		}
	}
	go func() {
		_, _ = s.down(false, func(Progress) {}) // nobody is there to tell
		s.mu.Lock()
		defer s.mu.Unlock()
		s.leave()
	}()
}

// awaitIncumbent gives a supervisor that lives, and yet doesn't answer, the time to
// exit or to listen anew. It reports whether one answers now.
func awaitIncumbent(ctx context.Context, stack slots.Stack) bool {
	incumbent := findIncumbent(stack)
	if !incumbent.Alive() {
		return false
	}
	_ = statefile.Write(bellPath(stack), nil) // it may well notice unasked
	ctx, cancel := context.WithTimeout(ctx, handoverWait)
	defer cancel()
	for ctx.Err() == nil && incumbent.Alive() {
		if answers(stack) {
			return true
		}
		time.Sleep(2 * time.Millisecond)
	}
	return false
}

// Stoppable reports whether there may be anything to stop. Unlike Known it counts a
// supervisor whose state has been deleted, at the price of listing the processes.
func Stoppable(stack slots.Stack) bool { return Known(stack) || findIncumbent(stack).Alive() }

// findIncumbent returns the stack's last supervisor, or the zero ID. With the records
// gone it goes by a command line, which is enough to wait for, but never to signal.
func findIncumbent(stack slots.Stack) proc.ID {
	if !lockIsGone(stack) {
		saved, _ := loadRecords(stack)
		return saved.Supervisor
	}
	ending, err := regexp.Compile(regexp.QuoteMeta("__"+Role+" "+strings.Join(arguments(stack), " ")) + "$")
	if err != nil { // a path that isn't UTF-8
		return proc.ID{}
	}
	if found, _ := proc.Find(ending); len(found) > 0 {
		return found[0].ID
	}
	return proc.ID{}
}
