package logs

import (
	"errors"
	"io"
	"os"
	"time"

	"devctl/sys/statefile"
)

// An appender adds batches of records to a log, and rotates it. It opens its
// files when it needs them, so it recovers from any failure whose cause passes.
type appender struct {
	folder  folder
	service string
	lock    *os.File
	segment *os.File // the newest, unless it is full
	base    int64
}

// prepare makes the folder, its label and its lock.
func (a *appender) prepare() error {
	service, err := a.folder.service()
	if err == nil && service != a.service {
		err = statefile.Save(a.folder.labelPath(), formatVersion, label{a.service})
	}
	if err == nil {
		a.lock, err = statefile.OpenShared(a.folder.path("lock"), os.O_RDWR|os.O_CREATE)
	}
	return err
}

// append returns how many bytes of batch reached the log.
func (a *appender) append(batch []byte) (written int, err error) {
	if a.lock == nil {
		if err := a.prepare(); err != nil {
			return 0, err
		}
	}
	if err = statefile.Hold(a.lock); err == nil {
		written, err = a.appendLocked(batch)
		statefile.Unhold(a.lock)
	}
	if err != nil {
		a.close()
	}
	return written, err
}

func (a *appender) appendLocked(batch []byte) (int, error) {
	if a.segment == nil {
		if err := a.openNewest(); err != nil {
			return 0, err
		}
	}
	for {
		size, err := a.segment.Seek(0, io.SeekEnd)
		if err != nil {
			return 0, err
		}
		if size < segmentSize {
			seal(batch, a.base+size)
			return a.segment.Write(batch)
		}
		if err := a.rotate(a.base + size); err != nil {
			return 0, err
		}
	}
}

// openNewest starts a new log at an offset taken from the clock. That is beyond
// the end of any earlier log of this name, so a cursor into a deleted log leads
// to the beginning of its successor.
func (a *appender) openNewest() error {
	bases, err := a.folder.segments()
	if err != nil {
		return err
	}
	if len(bases) == 0 {
		return a.open(time.Now().UnixNano())
	}
	return a.open(bases[len(bases)-1])
}

// rotate leaves a full segment that ends at end.
func (a *appender) rotate(end int64) error {
	bases, err := a.folder.segments()
	if err != nil {
		return err
	}
	if len(bases) == 0 || bases[len(bases)-1] != a.base {
		return a.openNewest() // another writer has rotated
	}
	for _, base := range bases[:max(len(bases)+1-segmentsKept, 0)] {
		os.Remove(a.folder.segmentPath(base)) // or else at the next rotation
	}
	return a.open(end)
}

func (a *appender) open(base int64) error {
	segment, err := statefile.OpenShared(a.folder.segmentPath(base), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	if a.segment != nil {
		a.segment.Close()
	}
	a.segment, a.base = segment, base
	return nil
}

func (a *appender) close() (err error) {
	for _, file := range []*os.File{a.segment, a.lock} {
		if file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	a.segment, a.lock = nil, nil
	return err
}
