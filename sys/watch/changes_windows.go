package watch

import (
	"encoding/binary"
	"runtime"
	"unicode/utf16"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/windows"
)

// A changeReader reads the changes under a folder, at any depth.
type changeReader struct {
	buffer     [64 << 10]byte // the most that a network share takes; first, since it must be aligned
	overlapped windows.Overlapped
	folder     windows.Handle
	stop       windows.Handle
	done       chan struct{}
}

func openFolder(path string, flags uint32) (windows.Handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	return windows.CreateFile(name, windows.FILE_LIST_DIRECTORY, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|flags, 0)
}

// readChanges returns once Windows records changes. Their names are relative to path.
func readChanges(path string, report func(batch)) (r *changeReader, err error) {
	r = &changeReader{done: make(chan struct{})}
	if r.stop, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		return nil, err
	}
	started := make(chan error)
	go r.run(path, started, report)
	if err := <-started; err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

// run alone opens and closes the folder, so that it can't be closed twice or while it is read.
func (r *changeReader) run(path string, started chan<- error, report func(batch)) {
	defer close(r.done)
	runtime.LockOSThread() // a request is cancelled if the thread that made it ends
	defer runtime.UnlockOSThread()
	var err error
	if r.overlapped.HEvent, err = windows.CreateEvent(nil, 1, 0, nil); err != nil {
		started <- err
		return
	}
	defer windows.Close(r.overlapped.HEvent)
	if r.folder, err = openFolder(path, windows.FILE_FLAG_OVERLAPPED); err != nil {
		started <- err
		return
	}
	defer windows.Close(r.folder)
	err = r.request()
	started <- err
	for err == nil {
		var size uint32
		woken, _ := windows.WaitForMultipleObjects([]windows.Handle{r.stop, r.overlapped.HEvent}, false, windows.INFINITE)
		if woken != windows.WAIT_OBJECT_0+1 {
			_ = windows.CancelIoEx(r.folder, &r.overlapped)
			_ = windows.GetOverlappedResult(r.folder, &r.overlapped, &size, true) // until then, Windows may write to the buffer
			return
		}
		// An overflow gives no bytes, and the folder's own removal an error.
		err = windows.GetOverlappedResult(r.folder, &r.overlapped, &size, false)
		b := batch{events: decodeChanges(r.buffer[:size])}
		if err == nil {
			err = r.request()
		}
		b.lost = size == 0 || err != nil
		report(b)
	}
}

func (r *changeReader) request() error {
	const filter = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME | windows.FILE_NOTIFY_CHANGE_LAST_WRITE
	return windows.ReadDirectoryChanges(r.folder, &r.buffer[0], uint32(len(r.buffer)), true, filter, nil, &r.overlapped, 0)
}

func (r *changeReader) close() {
	_ = windows.SetEvent(r.stop)
	<-r.done
	_ = windows.Close(r.stop)
}

// decodeChanges reads a chain of FILE_NOTIFY_INFORMATION records.
func decodeChanges(data []byte) (events []fsnotify.Event) {
	const header = 12
	order := binary.LittleEndian
	for len(data) >= header {
		next, action, length := order.Uint32(data), order.Uint32(data[4:]), order.Uint32(data[8:])
		name := make([]uint16, length/2)
		for i := range name {
			name[i] = order.Uint16(data[header+2*i:])
		}
		op := fsnotify.Write
		switch action {
		case windows.FILE_ACTION_ADDED, windows.FILE_ACTION_RENAMED_NEW_NAME:
			op = fsnotify.Create
		case windows.FILE_ACTION_REMOVED, windows.FILE_ACTION_RENAMED_OLD_NAME:
			op = fsnotify.Remove
		}
		events = append(events, fsnotify.Event{Name: string(utf16.Decode(name)), Op: op})
		if next == 0 {
			break
		}
		data = data[next:]
	}
	return events
}
