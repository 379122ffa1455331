package watch

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// maxQueued bounds the events that wait for the tree. Past it they are lost.
const maxQueued = 16384

// A source is the system's stream of events.
type source struct {
	*fsnotify.Watcher
	batches chan batch
}

type batch struct {
	events []fsnotify.Event
	lost   bool // some are missing
}

func openSource() (*source, error) {
	watcher, err := fsnotify.NewWatcher()
	if errors.Is(err, syscall.EMFILE) && runtime.GOOS == "linux" {
		return nil, errors.New("cannot watch files: this user has too many inotify instances or open files; raise the limit with `sudo sysctl fs.inotify.max_user_instances=1024`")
	} else if err != nil {
		return nil, fmt.Errorf("cannot watch files: %w", err)
	}
	s := &source{watcher, make(chan batch)}
	go s.pump()
	return s, nil
}

// pump keeps reading while the tree is busy: on Windows, Add waits for the very
// goroutine that sends events.
func (s *source) pump() {
	var queued batch
	for {
		var offer chan<- batch
		if queued.lost || len(queued.events) > 0 {
			offer = s.batches
		}
		select {
		case offer <- queued:
			queued = batch{}
		case event, open := <-s.Events:
			if !open {
				return
			}
			if queued.events = append(queued.events, event); len(queued.events) > maxQueued {
				queued = batch{lost: true}
			}
		case _, open := <-s.Errors:
			if !open {
				return
			}
			queued.lost = true
		}
	}
}

// explain turns a failure to watch a folder into advice.
func explain(folder string, err error) error {
	const advice = "list big folders under `ignore`, or raise the limit with"
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("cannot watch %s: this user's inotify watches are used up; %s `sudo sysctl fs.inotify.max_user_watches=1048576`", folder, advice)
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("cannot watch %s: too many open files; %s `ulimit -n`", folder, advice)
	default:
		return fmt.Errorf("cannot watch %s: %w", folder, err)
	}
}
