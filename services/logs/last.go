package logs

import "context"

// A lineGroup is a number of consecutive lines with the same time.
type lineGroup struct {
	time  int64
	lines int
}

// A tail is a stretch at the end of a log that holds its last lines.
type tail struct {
	rewind func()      // puts the reader at its beginning
	lines  int         // in all
	groups []lineGroup // of at least the lines that were asked for
}

// skipToLast advances the readers until n matching lines remain among them all.
func skipToLast(ctx context.Context, readers []*lineReader, n int) {
	tails := make([]tail, len(readers))
	for i, r := range readers {
		tails[i] = r.findTail(ctx, n)
	}
	for n > 0 {
		var latest *tail
		for i := range tails {
			if t := &tails[i]; len(t.groups) > 0 && (latest == nil || t.lastGroup().time >= latest.lastGroup().time) {
				latest = t
			}
		}
		if latest == nil {
			break
		}
		kept := min(n, latest.lastGroup().lines)
		n, latest.lines, latest.groups = n-kept, latest.lines-kept, latest.groups[:len(latest.groups)-1]
	}
	for i, r := range readers {
		tails[i].rewind()
		for skip := tails[i].lines; skip > 0 && r.peek(); skip-- {
			r.consume()
		}
		r.seen = nil
	}
}

func (t *tail) lastGroup() *lineGroup { return &t.groups[len(t.groups)-1] }

// findTail reads ever longer stretches before the limit until one holds n whole
// matching lines, so its cost follows their length and not the log's.
func (r *lineReader) findTail(ctx context.Context, n int) tail {
	from := r.place()
	for length := int64(2 * maxRecord); ; length *= 4 {
		start := r.limit - length
		everything := start <= max(from.offset, r.first())
		t := tail{rewind: func() { r.startWithin(start) }}
		if everything {
			t.rewind = func() { r.resume(from) }
		}
		t.rewind()
		whole := 0 // lines since the last one that the stretch cuts off
		for {
			r.sawHeadless = false
			found := r.peek()
			if r.sawHeadless {
				whole = 0
			}
			if !found {
				break
			}
			if !r.head.headless {
				whole++
			}
			t.count(r.head.time, n)
			r.consume()
		}
		if everything || whole >= n || r.err != nil || ctx.Err() != nil {
			return t
		}
	}
}

func (t *tail) count(time int64, n int) {
	if len(t.groups) == 0 || t.lastGroup().time != time {
		t.groups = append(t.groups[max(len(t.groups)-n, 0):], lineGroup{time: time})
	}
	t.lastGroup().lines++
	t.lines++
}
