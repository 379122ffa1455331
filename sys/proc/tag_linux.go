package proc

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A tag marks a process and all that it starts. A marker in the environment does
// that too, but a server that sets its title, as Redis and nginx do, overwrites
// it. The tag is a random soft RLIMIT_LOCKS: inherited like any limit, far too
// high to reach, and not enforced since Linux 2.4.
type tag uint64

func newTag() tag { return tag(1<<62 | rand.Uint64()>>2) }

// apply does nothing where the hard limit is lower. The caller knows that pid is its own.
func (t tag) apply(pid int) {
	_ = unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(t), Max: unix.RLIM_INFINITY}, nil)
}

// Untag keeps a shared server that this process has just started from being ended
// with whatever started this process.
func Untag(pid int) { tag(unix.RLIM_INFINITY).apply(pid) }

// A daemon belongs to no ledger, and nor does what it leaves running.
func init() {
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], rolePrefix) && slices.Contains(os.Environ(), daemonMarker(os.Args[1:])) {
		Untag(os.Getpid())
	}
}

func (t tag) isOn(pid int) bool {
	var limit unix.Rlimit
	return t != 0 && unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == uint64(t)
}

// MayBeOrphanOf reports whether the process could be a descendant of a Container's
// owner that Descends misses. Linux loses none.
func (ID) MayBeOrphanOf(ID) bool { return false }
