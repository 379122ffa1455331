package writes

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"devctl/sys/glob"
)

// retry is how often a lease is asked for while a writer has the file open, at
// first. The wait doubles, since a writer that keeps it open shows in Open.
const (
	retry        = time.Millisecond
	longestRetry = 10 * time.Second
)

// Track follows writes to some files until stop, and calls changed after each
// one that was by a process for which own is true.
//
// It holds a read lease on each file. The kernel holds back whoever opens one for
// writing, and names that process, until the lease is given up, which is at once.
// A file that another process writes, or that is replaced, is followed no further.
func Track(paths []string, own func(pid int) bool, changed func(Known)) (stop func()) {
	t := &tracker{own: own, changed: changed, known: Known{}, broken: make(chan os.Signal, 1)}
	signal.Notify(t.broken, unix.SIGIO)
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		if lease(fd, unix.F_RDLCK) != nil {
			unix.Close(fd)
			continue
		}
		t.files = append(t.files, &tracked{path: path, fd: fd, leased: true})
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		t.run(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}

type tracker struct {
	own     func(pid int) bool
	changed func(Known)
	known   Known
	files   []*tracked
	broken  chan os.Signal
}

type tracked struct {
	path   string
	fd     int
	leased bool          // else the program is writing it
	wait   time.Duration // until the lease is next asked for
}

func lease(fd, kind int) error {
	_, err := unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, kind)
	return err
}

func (t *tracker) run(ctx context.Context) {
	defer signal.Stop(t.broken)
	for ctx.Err() == nil && len(t.files) > 0 {
		var due <-chan time.Time
		soonest := longestRetry
		for _, file := range t.files {
			if !file.leased {
				soonest = min(soonest, file.wait)
				due = time.After(soonest)
			}
		}
		select {
		case <-t.broken:
		case <-due:
		case <-ctx.Done():
		}
		t.files = slices.DeleteFunc(t.files, func(file *tracked) bool {
			if ctx.Err() == nil && t.follow(file) {
				return false
			}
			unix.Close(file.fd)
			return true
		})
	}
	for _, file := range t.files {
		unix.Close(file.fd)
	}
}

// follow takes a file's next step, and reports whether it is still worth following.
func (t *tracker) follow(file *tracked) bool {
	if file.leased {
		if kind, err := unix.FcntlInt(uintptr(file.fd), unix.F_GETLEASE, 0); err == nil && kind == unix.F_RDLCK {
			return true
		}
		writers := waitingFor(file.fd)
		own := len(writers) > 0 && !slices.ContainsFunc(writers, func(pid int) bool { return !t.own(pid) })
		file.leased, file.wait = false, retry
		return lease(file.fd, unix.F_UNLCK) == nil && own
	}
	if lease(file.fd, unix.F_RDLCK) != nil {
		file.wait = min(2*file.wait, longestRetry)
		return true
	}
	file.leased = true
	stat, err := glob.StatOf(fmt.Sprint("/proc/self/fd/", file.fd), true)
	// After a long write, another process may have had its turn unseen.
	if err == nil && file.wait <= 64*retry {
		t.known[file.path] = stat
		t.changed(maps.Clone(t.known))
	}
	return err == nil
}

// waitingFor lists the processes that wait for this one's lease on a file. In
// /proc/locks they follow its line, with the same number and an arrow:
//
//	1: LEASE  BREAKING  UNLCK 400 fe:00:9120 0 EOF
//	1: -> LEASE  BREAKER   WRITE 415 <none>:0 0 EOF
func waitingFor(fd int) (pids []int) {
	var stat unix.Stat_t
	table, err := os.ReadFile("/proc/locks")
	if err != nil || unix.Fstat(fd, &stat) != nil {
		return nil
	}
	self, inode, number := strconv.Itoa(os.Getpid()), fmt.Sprint(":", stat.Ino), ""
	for line := range strings.Lines(string(table)) {
		switch fields := strings.Fields(line); {
		case len(fields) < 6:
		case fields[1] == "LEASE" && fields[4] == self && strings.HasSuffix(fields[5], inode):
			number = fields[0]
		case fields[1] == "->" && fields[0] == number:
			pid, _ := strconv.Atoi(fields[5]) // 0 is nobody's
			pids = append(pids, pid)
		}
	}
	return pids
}
