package watch

import (
	"encoding/binary"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// fakeKernel tells no more than a kqueue would: of a folder only that its
// entries changed, and of a file only if it is open. Like descriptors, its ids
// are reused at once.
type fakeKernel struct {
	fd     int
	events *os.File

	mu      sync.Mutex
	watches []int // by id; 0 if free
}

func openFakeKqueue(report func(batch)) (backend, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	return newKqueue(&fakeKernel{fd: fd, events: os.NewFile(uintptr(fd), "inotify")}, report), nil
}

const entryEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE

func (k *fakeKernel) open(path string) (int, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	watch, err := unix.InotifyAddWatch(k.fd, path, entryEvents|unix.IN_MODIFY|unix.IN_ATTRIB|unix.IN_DELETE_SELF|unix.IN_MOVE_SELF)
	if err != nil {
		return 0, err
	}
	if !slices.Contains(k.watches, 0) {
		k.watches = append(k.watches, 0)
	}
	id := slices.Index(k.watches, 0)
	k.watches[id] = watch
	return id, nil
}

func (k *fakeKernel) release(id int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.watches[id] == 0 {
		panic("released twice")
	}
	k.watches[id] = 0
}

func (k *fakeKernel) wait() (notices []notice, ok bool) {
	data := make([]byte, 4096)
	n, err := k.events.Read(data)
	k.mu.Lock()
	defer k.mu.Unlock()
	for data = data[:n]; len(data) > 0; {
		field := func(i int) uint32 { return binary.NativeEndian.Uint32(data[4*i:]) }
		watch, mask, nameLength := int(field(0)), field(1), field(3)
		data = data[unix.SizeofInotifyEvent+nameLength:]
		op, told := map[uint32]fsnotify.Op{
			unix.IN_MODIFY: fsnotify.Write, unix.IN_ATTRIB: fsnotify.Chmod, unix.IN_DELETE_SELF: fsnotify.Remove, unix.IN_MOVE_SELF: fsnotify.Rename,
		}[mask&^unix.IN_ISDIR]
		if nameLength > 0 {
			op, told = fsnotify.Write, mask&entryEvents != 0
		}
		for id := range k.watches {
			if told && k.watches[id] == watch {
				notices = append(notices, notice{id, op})
			}
		}
	}
	return notices, err == nil
}

func (k *fakeKernel) interrupt() { k.events.Close() }

func (k *fakeKernel) close() {
	if slices.Max(append(k.watches, 0)) != 0 {
		panic("a descriptor leaked")
	}
}

func TestOnFakeKqueue(t *testing.T) {
	testBackend = openFakeKqueue
	defer func() { testBackend = openBackend }()
	for name, test := range map[string]func(*testing.T){
		"Files": TestFiles, "NewFolders": TestNewFolders, "MovedFolders": TestMovedFolders, "OwnFolderIsRecreated": TestOwnFolderIsRecreated,
		"Symlinks": TestSymlinks, "DanglingLinks": TestDanglingLinks, "RandomMoves": TestRandomMoves, "FolderAboveIsRenamed": TestFolderAboveIsRenamed,
	} {
		t.Run(name, test)
	}
}

func TestKqueueOpensOnlySelectedFiles(t *testing.T) {
	p := newProject(t, "a.go", "b.txt", "c.txt")
	tree, err := newTree(p.spec("*.go", ""), openFakeKqueue)
	p.must(err)
	defer tree.close()
	q := tree.source.backend.(*kqueue)
	q.mu.Lock()
	defer q.mu.Unlock()
	if files := len(q.byID) - len(q.folders); files != 1 {
		t.Errorf("%d files are open", files)
	}
}
