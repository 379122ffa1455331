package containers

import (
	"bytes"
	"slices"
)

const (
	// landmarkSize is how much text a resumer remembers of a stream's start and of its end.
	landmarkSize = 1 << 10

	// logLag is more than an engine's log can be behind what it has sent live.
	logLag = 1 << 20
)

// landmarks are the first and last text, without newlines, that has been passed on.
// They tell where that was in a log that has dropped its oldest part.
type landmarks struct{ first, last []byte }

func (l *landmarks) add(p []byte) {
	for rest := p; len(l.first) < landmarkSize && len(rest) > 0; rest = rest[1:] {
		if rest[0] != '\n' {
			l.first = append(l.first, rest[0])
		}
	}
	start := len(p)
	for text := 0; start > 0 && text < landmarkSize; start-- {
		if p[start-1] != '\n' {
			text++
		}
	}
	l.last = append(l.last, withoutNewlines(p[start:])...)
	l.last = l.last[max(0, len(l.last)-landmarkSize):]
}

func withoutNewlines(p []byte) []byte { return bytes.ReplaceAll(p, []byte{'\n'}, nil) }

// A survey reads through a log, as it is now, for the landmarks of one stream.
type survey struct {
	of     *resumer
	first  []byte
	window []byte // the latest text
	text   int    // how much there has been
	found  int    // where the last landmark ends, or 0; dropping only moves it nearer the start
}

func (s *survey) Write(p []byte) (int, error) {
	text, last := withoutNewlines(p), s.of.passed.landmarks.last
	s.first = append(s.first, text[:min(len(text), landmarkSize-len(s.first))]...)
	s.window, s.text = append(s.window, text...), s.text+len(text)
	if len(s.window) > 64*landmarkSize {
		s.search()
		s.window = bytes.Clone(s.window[len(s.window)-len(last):])
	}
	return len(p), nil
}

func (s *survey) search() {
	passed, start := s.of.passed, s.text-len(s.window)
	searched := s.window[:max(0, min(len(s.window), passed.text-start))]
	if at := bytes.LastIndex(searched, passed.landmarks.last); at >= 0 && len(searched) > 0 {
		s.found = start + at + len(passed.landmarks.last)
	}
}

// whole reports whether the log seems to begin where the stream did.
func (s *survey) whole() bool {
	passed := s.of.passed
	first := passed.landmarks.first
	shared := min(len(first), len(s.first))
	return bytes.Equal(first[:shared], s.first[:shared]) && passed.text <= s.text+logLag
}

// realign gives the resumers their positions in the log that was read. It reports
// whether that may have dropped output which was never passed on.
func realign(surveys ...*survey) (gap bool) {
	if !slices.ContainsFunc(surveys, func(s *survey) bool { return !s.whole() }) {
		return false
	}
	gap = true
	for _, s := range surveys {
		s.search()
		if passed := &s.of.passed; s.found > 0 {
			passed.text, passed.landmarks.first, gap = s.found, s.first[:min(len(s.first), s.found)], false
		} else {
			*passed = position{}
		}
	}
	return gap
}
