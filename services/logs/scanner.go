package logs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"

	"devctl/sys/statefile"
)

// A scanner reads a log's records in order, up to a limit that only refresh moves.
type scanner struct {
	folder   folder
	bases    []int64 // of the segments
	newest   string  // the last segment's path
	limit    int64
	position int64 // no record begins between the last one returned and here
	drained  bool  // nor between here and limit
	err      error

	file     *os.File
	fileBase int64
	buffer   []byte
	bufferAt int64
}

// refresh moves the limit to the log's present end. It is what a follower does
// while idle, and as a rule costs one stat.
func (s *scanner) refresh() {
	if len(s.bases) > 0 {
		if info, err := os.Stat(s.newest); err == nil && info.Size() < segmentSize {
			s.setLimit(info.Size())
			return
		}
	}
	var bases []int64
	_, s.err = s.folder.service()
	if s.err == nil {
		bases, s.err = s.folder.segments()
	}
	if len(bases) == 0 {
		return
	}
	newest := s.folder.segmentPath(bases[len(bases)-1])
	if info, err := os.Stat(newest); err == nil {
		s.bases, s.newest = bases, newest
		s.setLimit(info.Size())
	} else if !errors.Is(err, fs.ErrNotExist) {
		s.err = err
	}
}

func (s *scanner) setLimit(newestSize int64) {
	if limit := s.bases[len(s.bases)-1] + newestSize; limit != s.limit {
		s.limit, s.drained = limit, false
	}
}

// first returns the oldest offset that is kept.
func (s *scanner) first() int64 {
	if len(s.bases) == 0 {
		return 0
	}
	return s.bases[0]
}

// seek makes next return the first record that begins at or after offset.
func (s *scanner) seek(offset int64) { s.position, s.drained = offset, false }

// next returns the next whole record, whose payload lasts until the next call.
func (s *scanner) next() (record, bool) {
	for at := s.position; !s.drained && s.err == nil; {
		var data []byte
		at, data = s.read(at)
		if len(data) == 0 {
			break
		}
		if rec, ok := decode(data, at); ok {
			s.position = rec.end()
			return rec, true
		}
		// Damage, or a record still being written. Writers take turns, so a
		// whole record further on proves that it is damage.
		if skip := bytes.IndexByte(data[1:], magic[0]); skip >= 0 {
			at += int64(1 + skip)
		} else {
			at += int64(len(data))
		}
	}
	s.position, s.drained = max(s.position, s.limit-maxRecord), true
	s.closeFile() // an idle follower must not keep Windows from removing the log
	return record{}, false
}

// read returns the first bytes that exist at or after offset, and where they
// are: maxRecord or more, or else the rest of a segment. At the limit there are none.
func (s *scanner) read(offset int64) (int64, []byte) {
	for offset = max(offset, s.first()); offset < s.limit && s.err == nil; {
		i, found := slices.BinarySearch(s.bases, offset)
		if !found {
			i--
		}
		end := s.limit
		if i+1 < len(s.bases) {
			end = s.bases[i+1]
		}
		if offset < s.bufferAt || min(offset+maxRecord, end) > s.bufferAt+int64(len(s.buffer)) {
			s.fill(s.bases[i], offset, int(min(end-offset, 4*maxRecord)))
		}
		if data := s.buffer[offset-s.bufferAt:]; len(data) > 0 {
			return offset, data
		}
		offset = end // the segment is cut short, or has been rotated away
	}
	return offset, nil
}

func (s *scanner) fill(base, offset int64, size int) {
	s.buffer, s.bufferAt = slices.Grow(s.buffer[:0], size), offset
	if s.file == nil || s.fileBase != base {
		s.closeFile()
		file, err := statefile.OpenShared(s.folder.segmentPath(base), os.O_RDONLY)
		if err != nil {
			if !errors.Is(err, fs.ErrNotExist) {
				s.err = err
			}
			return
		}
		s.file, s.fileBase = file, base
	}
	n, err := s.file.ReadAt(s.buffer[:size], offset-base)
	s.buffer = s.buffer[:n]
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
}

// end returns the offset after the last whole record.
func (s *scanner) end() int64 {
	end := max(s.limit-2*maxRecord, s.first())
	s.seek(end)
	for rec, ok := s.next(); ok; rec, ok = s.next() {
		end = rec.end()
	}
	return end
}

func (s *scanner) closeFile() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}
