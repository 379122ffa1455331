//go:build unix

package watch

import (
	"path/filepath"
	"sync"

	"github.com/fsnotify/fsnotify"

	"devctl/sys/glob"
)

// A kernel is what the kqueue backend needs of macOS. Tests on Linux fake it.
type kernel interface {
	// open follows the file or folder that is at path now, wherever it goes.
	open(path string) (id int, err error)
	release(id int)
	// wait returns the next notices, or false once interrupt has been called.
	wait() ([]notice, bool)
	interrupt()
	close()
}

// A notice tells what happened to something open. For a folder, Write means
// that its entries changed.
type notice struct {
	id int
	op fsnotify.Op
}

// kqueue holds each watched folder and selected file open, and leaves finding
// new entries to the tree. fsnotify's own backend opens every entry, and gives
// up on a folder at the first that it can't open, such as a dangling link.
type kqueue struct {
	kernel kernel
	report func(batch)
	done   chan struct{}

	mu      sync.Mutex
	folders map[string]*vnode
	byID    map[int]*vnode
}

type vnode struct {
	id    int
	path  string
	inode uint64
	files map[string]*vnode // by path; nil for a file
}

func newKqueue(k kernel, report func(batch)) *kqueue {
	q := &kqueue{kernel: k, report: report, done: make(chan struct{}), folders: map[string]*vnode{}, byID: map[int]*vnode{}}
	go func() {
		defer close(q.done)
		for notices, ok := k.wait(); ok; notices, ok = k.wait() {
			report(q.translate(notices))
		}
	}()
	return q
}

// translate may meet a late notice for an id that has been reused. That costs
// the tree a needless look, after which it adds again what was dropped.
func (q *kqueue) translate(notices []notice) (b batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, n := range notices {
		switch v := q.byID[n.id]; {
		case v == nil:
		case n.op.Has(fsnotify.Remove | fsnotify.Rename):
			b.events = append(b.events, fsnotify.Event{Name: v.path, Op: n.op})
			for path := range v.files {
				b.events = append(b.events, fsnotify.Event{Name: path, Op: fsnotify.Remove})
			}
			q.drop(v)
		case v.files != nil:
			b.folders = append(b.folders, v.path)
		default:
			b.events = append(b.events, fsnotify.Event{Name: v.path, Op: n.op})
		}
	}
	return b
}

func (q *kqueue) add(folder string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	stat, _ := glob.StatOf(folder, true) // open tells of any error
	v, err := q.follow(q.folders, folder, stat.Inode)
	if v != nil {
		v.files = map[string]*vnode{}
	}
	return err
}

func (q *kqueue) addFile(path string, seen glob.Stat) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	folder := q.folders[filepath.Dir(path)]
	if folder == nil {
		return nil // it is unreadable, or gone and reported so
	}
	v, err := q.follow(folder.files, path, seen.Inode)
	if v == nil {
		return err
	}
	if now, _ := glob.StatOf(path, true); now != seen {
		q.report(oneEvent(path, fsnotify.Write))
	}
	return nil
}

// follow opens path and lists it in siblings. It returns nil if that inode is open already.
func (q *kqueue) follow(siblings map[string]*vnode, path string, inode uint64) (*vnode, error) {
	if old := siblings[path]; old != nil {
		if old.inode == inode {
			return nil, nil
		}
		q.drop(old)
	}
	id, err := q.kernel.open(path)
	if err != nil {
		if glob.Absent(err) {
			q.report(oneEvent(path, fsnotify.Remove))
		}
		return nil, err
	}
	v := &vnode{id: id, path: path, inode: inode}
	siblings[path], q.byID[id] = v, v
	return v, nil
}

func (q *kqueue) drop(v *vnode) {
	for _, file := range v.files {
		q.drop(file)
	}
	if v.files != nil {
		delete(q.folders, v.path)
	} else {
		delete(q.folders[filepath.Dir(v.path)].files, v.path)
	}
	delete(q.byID, v.id)
	q.kernel.release(v.id)
}

func (q *kqueue) remove(folder string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if v := q.folders[folder]; v != nil {
		q.drop(v)
	}
}

func (q *kqueue) close() {
	q.kernel.interrupt()
	<-q.done
	for id := range q.byID {
		q.kernel.release(id)
	}
	q.kernel.close()
}
