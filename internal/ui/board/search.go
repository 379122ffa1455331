package board

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"devctl/runner"
	"devctl/runner/history"
	"devctl/services/logs"
)

const (
	// maxMatches is how many of the last matches a search gives.
	maxMatches = 500

	// reach is how many lines an Excerpt has on each side.
	reach = 300
)

// A Scope narrows output down. The zero Scope is all of it.
type Scope struct {
	Source string // a service or a task
	Run    string // a Run's ID: what its tasks printed, and its services logged meanwhile
}

// runLines are all those of a finished run.
type runLines struct {
	id      string
	secrets int // how many were known
	lines   Lines
}

// Lines gives the recent lines of a scope. When a run ends, its lines are read from
// disk, and have new IDs.
func (b *Board) Lines(scope Scope) (lines Lines, err error) {
	s := b.Snapshot()
	if run, found := s.Run(scope.Run); found {
		lines, err = b.linesOf(s, run)
	} else if scope.Run == "" {
		lines = s.Lines
	}
	return lines.Select(scope.Source, ""), err
}

// involves returns a test for the lines that a run's services logged while it went on.
func (s *Snapshot) involves(run Run) func(source string, at time.Time) bool {
	record, recorded := s.state.record(run.recordID)
	services := map[string]bool{run.Name: true}
	for _, node := range record.Nodes {
		services[node.Node] = node.Kind == string(runner.ServiceNode)
	}
	all := !recorded && run.Name == "" // as when all are stopped
	return func(source string, at time.Time) bool {
		return (all || services[source]) && !at.Before(run.Start) && (run.InProgress() || !at.After(run.End))
	}
}

func (b *Board) linesOf(s *Snapshot, run Run) (lines Lines, err error) {
	if last := b.lastRead.Load(); last != nil && last.id == run.ID && last.secrets == len(s.masker.values) {
		return last.lines, nil
	}
	record, recorded := s.state.record(run.recordID)
	involves := s.involves(run)
	for _, line := range s.Lines {
		if line.run == "" && involves(line.Source, line.Time) || recorded && run.InProgress() && line.run == record.ID {
			lines = append(lines, line)
		}
	}
	if run.InProgress() || !recorded {
		return lines, nil
	}
	err = b.scanRun(record, "", func(e stored) bool {
		lines = append(lines, e.render(s.masker, ""))
		return true
	})
	if err != nil {
		return nil, err
	}
	lines = numbered(lines)
	if s.Time.Sub(run.End) > statusInterval { // by now its services' lines have all come
		b.lastRead.Store(&runLines{run.ID, len(s.masker.values), lines})
	}
	return lines, nil
}

// numbered sorts lines by time, and replaces each with a copy whose ID suits its place.
func numbered(lines Lines) Lines {
	slices.SortStableFunc(lines, func(a, b *Line) int { return a.Time.Compare(b.Time) })
	for i, line := range lines {
		copied := *line
		copied.ID, copied.Replaces = i+1, 0
		lines[i] = &copied
	}
	return lines
}

// Matches are the last of the lines that a search found.
type Matches struct {
	Lines Lines `json:"lines"`
	Total int   `json:"total"`
}

// Search looks for text, in any letter case, in all of a scope's output on disk. It
// looks at lines as they are shown, so it finds no secret.
func (b *Board) Search(ctx context.Context, scope Scope, text string) (Matches, error) {
	s, found := b.Snapshot(), Matches{Lines: Lines{}}
	text = strings.ToLower(text)
	holds := func(plain string) bool { return strings.Contains(strings.ToLower(plain), text) }
	var last []stored
	keepLast := func() {
		slices.SortStableFunc(last, func(a, b stored) int { return a.time.Compare(b.time) })
		last = slices.Delete(last, 0, max(len(last)-maxMatches, 0))
	}
	err := b.scan(ctx, s, scope, func(e stored) bool {
		if !holds(e.plain) {
			return true
		}
		if masked := s.masker.mask(e.plain); masked == e.plain || holds(masked) {
			found.Total++
			last = append(last, e)
		}
		if len(last) >= 4*maxMatches {
			keepLast()
		}
		return true
	})
	keepLast()
	for i, e := range last {
		found.Lines = append(found.Lines, e.render(s.masker, text))
		found.Lines[i].ID = i + 1
	}
	return found, err
}

// An Excerpt is one line, with those of its source around it.
type Excerpt struct {
	Lines   Lines `json:"lines"`
	At      int   `json:"at"`      // the ID of that line
	Earlier bool  `json:"earlier"` // there are more before them
	Later   bool  `json:"later"`
}

