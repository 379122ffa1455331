package logs

import (
	"bytes"
	"slices"
	"time"
)

const (
	// maxLine is the longest line that reads back whole. A longer one comes as
	// several, all but the last Partial.
	maxLine = 32 << 20

	// A line's newline is given up on when other output comes this much later,
	// or from more than maxFragments sources with unfinished lines.
	fragmentTimeout = time.Second
	maxFragments    = 16

	// A follower shows an unfinished line once it pauses, or has grown for long.
	followPause  = 200 * time.Millisecond
	followGrowth = 2 * time.Second
)

// A fragment is the beginning of a line whose end is in a later record.
type fragment struct {
	source      uint32
	stream      Stream
	offset      int64 // of its first byte
	first, last int64 // the times of its records
	text        []byte
	ended       bool // by its source
	headless    bool // it began before the reader did
	unmatched   bool // a follower has tried the text so far, in vain
}

// A candidate is a line that is found but not yet consumed.
type candidate struct {
	source   uint32
	stream   Stream
	time     int64
	text     []byte
	partial  bool
	headless bool
	fragment *fragment // that it uses up
	through  int64     // the reader's offset after it
}

// A lineReader turns one service's records into the lines that a query matches.
// Until consume is called, its position is before the line that peek has found.
type lineReader struct {
	scanner
	service   string
	query     *Query
	following bool // more may come, so an unfinished last line can wait

	record    record
	inRecord  bool
	offset    int64 // all before it is consumed, or in fragments
	fragments []*fragment
	head      candidate
	hasHead   bool

	// Only after startWithin:
	seen        map[uint32]bool // sources
	sawHeadless bool
}

func (r *lineReader) reset(offset int64) {
	r.offset, r.inRecord, r.hasHead, r.fragments, r.seen = offset, false, false, nil, nil
}

// startWithin starts at the first record after an arbitrary offset.
func (r *lineReader) startWithin(offset int64) {
	r.reset(offset)
	r.seen = map[uint32]bool{}
	r.seek(offset)
}

// resume returns to a position, reading its fragments again.
func (r *lineReader) resume(p position) {
	r.reset(min(p.offset, r.limit))
	r.seek(slices.Min(append([]int64{r.offset}, p.fragments...)) - maxRecord)
	for r.offset > r.first() {
		rec, ok := r.next()
		if !ok {
			return
		}
		if rec.end() > r.offset {
			r.seek(rec.offset)
			return
		}
		if f := r.fragmentOf(rec.source); f != nil && len(f.text) <= maxLine {
			f.add(&rec, rec.payload)
			continue
		}
		for _, offset := range p.fragments {
			if rec.offset <= offset && offset < rec.end() {
				r.begin(&rec, offset).add(&rec, rec.from(offset))
			}
		}
	}
}

func (r *lineReader) place() position {
	p := position{offset: r.offset}
	for _, f := range r.fragments {
		p.fragments = append(p.fragments, f.offset)
	}
	return p
}

// peek finds the next matching line, and reports whether head holds one.
func (r *lineReader) peek() bool {
	for !r.hasHead && r.find() {
		r.sawHeadless = r.sawHeadless || r.head.headless
		r.hasHead = r.query.matches(&r.head)
		if !r.hasHead {
			r.consume()
		}
	}
	return r.hasHead
}

// consume passes over head, whose text lasts until the next peek.
func (r *lineReader) consume() {
	r.offset, r.hasHead = r.head.through, false
	if used := r.head.fragment; used != nil {
		r.fragments = slices.DeleteFunc(r.fragments, func(f *fragment) bool { return f == used })
	}
}

// find puts the next line in head, if there is one before the limit.
func (r *lineReader) find() bool {
	for {
		if !r.inRecord {
			r.record, r.inRecord = r.next()
			if !r.inRecord {
				return r.findLast()
			}
			r.offset = max(r.offset, r.record.offset)
		}
		rec := &r.record
		if r.offset >= rec.end() {
			r.inRecord = false
			continue
		}
		rest := rec.from(r.offset)
		text, _, whole := bytes.Cut(rest, []byte{'\n'})
		if f := r.overdueFragment(len(text)); f != nil {
			r.head = f.asCandidate(r.offset)
			return true
		}
		f, headless := r.fragmentOf(rec.source), r.continuesEarlierLine()
		if !whole {
			if f == nil && len(text) > 0 {
				f = r.begin(rec, r.offset)
				f.headless = headless
			}
			if f != nil {
				f.add(rec, text)
			}
			r.offset = rec.end()
			continue
		}
		through := rec.end() - int64(len(rest)-len(text)-1)
		if f != nil {
			text, headless = append(f.text, text...), f.headless
		}
		r.head = candidate{source: rec.source, stream: rec.stream, time: rec.time, text: text, headless: headless, fragment: f, through: through}
		return true
	}
}

// overdueFragment returns an unfinished line that must be delivered before the current
// record adds that many bytes to its source's line.
func (r *lineReader) overdueFragment(adding int) *fragment {
	for _, f := range r.fragments {
		switch {
		case f.ended, len(r.fragments) > maxFragments:
			return f
		case f.source != r.record.source:
			if time.Duration(r.record.time-f.last) > fragmentTimeout {
				return f
			}
		case r.record.flags&continuesLine == 0, len(f.text)+adding > maxLine:
			return f
		}
	}
	return nil
}

// findLast offers the fragments that remain at the limit.
func (r *lineReader) findLast() bool {
	for _, f := range r.fragments {
		r.head = f.asCandidate(r.offset)
		if f.ended || !r.following {
			return true
		}
		due := time.Since(time.Unix(0, f.last)) > followPause || time.Since(time.Unix(0, f.first)) > followGrowth
		if due && !f.unmatched {
			if r.query.matches(&r.head) {
				return true
			}
			f.unmatched = true // kept, as the whole line may yet match
		}
	}
	return false
}

// continuesEarlierLine notes the present record's source, and reports whether the
// record continues a line from before startWithin's offset.
func (r *lineReader) continuesEarlierLine() bool {
	if r.seen == nil || r.offset != r.record.offset || r.seen[r.record.source] {
		return false
	}
	r.seen[r.record.source] = true
	return r.record.flags&continuesLine != 0
}

func (r *lineReader) fragmentOf(source uint32) *fragment {
	for _, f := range r.fragments {
		if f.source == source {
			return f
		}
	}
	return nil
}

func (r *lineReader) begin(rec *record, offset int64) *fragment {
	f := &fragment{source: rec.source, stream: rec.stream, offset: offset, first: rec.time}
	r.fragments = append(r.fragments, f)
	return f
}

func (f *fragment) add(rec *record, text []byte) {
	if len(f.text)+len(text) > cap(f.text) {
		f.text = slices.Grow(f.text, min(len(f.text), max(maxLine-len(f.text), 0))+len(text)) // append grows too slowly for megabytes
	}
	f.text = append(f.text, text...)
	f.last, f.ended, f.unmatched = rec.time, rec.flags&endsSource != 0, false
}

func (f *fragment) asCandidate(offset int64) candidate {
	return candidate{source: f.source, stream: f.stream, time: f.last, text: f.text, partial: true, headless: f.headless, fragment: f, through: offset}
}
