package board

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"devctl/services/logs"
)

// maxEntryBytes is how much of a line is read. It is far more than is shown, so
// that the cut doesn't go through a secret that would otherwise be recognised.
const maxEntryBytes = 4 * maxLineBytes

// An entry is a raw line, before masking and parsing.
type entry struct {
	channel
	time     time.Time
	text     string
	partial  bool // no newline has followed
	restates bool // it includes its channel's partial entry, and doesn't continue it
}

// A channel is one writer of lines. Only it can finish a line that it has begun, and
// its colours last from one line to the next.
type channel struct {
	source string
	notice bool   // it is devctl
	writer uint32 // in a service's log
	run    string // the id in the history, for a task
	node   string
	stderr bool
}

func (e entry) line(spans []Span) *Line {
	return &Line{Source: e.source, Time: e.time, Notice: e.notice, Spans: spans, Text: join(spans), run: e.run}
}

// notices gives devctl's own words about a source, one entry for each line.
func notices(source, run string, at time.Time, text string) (entries []entry) {
	for line := range strings.SplitSeq(text, "\n") {
		entries = append(entries, entry{channel: channel{source: source, notice: true, run: run}, time: at, text: line})
	}
	return entries
}

// An inbox collects entries from any goroutine until the next frame.
type inbox struct {
	mu      sync.Mutex
	entries []entry
	quota   quota
	changed bool // the stack's status may have changed
}

func (in *inbox) put(entries ...entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, e := range entries {
		e.text = clip(e.text)
		if last := len(in.entries) - 1; e.restates && last >= 0 && in.entries[last].partial && in.entries[last].channel == e.channel {
			in.entries[last] = e
			continue
		}
		in.entries, in.changed = append(in.entries, e), in.changed || e.notice && e.run == ""
		if in.quota.count(e.source) {
			in.entries = trim(&in.quota, in.entries, func(e entry) string { return e.source })
		}
	}
}

func (in *inbox) take() (entries []entry, changed bool) {
	in.mu.Lock()
	entries, changed = in.entries, in.changed
	in.entries, in.quota, in.changed = nil, nil, false
	in.mu.Unlock()
	return inOrder(entries), changed
}

func inOrder(entries []entry) []entry {
	slices.SortStableFunc(entries, func(a, b entry) int { return a.time.Compare(b.time) })
	return entries
}

func entryOf(line logs.Line) entry {
	from := channel{source: line.Service, notice: line.Stream == logs.Notice, writer: line.Writer}
	return entry{channel: from, time: line.Time, text: string(line.Text), partial: line.Partial}
}

// clip keeps the beginning of a long line, or of what a progress bar last drew on it.
func clip(text string) string {
	if len(text) <= maxEntryBytes {
		return text
	}
	text = text[strings.LastIndexByte(strings.TrimRight(text, "\r"), '\r')+1:]
	return strings.Clone(text[:min(len(text), maxEntryBytes)])
}

// readBacklog puts the end of each service's log in the inbox. It queries them one by
// one, or a noisy service would crowd out the rest. The function that it returns
// follows the logs from there until ctx ends.
func (b *Board) readBacklog(ctx context.Context) (follow func(), err error) {
	end, err := b.stack.LogsEnd()
	if err != nil {
		return nil, err
	}
	services, err := b.stack.Logged()
	if err != nil {
		return nil, err
	}
	lastRead := map[string]entry{}
	for _, service := range services {
		err := b.stack.Logs(ctx, logs.Query{Services: []string{service}, Last: keptLines}, func(line logs.Line) error {
			lastRead[service] = entryOf(line)
			b.inbox.put(lastRead[service])
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return func() {
		err := b.stack.Logs(ctx, logs.Query{After: end, Last: -1, Follow: true}, func(line logs.Line) error {
			// What was logged while the backlog was being read comes a second time.
			if e, last := entryOf(line), lastRead[line.Service]; e.time.After(last.time) {
				if last.partial && last.writer == e.writer {
					e.text = strings.TrimPrefix(e.text, last.text)
				}
				delete(lastRead, line.Service)
				b.inbox.put(e)
			}
			return ctx.Err()
		})
		if err != nil {
			b.inbox.put(notices(devctlSource, "", time.Now(), "cannot follow the logs any more: "+err.Error())...)
		}
	}, nil
}
