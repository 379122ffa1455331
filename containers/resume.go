package containers

import (
	"bytes"
	"io"
)

// logChunk is how much of an unfinished line Docker holds back from its log.
const logChunk = 16 << 10

// A resumer passes on each byte of a stream once, however often the engine's
// log replays it. A plain offset won't do, since Docker's log has gaps: a crash
// loses the unfinished line, and before version 23 a long line loses its end.
type resumer struct {
	to   io.Writer
	fail func(error) // is told if to fails

	passed position
	// What of passed a replay has yet to reach, and the start of its tail that it has matched.
	ahead   position
	matched []byte
}

// A position is so many bytes other than newlines, then newlines, then an unfinished line.
type position struct {
	text, newlines int
	tail           []byte
	landmarks      landmarks // of the text
}

// rewind tells the resumer that the stream restarts from its first byte.
func (r *resumer) rewind() {
	r.ahead, r.matched = position{text: r.passed.text, newlines: r.passed.newlines, tail: bytes.Clone(r.passed.tail)}, nil
}

func (r *resumer) Write(p []byte) (int, error) {
	if fresh := r.skip(p); len(fresh) > 0 {
		if _, err := r.to.Write(fresh); err != nil {
			r.fail(err)
			return 0, err
		}
		r.passed.advance(fresh)
	}
	return len(p), nil
}

// skip returns what is new in the next piece of the stream.
func (r *resumer) skip(p []byte) []byte {
	ahead := &r.ahead
	for ahead.text > 0 && len(p) > 0 {
		n := min(ahead.text, len(p))
		ahead.text -= n - bytes.Count(p[:n], []byte{'\n'})
		p = p[n:]
	}
	for ; ahead.newlines > 0 && len(p) > 0; ahead.newlines-- {
		p = bytes.TrimPrefix(p, []byte{'\n'})
	}
	for len(ahead.tail) > 0 && len(p) > 0 {
		if p[0] != ahead.tail[0] { // the log lacks the tail, so what looked like it is new
			ahead.tail, r.passed.tail = nil, nil
			return append(r.matched, p...)
		}
		r.matched, ahead.tail, p = append(r.matched, p[0]), ahead.tail[1:], p[1:]
	}
	return p
}

func (at *position) advance(p []byte) {
	if end := bytes.LastIndexByte(p, '\n') + 1; end > 0 {
		lines := p[:end]
		if text := len(at.tail) + end - bytes.Count(lines, []byte{'\n'}); text > 0 {
			at.text, at.newlines = at.text+text, 0
			at.landmarks.add(at.tail)
			at.landmarks.add(lines)
		}
		at.newlines += end - len(bytes.TrimRight(lines, "\n"))
		at.tail, p = at.tail[:0], p[end:]
	}
	at.tail = append(at.tail, p...)
	if logged := len(at.tail) / logChunk * logChunk; logged > 0 {
		at.landmarks.add(at.tail[:logged])
		at.text, at.newlines, at.tail = at.text+logged, 0, at.tail[logged:]
	}
}
