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
	source  string
	stream  logs.Stream
	time    time.Time
	text    string
	partial bool
	writer  uint32
}

// An inbox collects entries from any goroutine until the next frame.
type inbox struct {
	mu      sync.Mutex
	entries []entry
	quota   quota
	changed bool // the stack's status may have changed
}

func (in *inbox) put(e entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.entries, in.changed = append(in.entries, e), in.changed || e.stream == logs.Notice
	if in.quota.count(e.source) {
		in.entries = trim(&in.quota, in.entries, func(e entry) string { return e.source })
	}
}

func (in *inbox) markChanged() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.changed = true
}

func (in *inbox) take() (entries []entry, changed bool) {
	in.mu.Lock()
	entries, changed = in.entries, in.changed
	in.entries, in.quota, in.changed = nil, nil, false
	in.mu.Unlock()
	slices.SortStableFunc(entries, func(a, b entry) int { return a.time.Compare(b.time) })
	return entries, changed
}

func entryOf(line logs.Line) entry {
	return entry{line.Service, line.Stream, line.Time, clip(line.Text), line.Partial, line.Writer}
}

func clip(text []byte) string { return string(text[:min(len(text), maxEntryBytes)]) }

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
			b.addNotice(devctlSource, "cannot follow the logs any more: "+err.Error())
		}
	}, nil
}
