package watch

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"github.com/fsnotify/fsnotify"

	"devctl/sys/fault"
	"devctl/sys/glob"
)

// maxQueued bounds the events that wait for the tree. Past it they are lost.
const maxQueued = 16384

// A backend is one system's way of watching. Its paths are free of symlinks.
type backend interface {
	// add watches a folder's entries. It may be repeated.
	add(folder string) error
	// addFile watches the content of a file in an added folder, where that takes
	// more than add. It reports the file at once if it differs from seen.
	addFile(path string, seen glob.Stat) error
	// remove ends the watch on a folder and its files, if there is one.
	remove(folder string)
	// close returns once all that the backend holds is released.
	close()
}

// An opener starts a backend. Any goroutine may call report, which never waits long.
type opener func(report func(batch)) (backend, error)

// A batch says where to look.
type batch struct {
	events  []fsnotify.Event
	folders []string // whose entries changed, with no word of which
	lost    bool     // some events are missing
}

func (b batch) size() int { return len(b.events) + len(b.folders) }

func oneEvent(path string, op fsnotify.Op) batch {
	return batch{events: []fsnotify.Event{{Name: path, Op: op}}}
}

// A source is a backend and its stream of events.
type source struct {
	backend
	batches chan batch
	closed  chan struct{}
}

func openSource(open opener) (*source, error) {
	s := &source{batches: make(chan batch), closed: make(chan struct{})}
	reports := make(chan batch)
	var err error
	s.backend, err = open(func(b batch) {
		select {
		case reports <- b:
		case <-s.closed:
		}
	})
	if errors.Is(err, syscall.EMFILE) && runtime.GOOS == "linux" {
		return nil, fault.New("raise the limit with `sudo sysctl fs.inotify.max_user_instances=1024`", "cannot watch files: this user has too many inotify instances or open files")
	} else if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	go s.pump(reports)
	return s, nil
}

func (s *source) close() {
	close(s.closed)
	s.backend.close()
}

// pump takes reports while the tree is busy, so that the system's own queue doesn't overflow.
func (s *source) pump(reports <-chan batch) {
	var queued batch
	for {
		var offer chan<- batch
		if queued.lost || queued.size() > 0 {
			offer = s.batches
		}
		select {
		case offer <- queued:
			queued = batch{}
		case b := <-reports:
			queued.events = append(queued.events, b.events...)
			queued.folders = append(queued.folders, b.folders...)
			if b.lost || queued.size() > maxQueued {
				queued = batch{lost: true}
			}
		case <-s.closed:
			return
		}
	}
}

// explain turns a failure to watch a path into advice.
func explain(path string, err error) error {
	const advice = "list big folders under `ignore`"
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return fault.New(advice+", or raise the limit with `sudo sysctl fs.inotify.max_user_watches=1048576`", "cannot watch %s: this user's inotify watches are used up", path)
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		// Go raises its own limit as far as it may, so `ulimit -n` would not help.
		if runtime.GOOS == "darwin" {
			return fault.New(advice+", or raise kern.maxfiles and kern.maxfilesperproc with `sudo sysctl`", "cannot watch %s: macOS needs an open file for each watched one, and allows no more", path)
		}
		return fault.New(advice, "cannot watch %s: the system allows no more open files", path)
	default:
		return fmt.Errorf("cannot watch %s: %w", path, err)
	}
}
