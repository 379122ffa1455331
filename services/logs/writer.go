package logs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// Output after a pause is written at once; what follows it is gathered for
	// batchDelay, so that a burst of small writes costs few system calls.
	batchDelay = 5 * time.Millisecond
	// The first exactRecords writes in a batch keep a time of their own. The
	// rest are a burst, and share records.
	exactRecords = 16
	// retryDelay is how often a quiet writer tries to report lost output.
	retryDelay = time.Second
)

// A Writer appends to one service's log. It is safe for concurrent use, and
// beside other Writers in any process. What the disk refuses is dropped, and a
// notice says how much once the disk takes it.
type Writer struct {
	mu         sync.Mutex // guards the sources too
	log        appender
	batch      []byte // encoded records, not yet on disk
	records    int    // in batch
	last       int    // where batch's last record begins
	lastSource *source
	unfinished []*source // those in the middle of a line
	timer      *time.Timer
	gathering  bool // the timer is due within batchDelay
	dropped    int64
	dropCause  error
	closed     bool
}

// Open returns a Writer for a service's log. A full disk doesn't fail it.
func (s Store) Open(service string) (*Writer, error) {
	w := &Writer{log: appender{folder: s.folder(service), service: service}}
	if err := w.log.prepare(); err != nil && !diskFull(err) {
		return nil, fmt.Errorf("cannot open the log of %s: %w", service, err)
	}
	return w, nil
}

func diskFull(err error) bool {
	if runtime.GOOS == "windows" {
		const errorDiskFull = syscall.Errno(112)
		return errors.Is(err, errorDiskFull)
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// Notice adds a remark of devctl's own, which is on disk when it returns.
func (w *Writer) Notice(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.add(w.newSource(Notice), []byte(strings.TrimSuffix(text, "\n")+"\n"))
	w.flush()
}

// Close writes out all that the Writer and its streams hold. What they are
// given afterwards is discarded.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.unfinished) > 0 {
		w.unfinished[0].end()
	}
	w.flush()
	w.closed = true
	if w.timer != nil {
		w.timer.Stop()
	}
	return w.log.close()
}

// add puts data in the batch, cutting it at line ends where it doesn't fit.
func (w *Writer) add(from *source, data []byte) {
	for len(data) > 0 {
		piece := data
		if room := max(maxRecord-headerSize-len(w.batch), 0); len(data) > room {
			piece = data[:bytes.LastIndexByte(data[:room], '\n')+1]
			if len(piece) == 0 && len(w.batch) == 0 {
				piece = data[:room]
			}
		}
		if len(piece) > 0 {
			w.addRecord(from, piece, 0)
		}
		data = data[len(piece):]
		if len(data) > 0 {
			w.flush()
		}
	}
}

// addRecord needs room in the batch.
func (w *Writer) addRecord(from *source, payload []byte, flags uint8) {
	if w.records >= exactRecords && w.lastSource == from && flags == 0 {
		w.batch = extend(w.batch, w.last, payload)
	} else {
		if from.midLine {
			flags |= continuesLine
		}
		rec := record{stream: from.stream, flags: flags, source: from.id, time: time.Now().UnixNano(), payload: payload}
		w.records, w.last, w.lastSource = w.records+1, len(w.batch), from
		w.batch = rec.appendTo(w.batch)
	}
	from.midLine = len(payload) > 0 && payload[len(payload)-1] != '\n'
}

// flushSoon schedules the writing of the batch and of held lines.
func (w *Writer) flushSoon() {
	if !w.gathering {
		w.flush()
		w.gathering = true
		w.wake(batchDelay)
	}
}

func (w *Writer) wake(after time.Duration) {
	if w.timer == nil {
		w.timer = time.AfterFunc(after, w.tick)
	} else {
		w.timer.Reset(after)
	}
}

func (w *Writer) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range w.unfinished {
		if time.Since(s.heldSince) >= holdDelay {
			s.release()
		}
	}
	w.gathering = len(w.batch) > 0 || slices.ContainsFunc(w.unfinished, func(s *source) bool { return len(s.held) > 0 })
	w.flush()
	if w.gathering {
		w.wake(batchDelay)
	}
}

func (w *Writer) flush() {
	batch := w.batch
	w.batch, w.records = w.batch[:0], 0
	if w.closed {
		return
	}
	written := 0
	if w.reportLoss() && len(batch) > 0 {
		written, w.dropCause = w.log.append(batch)
	}
	if written < len(batch) {
		w.dropped += payloadBeyond(batch, int64(written))
	}
	if w.dropped > 0 && !w.gathering {
		w.wake(retryDelay)
	}
}

// reportLoss logs a notice about dropped output, and reports whether all of it is now
// accounted for.
func (w *Writer) reportLoss() bool {
	if w.dropped == 0 {
		return true
	}
	cause := w.dropCause
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = pathErr.Err
	}
	text := fmt.Appendf(nil, "%d bytes of output were lost: %v\n", w.dropped, cause)
	rec := record{stream: Notice, time: time.Now().UnixNano(), payload: text}
	if _, err := w.log.append(rec.appendTo(nil)); err != nil {
		return false
	}
	w.dropped = 0
	return true
}
