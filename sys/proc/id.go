// Package proc identifies, starts and ends processes and their trees.
//
// A pid alone proves nothing, since the system reuses it. Everything here that
// signals a process first checks its start time too.
//
// Every walk down a tree spares devctl's own daemons (see Daemon) and their
// descendants, unless the daemon is the root asked for.
package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"
)

// ID names one process for all time. The zero ID is never alive.
type ID struct {
	PID   int    `json:"pid"`
	Start string `json:"start"` // opaque
}

// Identify returns the ID of the process that has pid now.
func Identify(pid int) (ID, error) {
	e, err := inspect(pid)
	if err != nil {
		return ID{}, fmt.Errorf("cannot identify process %d: %w", pid, err)
	}
	return e.ID, nil
}

var self = sync.OnceValue(func() ID {
	e, _ := inspect(os.Getpid())
	return ID{PID: os.Getpid(), Start: e.Start}
})

// Self returns the calling process's ID.
func Self() ID { return self() }

// look returns the process's entry, if it still runs.
func (id ID) look() (entry, bool) {
	e, err := inspect(id.PID)
	return e, err == nil && e.ID == id && !e.dead
}

// Alive reports whether the process still runs. A zombie doesn't.
func (id ID) Alive() bool {
	_, alive := id.look()
	return alive
}

// Wait blocks until the process is gone or ctx ends. It need not be a child.
func (id ID) Wait(ctx context.Context) error {
	if err := id.await(ctx); err == nil {
		return nil
	}
	// Either ctx has ended, or the system won't watch this process for us.
	for delay := time.Millisecond; id.Alive(); delay = min(2*delay, 200*time.Millisecond) {
		if err := pause(ctx, delay); err != nil {
			return err
		}
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

// Kill ends this one process, without waiting. One that is gone is no error.
func (id ID) Kill() error {
	if err := id.signal(syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot kill process %d: %w", id.PID, err)
	}
	return nil
}

// Signal sends sig to this one process. On Windows, any signal ends it.
func (id ID) Signal(sig syscall.Signal) error { return id.signal(sig) }

// Descendants returns the process, and then those under it, each before its own.
func (id ID) Descendants() []ID {
	e, alive := id.look()
	if !alive {
		return nil
	}
	return liveIDs(withDescendants(childFinder(), e))
}

// Program returns the path of the process's executable, and its arguments. Either
// is empty if it can't be seen.
func (id ID) Program() (path string, args []string) { return executablePath(id.PID), arguments(id.PID) }

// Descends reports whether id is from, or a descendant of it with no daemon in between.
func (id ID) Descends(from ID) bool {
	for _, e := range lineage(id) {
		if e.ID == from {
			return true
		}
		if e.daemon() {
			break
		}
	}
	return false
}

// CommandLine returns the process's arguments joined by spaces, or "" if they are unknown.
func CommandLine(pid int) string { return strings.Join(arguments(pid), " ") }

// Match is a process that Find found.
type Match struct {
	ID      ID
	Command string
}

// Find returns the live processes, other than the caller, whose command line matches re.
func Find(re *regexp.Regexp) ([]Match, error) {
	all, err := list()
	if err != nil {
		return nil, fmt.Errorf("cannot list processes: %w", err)
	}
	var matches []Match
	for _, e := range all {
		if e.dead || e.PID == os.Getpid() {
			continue
		}
		if command := CommandLine(e.PID); command != "" && re.MatchString(command) {
			matches = append(matches, Match{e.ID, command})
		}
	}
	return matches, nil
}

// Marked returns the live processes that have a NAME=value pair in their
// environment, with their descendants.
func Marked(marker string) []ID {
	found, _ := claim{among: list, marker: marker}.find() // a failed look proves nothing
	return liveIDs(found)
}

// Usage is processor time so far, and resident memory in bytes.
type Usage struct {
	CPU        time.Duration
	Memory     uint64
	RootMemory uint64 // of a tree, the root's part of Memory
}

// TreeUsage adds up the usage of root and its descendants.
func TreeUsage(root ID) Usage {
	var total Usage
	e, alive := root.look()
	if !alive {
		return total
	}
	for _, e := range withDescendants(childFinder(), e) {
		u := usage(e.PID)
		total.CPU += u.CPU
		total.Memory += u.Memory
		if e.PID == root.PID {
			total.RootMemory = u.Memory
		}
	}
	return total
}
