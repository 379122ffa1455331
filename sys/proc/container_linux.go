package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Container holds every descendant of this process, however it forks or detaches.
type Container struct{}

// reaper collects the orphans that a subreaper inherits, and leaves the
// children of a Tree to their Wait.
var reaper struct {
	active  atomic.Bool
	forking sync.RWMutex // held for writing while reaping, so that no child is still unlisted
	owned   sync.Map     // the pids that a Tree waits for
}

// Contain makes this process adopt its orphaned descendants. From then on it
// must start programs only through a Tree: any other child is reaped as an orphan.
func Contain() (*Container, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot become a subreaper: %w", err)
	}
	if !reaper.active.Swap(true) {
		exits := make(chan os.Signal, 1)
		signal.Notify(exits, syscall.SIGCHLD)
		go func() {
			for range exits {
				reapOrphans()
			}
		}()
	}
	return &Container{}, nil
}

// own keeps the reaper away from the child that fork starts, until disown.
func own(fork func() (int, error)) (int, error) {
	reaper.forking.RLock()
	defer reaper.forking.RUnlock()
	pid, err := fork()
	if err == nil {
		reaper.owned.Store(pid, true)
	}
	return pid, err
}

func disown(pid int) {
	reaper.owned.Delete(pid)
	if reaper.active.Load() {
		reapOrphans() // those that were in line behind it
	}
}

func reapOrphans() {
	reaper.forking.Lock()
	defer reaper.forking.Unlock()
	for {
		pid, _ := nextZombie()
		if _, owned := reaper.owned.Load(pid); pid == 0 || owned {
			return
		}
		_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
	}
}

// nextZombie returns a child that has exited, or 0, without collecting it.
func nextZombie() (pid int, hasChildren bool) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	child := (*struct {
		_   [3]int32
		_   [0]uintptr // the union that starts with si_pid is aligned as a pointer
		pid int32
	})(unsafe.Pointer(&info))
	return int(child.pid), !errors.Is(err, syscall.ECHILD)
}

func descendants() []entry {
	if _, hasChildren := nextZombie(); !hasChildren {
		return nil
	}
	return withDescendants(childFinder(), entry{ID: Self()})[1:]
}

func (*Container) members() (live []ID, settled bool) {
	all := descendants()
	if len(all) == 0 {
		// The kernel's lists can skip a child when its sibling is reaped, so rule that out.
		reaper.forking.Lock()
		all = descendants()
		reaper.forking.Unlock()
	}
	return liveIDs(all), len(all) == 0
}

// candidates returns the processes among which a claim may find its own.
// Nothing leaves a subreaper, which therefore needn't read the whole table.
func candidates() ([]entry, error) {
	if reaper.active.Load() {
		return descendants(), nil
	}
	return list()
}

// markContained has nothing to add, since the kernel keeps the tree together.
func markContained(env []string) []string { return env }
