package logs

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"regexp"
	"time"
)

// A follower polls, more often while output is recent. File notifications would cost
// an inotify instance each, of which a user has few, and Windows delays them for a
// file that is still open.
const (
	activePoll = 10 * time.Millisecond
	idlePoll   = 50 * time.Millisecond
	activeFor  = time.Second
	// An idle follower looks for new logs less often, as that costs the most.
	discoveryPoll = 200 * time.Millisecond
)

// A Query selects lines. Note that the zero Last selects none of those on disk.
type Query struct {
	Services   []string // empty: all, and with Follow also those that appear later
	Last       int      // only the last so many matching lines; negative: all
	Since      time.Time
	Grep       *regexp.Regexp
	After      Cursor
	Follow     bool
	OutputOnly bool   // no notices
	Idle       func() // if set, called whenever Follow has caught up
}

// Matches reports whether a line passes the query's filters: Since, Grep and OutputOnly.
func (q *Query) Matches(l Line) bool {
	return q.matches(&candidate{stream: l.Stream, time: l.Time.UnixNano(), text: l.Text})
}

func (q *Query) matches(c *candidate) bool {
	return (!q.OutputOnly || c.stream != Notice) &&
		(q.Since.IsZero() || !time.Unix(0, c.time).Before(q.Since)) &&
		(q.Grep == nil || q.Grep.Match(bytes.TrimSuffix(c.text, []byte("\r")))) // as terminals and Windows end lines
}

// A Line is one line of a log. A stream's Texts, with a newline after each that
// isn't Partial, are exactly the bytes that were written to it.
type Line struct {
	Service string
	Stream  Stream
	Time    time.Time
	Text    []byte // without the newline; valid during the callback
	Partial bool   // no newline followed
	// Writer tells apart those who write to one log. The rest of a Partial line is
	// the next with the same Writer.
	Writer uint32

	readCall *readCall
}

// Cursor is the position right after this line, in all the query's logs. Call it
// during the callback.
func (l Line) Cursor() Cursor {
	if l.readCall == nil {
		return Cursor{}
	}
	positions := l.readCall.positions
	for _, r := range l.readCall.readers {
		positions[keyOf(r.service)] = r.place()
	}
	return cursorAt(positions)
}

// Read calls each for the lines that q selects, merged by time, and stops at the
// first error. With Follow it goes on until ctx ends, then delivers what is on
// disk by then and returns nil.
func (s Store) Read(ctx context.Context, q Query, each func(Line) error) error {
	c := readCall{store: s, query: &q, each: each, known: map[folder]bool{}}
	c.positions, _ = q.After.positions()
	defer func() {
		for _, r := range c.readers {
			r.closeFile()
		}
	}()
	interrupt := ctx
	if q.Follow {
		interrupt = context.WithoutCancel(ctx)
	}
	c.add(q.Services)
	if err := c.discover(); err != nil {
		return err
	}
	if q.Last >= 0 {
		skipToLast(interrupt, c.readers, q.Last)
	}
	if q.Follow {
		return c.follow(ctx)
	}
	return c.deliver(interrupt, false)
}

// A readCall is the state of one call of Read.
type readCall struct {
	store     Store
	query     *Query
	each      func(Line) error
	positions map[logKey]position // After's, brought up to date by Line.Cursor
	readers   []*lineReader
	known     map[folder]bool
	delivered int
}

func (c *readCall) add(services []string) {
	for _, service := range services {
		f := c.store.folder(service)
		if c.known[f] {
			continue
		}
		r := &lineReader{scanner: scanner{folder: f}, service: service, query: c.query}
		r.refresh()
		r.resume(c.positions[keyOf(service)])
		c.readers, c.known[f] = append(c.readers, r), true
	}
}

func (c *readCall) discover() error {
	if len(c.query.Services) > 0 {
		return nil
	}
	services, err := c.store.servicesExcept(c.known)
	c.add(services)
	return err
}

func (c *readCall) follow(ctx context.Context) error {
	lastOutput, lastDiscovery, idleAt := time.Now(), time.Now(), -1
	timer := time.NewTimer(activePoll)
	defer timer.Stop()
	for ending := false; ; {
		if err := c.deliver(context.WithoutCancel(ctx), !ending); err != nil {
			return err
		}
		if c.delivered != idleAt {
			lastOutput, idleAt = time.Now(), c.delivered
			if c.query.Idle != nil {
				c.query.Idle()
			}
		}
		if ending {
			return nil
		}
		poll := activePoll
		if time.Since(lastOutput) > activeFor {
			poll = idlePoll
		}
		timer.Reset(poll)
		select {
		case <-timer.C:
		case <-ctx.Done():
			ending = true
		}
		for _, r := range c.readers {
			r.refresh()
		}
		if ending || time.Since(lastOutput) <= activeFor || time.Since(lastDiscovery) >= discoveryPoll {
			lastDiscovery = time.Now()
			if err := c.discover(); err != nil {
				return err
			}
		}
	}
}

// deliver merges the readers' lines, up to their limits.
func (c *readCall) deliver(ctx context.Context, following bool) error {
	for _, r := range c.readers {
		r.following = following
	}
	for {
		var earliest *lineReader
		rival := int64(math.MaxInt64) // the earliest time among the others
		for _, r := range c.readers {
			switch found := r.peek(); {
			case r.err != nil:
				return readError(r.service, r.err)
			case !found:
			case earliest == nil:
				earliest = r
			case r.head.time < earliest.head.time:
				earliest, rival = r, earliest.head.time
			default:
				rival = min(rival, r.head.time)
			}
		}
		if earliest == nil {
			return ctx.Err()
		}
		for r, more := earliest, true; more; more = r.peek() && r.head.time < rival {
			if err := ctx.Err(); err != nil {
				return err
			}
			r.consume()
			c.delivered++
			line := Line{r.service, r.head.stream, time.Unix(0, r.head.time), r.head.text, r.head.partial, r.head.source, c}
			if err := c.each(line); err != nil {
				return err
			}
		}
	}
}

func readError(service string, err error) error {
	return fmt.Errorf("cannot read the log of %s: %w", service, err)
}
