package proc

import (
	"os"
	"sync/atomic"
)

// Container holds the descendants of this process. macOS has no subreaper, so
// an orphan is known by its session, or by the mark in its environment. One
// that has shed both is lost.
type Container struct{}

const containerVariable = "DEVCTL_KEEPER"

var containerMarker atomic.Pointer[string]

// Contain marks the programs that this process starts through a Tree from now on.
func Contain() (*Container, error) {
	containerMarker.CompareAndSwap(nil, new(newMarker(containerVariable)))
	return &Container{}, nil
}

func markContained(env []string) []string {
	if marker := containerMarker.Load(); marker != nil {
		return withMarker(env, *marker)
	}
	return env
}

func (*Container) members() (live []ID, settled bool) {
	all, err := list()
	if err != nil {
		return nil, true
	}
	me, _ := Self().look()
	target := claim{among: func() ([]entry, error) { return all, nil }, marker: *containerMarker.Load(), since: me.born}
	for _, e := range all {
		if (e.parent == os.Getpid() || e.session == os.Getpid()) && !e.daemon() {
			target.ids = append(target.ids, e.ID)
		}
	}
	found, _ := target.find()
	return liveIDs(found), true
}

func candidates() ([]entry, error) { return list() }

// With no orphans to reap, nothing can take a child's status from its Wait.

func own(fork func() (int, error)) (int, error) { return fork() }
func disown(int)                                {}
