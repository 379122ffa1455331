package logs

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"time"
)

// A line without its newline is held back until it is holdDelay old or maxHeld long.
const (
	holdDelay = 50 * time.Millisecond
	maxHeld   = 16 << 10
)

// A source is one producer's stream into a Writer. The Writer's mutex guards it.
type source struct {
	writer    *Writer
	stream    Stream
	id        uint32
	held      []byte // the unfinished line, as far as it isn't in a record
	heldSince time.Time
	midLine   bool // the last record ended without a newline
	listed    bool // in writer.unfinished
}

// Stream returns a new writer to the log, whose lines never mix with another's.
// Writing to it never fails, and it is an io.ReaderFrom. What it is given is on disk
// within about 60 ms, and when Close returns.
func (w *Writer) Stream(stream Stream) io.WriteCloser { return w.newSource(stream) }

func (w *Writer) newSource(stream Stream) *source {
	return &source{writer: w, stream: stream, id: rand.Uint32()}
}

func (s *source) Write(p []byte) (int, error) {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	if s.writer.closed {
		return len(p), nil
	}
	rest := p
	if len(s.held) > 0 {
		if n := bytes.IndexByte(rest, '\n') + 1; n > 0 && n <= maxHeld {
			s.held, rest = append(s.held, rest[:n]...), rest[n:]
			s.release()
		} else if len(s.held)+len(rest) > maxHeld {
			s.release()
		}
	}
	ready := bytes.LastIndexByte(rest, '\n') + 1
	if len(rest)-ready > maxHeld {
		ready = len(rest)
	}
	s.writer.add(s, rest[:ready])
	if ready < len(rest) {
		if len(s.held) == 0 {
			s.heldSince = time.Now()
		}
		s.held = append(s.held, rest[ready:]...)
	}
	s.list(len(s.held) > 0 || s.midLine)
	s.writer.flushSoon()
	return len(p), nil
}

// ReadFrom copies r to the log, a whole pipe's worth at a time.
func (s *source) ReadFrom(r io.Reader) (total int64, err error) {
	buffer := make([]byte, maxRecord)
	for {
		n, err := r.Read(buffer)
		_, _ = s.Write(buffer[:n])
		total += int64(n)
		if errors.Is(err, io.EOF) {
			return total, nil
		}
		if err != nil {
			return total, err
		}
	}
}

func (s *source) Close() error {
	s.writer.mu.Lock()
	defer s.writer.mu.Unlock()
	s.end()
	s.writer.flush()
	return nil
}

// release stops waiting for the held line's newline.
func (s *source) release() {
	s.writer.add(s, s.held)
	s.held = s.held[:0]
}

// end tells readers that an unfinished line will stay so.
func (s *source) end() {
	s.release()
	if s.midLine {
		if len(s.writer.batch)+headerSize > maxRecord {
			s.writer.flush()
		}
		s.writer.addRecord(s, nil, endsSource)
	}
	s.list(false)
}

func (s *source) list(unfinished bool) {
	switch w := s.writer; {
	case unfinished && !s.listed:
		w.unfinished = append(w.unfinished, s)
	case !unfinished && s.listed:
		w.unfinished = slices.DeleteFunc(w.unfinished, func(other *source) bool { return other == s })
	}
	s.listed = unfinished
}