// Around opens the line of a source that has a Place. A long line is shown from near
// the text that was searched for, which may be "".
func (b *Board) Around(ctx context.Context, source, place, text string) (Excerpt, error) {
	s, excerpt := b.Snapshot(), Excerpt{}
	var at position
	recordID, numbers, _ := strings.Cut(place, ".")
	if _, err := fmt.Sscanf(numbers, "%d.%d", &at.time, &at.nth); err != nil {
		return excerpt, fmt.Errorf("%q is not the place of a line", place)
	}
	var kept []stored
	each := func(e stored) bool {
		switch {
		case excerpt.At == 0 && len(kept) > reach:
			kept, excerpt.Earlier = kept[1:], true
		case excerpt.At > 0 && len(kept)-excerpt.At == reach:
			excerpt.Later = true
			return false
		}
		kept = append(kept, e)
		if excerpt.At == 0 && e.position == at {
			excerpt.At = len(kept)
		}
		return true
	}
	var err error
	if record, recorded := s.state.record(recordID); recorded {
		err = b.scanRun(record, source, each)
	} else if recordID == "" {
		err = b.scanLogs(ctx, source, each)
	}
	if excerpt.At == 0 {
		return Excerpt{}, cmp.Or(err, errors.New("that line is no longer on disk"))
	}
	for i, e := range kept {
		excerpt.Lines = append(excerpt.Lines, e.render(s.masker, strings.ToLower(text)))
		excerpt.Lines[i].ID = i + 1
	}
	return excerpt, err
}

// A stored is an entry that was read from disk.
type stored struct {
	entry
	position position
	style    Style  // in which it begins
	plain    string // its text with no control sequences, not masked
}

// A position finds a line among its source's, however many earlier ones are rotated away.
type position struct {
	time int64
	nth  int // of the lines with that time
}

// render shows a long line from just before the lower-case text, if that would be cut off.
func (e stored) render(m masker, text string) *Line {
	spans, _ := m.spans(e.text, e.style)
	if plain := join(spans); len(plain) > maxLineBytes {
		const lead = 80
		if at := min(strings.Index(strings.ToLower(plain), text), len(plain)); at+len(text) > maxLineBytes && at > lead {
			for at -= lead; !utf8.RuneStart(plain[at]); {
				at--
			}
			spans = []Span{{"… ", Style{Dim: true}}, {Text: plain[at:]}}
		}
	}
	line := e.line(shorten(spans))
	line.Place = fmt.Sprintf("%s.%d.%d", e.run, e.position.time, e.position.nth)
	return line
}

// placing adapts each to take entries, which must come in order from their beginning.
func placing(each func(stored) bool) func(entry) bool {
	positions, styles := map[string]*position{}, map[channel]Style{}
	return func(e entry) bool {
		at := positions[e.source]
		if at == nil {
			at = &position{}
			positions[e.source] = at
		}
		if now := e.time.UnixNano(); now != at.time {
			*at = position{time: now}
		}
		at.nth++
		line := stored{entry: e, position: *at, plain: e.text}
		if len(styles) > 0 {
			line.style = styles[e.channel]
		}
		if !isPlain(e.text) {
			spans, style := parse(e.text, line.style)
			line.plain = join(spans)
			if style != line.style && !e.notice {
				styles[e.channel] = style
			}
		}
		return each(line)
	}
}

// scan calls each for all of a scope's lines on disk: the services', and then each run's.
func (b *Board) scan(ctx context.Context, s *Snapshot, scope Scope, each func(stored) bool) error {
	only, _ := s.Run(scope.Run)
	involves := s.involves(only)
	err := b.scanLogs(ctx, scope.Source, func(e stored) bool { return scope.Run != "" && !involves(e.source, e.time) || each(e) })
	if err != nil {
		return err
	}
	concerns := func(node history.Node) bool { return scope.Source == "" || configName(node.Node) == scope.Source }
	for _, record := range slices.Backward(s.state.records) {
		if scope.Run != "" && record.ID != only.recordID || !slices.ContainsFunc(record.Nodes, concerns) {
			continue
		}
		if err := cmp.Or(ctx.Err(), b.scanRun(record, scope.Source, each)); err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("no more lines are wanted")

// scanLogs reads one service's log, or for "" all, until each returns false.
func (b *Board) scanLogs(ctx context.Context, service string, each func(stored) bool) error {
	query, place := logs.Query{Last: -1}, placing(each)
	if service != "" {
		if logged, err := b.stack.Logged(); err != nil || !slices.Contains(logged, service) {
			return err
		}
		query.Services = []string{service}
	}
	err := b.stack.Logs(ctx, query, func(line logs.Line) error {
		if !place(entryOf(line)) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// scanRun reads what one task printed in a run, or for "" all, until each returns false.
func (b *Board) scanRun(record history.Run, task string, each func(stored) bool) error {
	entries, err := newTail(b.stack.History(), record.ID).next(record)
	place := placing(each)
	for _, e := range entries {
		if (task == "" || e.source == task) && !place(e) {
			break
		}
	}
	return err
}
