//go:build unix

package proc

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// Suspend stops a process and all its descendants, and returns them once none can
// run. On an error, some may be stopped: call Resume either way.
func Suspend(ctx context.Context, root ID) ([]ID, error) {
	var stopped []ID
	for {
		tree, err := treeOf(root)
		if err != nil {
			return nil, err
		}
		settled := true
		for _, e := range tree {
			if !slices.Contains(stopped, e.ID) {
				if err := e.signal(syscall.SIGSTOP); err != nil && e.Alive() {
					return nil, fmt.Errorf("cannot stop process %d: %w", e.PID, err)
				}
				stopped, settled = append(stopped, e.ID), false
			}
			settled = settled && isSuspended(e.PID)
		}
		if settled { // and so none has forked since this look
			return stopped, nil
		}
		if err := pause(ctx, time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// Resume lets a process and its descendants go on, children first, so that no
// parent sees one stopped.
func Resume(root ID) error {
	tree, err := treeOf(root)
	for _, e := range slices.Backward(tree) {
		_ = e.signal(syscall.SIGCONT) // one that can't be signalled wasn't stopped
	}
	return err
}

// treeOf lists a live process and its live descendants, parents first.
func treeOf(root ID) ([]entry, error) {
	top, alive := root.look()
	if !alive {
		return nil, nil
	}
	all, err := list()
	return slices.DeleteFunc(withDescendants(childrenAmong(all), top), func(e entry) bool { return e.dead }), err
}
