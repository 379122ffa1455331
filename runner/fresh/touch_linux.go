package fresh

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"devctl/sys/glob"
)

// writes counts how often each of a task's sources is written. A file that ends
// as it began, after one write that nobody looked in on, never held anything else.
// The notifier's lock guards it.
type writes struct {
	notifier *notifier
	files    map[string]*history // by absolute path
	watches  []int
	lost     bool // events were dropped
}

type history struct {
	seen    bool // some event told of a change
	writing bool
	count   int
}

// A notifier is the process's one inotify instance. A user may have few, and
// closing one takes milliseconds.
type notifier struct {
	fd       int
	mu       sync.Mutex
	watchers map[int][]watcher // by watch descriptor
	sweeping bool              // a sweep is due
	buffer   [16 << 10]byte
}

type watcher struct {
	*writes
	folder string
}

const observed = unix.IN_ATTRIB | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_CLOSE_NOWRITE |
	unix.IN_MOVED_FROM | unix.IN_MOVED_TO | unix.IN_DELETE | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK

var sharedNotifier = sync.OnceValue(func() *notifier {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	n := &notifier{fd: fd, watchers: map[int][]watcher{}}
	conn, err := os.NewFile(uintptr(fd), "inotify").SyscallConn()
	if err != nil {
		return nil
	}
	go conn.Read(func(uintptr) bool { //nolint:errcheck // it lasts as long as the process
		n.mu.Lock()
		defer n.mu.Unlock()
		n.drain()
		return false
	})
	return n
})

// observe returns nil if the system's limits leave no room for it.
func observe(dir string, sources []Part) *writes {
	if len(sources) == 0 || sharedNotifier() == nil {
		return nil
	}
	w := &writes{notifier: sharedNotifier(), files: make(map[string]*history, len(sources))}
	folders, paths := map[string]bool{}, make([]string, len(sources))
	for i := range sources {
		paths[i] = glob.Join(dir, sources[i].Path)
		w.files[paths[i]], folders[filepath.Dir(paths[i])] = &history{}, true
	}
	for folder := range folders {
		if !w.watch(folder) {
			w.stop()
			return nil
		}
	}
	for i, path := range paths {
		if now, _ := glob.StatOf(path, true); now != sources[i].Stat { // before the watch began
			w.notifier.mu.Lock()
			w.files[path].count++
			w.notifier.mu.Unlock()
		}
	}
	return w
}

func (w *writes) watch(folder string) bool {
	n := w.notifier
	n.mu.Lock()
	defer n.mu.Unlock()
	n.drain() // what came before is not for w
	id, err := unix.InotifyAddWatch(n.fd, folder, observed)
	if err == nil {
		n.watchers[id], w.watches = append(n.watchers[id], watcher{w, folder}), append(w.watches, id)
	}
	return err == nil
}

func (w *writes) stop() {
	if w == nil {
		return
	}
	n := w.notifier
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, id := range w.watches {
		n.watchers[id] = slices.DeleteFunc(n.watchers[id], func(other watcher) bool { return other.writes == w })
	}
	if !n.sweeping {
		n.sweeping = true
		time.AfterFunc(lingering, n.sweep)
	}
}

// lingering is how long a watch may outlast its use. To add one takes time in
// proportion to the folder's size, which each file of an `each` can't pay.
const lingering = 5 * time.Second

func (n *notifier) sweep() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.sweeping = false
	for id, watchers := range n.watchers {
		if len(watchers) == 0 {
			delete(n.watchers, id)
			_, _ = unix.InotifyRmWatch(n.fd, uint32(id)) // it ends by itself with its folder
		}
	}
}

// atMostOne is false too if the file changed unseen, as behind a symlink.
func (w *writes) atMostOne(path string) bool {
	w.notifier.mu.Lock()
	defer w.notifier.mu.Unlock()
	w.notifier.drain()
	h := w.files[path]
	return !w.lost && h != nil && h.seen && h.count <= 1
}

// drain hands out the events that are waiting.
func (n *notifier) drain() {
	for {
		size, err := unix.Read(n.fd, n.buffer[:])
		if err != nil || size <= 0 {
			return
		}
		for rest, order := n.buffer[:size], binary.NativeEndian; len(rest) > 0; {
			end := unix.SizeofInotifyEvent + int(order.Uint32(rest[12:]))
			name := bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")
			n.dispatch(int(int32(order.Uint32(rest))), order.Uint32(rest[4:]), string(name))
			rest = rest[end:]
		}
	}
}

func (n *notifier) dispatch(id int, mask uint32, name string) {
	if mask&unix.IN_Q_OVERFLOW != 0 {
		for _, watchers := range n.watchers {
			for _, w := range watchers {
				w.lost = true
			}
		}
	}
	for _, w := range n.watchers[id] {
		if h := w.files[filepath.Join(w.folder, name)]; h != nil {
			h.note(mask)
		}
	}
}

func (h *history) note(mask uint32) {
	switch {
	case mask&unix.IN_CLOSE_NOWRITE != 0:
		if h.writing {
			h.count++ // someone has read it half-written
		}
		return
	case mask&unix.IN_CLOSE_WRITE != 0:
		h.writing = false
	case mask&unix.IN_MODIFY != 0 && !h.writing:
		h.writing = true
		h.count++
	case mask&(unix.IN_MOVED_FROM|unix.IN_MOVED_TO|unix.IN_DELETE) != 0:
		h.count++
	}
	h.seen = true
}
