package watch

import (
	"errors"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// xnu is a kqueue's descriptor. The ids that it gives are descriptors too.
type xnu int

func openBackend(report func(batch)) (backend, error) {
	fd, err := unix.Kqueue()
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(fd)
	k := xnu(fd)
	if err := k.change(unix.Kevent_t{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD}); err != nil {
		k.close()
		return nil, err
	}
	return newKqueue(k, report), nil
}

func (k xnu) change(event unix.Kevent_t) error {
	_, err := uninterrupted(func() (int, error) { return unix.Kevent(int(k), []unix.Kevent_t{event}, nil, nil) })
	return err
}

func (k xnu) open(path string) (int, error) {
	// O_EVTONLY lets the volume be ejected, and O_NONBLOCK allows for a file that has just become a FIFO.
	fd, err := uninterrupted(func() (int, error) { return unix.Open(path, unix.O_EVTONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0) })
	if err != nil {
		return 0, err
	}
	const notes = unix.NOTE_WRITE | unix.NOTE_ATTRIB | unix.NOTE_DELETE | unix.NOTE_RENAME | unix.NOTE_REVOKE
	err = k.change(unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_VNODE, Flags: unix.EV_ADD | unix.EV_CLEAR, Fflags: notes})
	if err != nil {
		k.release(fd)
	}
	return fd, err
}

func (k xnu) wait() ([]notice, bool) {
	events := make([]unix.Kevent_t, 256)
	n, err := uninterrupted(func() (int, error) { return unix.Kevent(int(k), nil, events, nil) })
	if err != nil { // only a bad descriptor or argument can fail it
		return nil, false
	}
	var notices []notice
	for _, event := range events[:n] {
		op := fsnotify.Chmod
		switch {
		case event.Filter == unix.EVFILT_USER:
			return nil, false
		case event.Fflags&unix.NOTE_RENAME != 0:
			op = fsnotify.Rename
		case event.Fflags&(unix.NOTE_DELETE|unix.NOTE_REVOKE) != 0:
			op = fsnotify.Remove
		case event.Fflags&unix.NOTE_WRITE != 0:
			op = fsnotify.Write
		}
		notices = append(notices, notice{int(event.Ident), op})
	}
	return notices, true
}

func (k xnu) interrupt() {
	_ = k.change(unix.Kevent_t{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER})
}

func (xnu) release(id int) { _ = unix.Close(id) }
func (k xnu) close()       { _ = unix.Close(int(k)) }

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
