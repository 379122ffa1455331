package board

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"devctl/services/logs"
)

// longestEntry is how much of a line is read. It is far more than is shown, so
// that the cut doesn't go through a secret that would otherwise be recognised.
const longestEntry = 4 * longestLine

// An entry is a line as it came.
type entry struct {
	source  string
	stream  logs.Stream
	time    time.Time
	text    string
	partial bool
	writer  uint32
}

// An inbox holds entries from any goroutine until the next beat.
type inbox struct {
	mu      sync.Mutex
	entries []entry
	quota   quota
	news    bool // the stack's status may have changed
}

func (in *inbox) put(e entry) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.entries, in.news = append(in.entries, e), in.news || e.stream == logs.Notice
	if in.quota.count(e.source) {
		in.entries = trim(&in.quota, in.entries, func(e entry) string { return e.source })
	}
}

func (in *inbox) nudge() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.news = true
}

func (in *inbox) take() (entries []entry, news bool) {
	in.mu.Lock()
	entries, news = in.entries, in.news
	in.entries, in.quota, in.news = nil, nil, false
	in.mu.Unlock()
	slices.SortStableFunc(entries, func(a, b entry) int { return a.time.Compare(b.time) })
	return entries, news
}

func entryOf(line logs.Line) entry {
	return entry{line.Service, line.Stream, line.Time, clip(line.Text), line.Partial, line.Writer}
}

func clip(text []byte) string { return string(text[:min(len(text), longestEntry)]) }

// readBacklog puts the end of each service's log in the inbox; one query for all
// would give only the noisiest's. follow goes on from there until ctx ends.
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
			b.say(own, "cannot follow the logs any more: "+err.Error())
		}
	}, nil
}
