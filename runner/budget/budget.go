// Package budget shares a machine's processors among the tasks of all runs.
//
// The budget is a number of slots, each a file that a task locks while it runs, so
// a slot is free again however its process ends. As in make's jobserver, each run
// also has one slot of its own: none starves, and nested runs can't deadlock.
package budget

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"devctl/sys/statefile"
)

const (
	// pollInterval is how often a task that waits tries the slots.
	pollInterval = 10 * time.Millisecond
	// quietWait is how long it waits before it says for whom.
	quietWait = 300 * time.Millisecond
)

// A Share is one run's use of the budget. It is safe for concurrent use.
type Share struct {
	dir   string
	own   chan struct{} // holds a token while the run's own slot is free
	queue chan struct{} // held by the one task that is looking for a slot
	slots []*slot
}

type slot struct {
	lock, holder *os.File // nil until they are first needed
	taken        atomic.Bool
}

// Join opens nothing until a run has two tasks at once.
func Join(dir string, size int) *Share {
	s := &Share{dir: dir, own: make(chan struct{}, 1), queue: make(chan struct{}, 1), slots: make([]*slot, size)}
	s.own <- struct{}{}
	return s
}

// Close follows the last release.
func (s *Share) Close() {
	for _, slot := range s.slots {
		if slot != nil {
			slot.lock.Close()
			slot.holder.Close()
		}
	}
}

// Take waits for a slot for a task. If that takes long, it calls waiting with the
// tasks of other runs that hold the slots.
func (s *Share) Take(ctx context.Context, task string, waiting func(holders []string)) (release func(), err error) {
	select {
	case s.queue <- struct{}{}:
		defer func() { <-s.queue }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	giveBack := func() { s.own <- struct{}{} }
	select {
	case <-s.own:
		return giveBack, nil
	default:
	}
	for began := time.Now(); ; {
		if release := s.trySlots(task); release != nil {
			return release, nil
		}
		if waiting != nil && time.Since(began) > quietWait {
			if holders, named := s.holders(); named {
				waiting(holders)
				waiting = nil
			}
		}
		select {
		case <-s.own:
			return giveBack, nil
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (s *Share) path(i int, extension string) string {
	return filepath.Join(s.dir, strconv.Itoa(i)+extension)
}

// trySlots returns nil if all are taken.
func (s *Share) trySlots(task string) (release func()) {
	for i := range s.slots {
		if s.slots[i] == nil {
			if s.slots[i] = s.open(i); s.slots[i] == nil {
				return func() {} // a home that can't be written must not stop the work
			}
		}
		slot := s.slots[i]
		if slot.taken.Load() || !statefile.TryHold(slot.lock) {
			continue
		}
		slot.taken.Store(true)
		note := fmt.Appendf(nil, "%.80s (pid %d)\n", task, os.Getpid())
		_, _ = slot.holder.WriteAt(note, 0) // it is only for messages, which read its first line
		return func() {
			_, _ = slot.holder.WriteAt([]byte("\n"), 0)
			statefile.Unhold(slot.lock)
			slot.taken.Store(false)
		}
	}
	return nil
}

func (s *Share) open(i int) *slot {
	if os.MkdirAll(s.dir, 0o700) != nil {
		return nil
	}
	lock, err := statefile.OpenShared(s.path(i, ".lock"), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil
	}
	holder, err := statefile.OpenShared(s.path(i, ".holder"), os.O_RDWR|os.O_CREATE)
	if err != nil {
		lock.Close()
		return nil
	}
	return &slot{lock: lock, holder: holder}
}

// holders lists the other runs' tasks. named is false while one has taken a slot and
// has yet to say who it is, or has just given it back.
func (s *Share) holders() (tasks []string, named bool) {
	for i, slot := range s.slots {
		if slot.taken.Load() {
			continue
		}
		text, _ := statefile.Read(s.path(i, ".holder"))
		task, _, _ := strings.Cut(string(text), "\n")
		if task == "" {
			return nil, false
		}
		tasks = append(tasks, task)
	}
	return tasks, true
}
