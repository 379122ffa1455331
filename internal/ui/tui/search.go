package tui

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"devctl/internal/ui/board"
	"devctl/internal/ui/display"
	"devctl/sys/prose"
)

// A search takes the log's place with its matches, or with the lines around one.
type search struct {
	text    string // "" if there is none
	pattern *regexp.Regexp

	asked      query              // the last that was begun
	cancel     context.CancelFunc // nil unless that is in progress
	after      int                // the last line that had arrived by then
	restsUntil time.Time

	answered bool
	matches  board.Matches
	at       int            // the current one
	excerpt  *board.Excerpt // nil unless one is open
	revision int            // it grows when other lines are to be shown
}

type query struct {
	scope board.Scope
	text  string
	began time.Time
}

// A searched is the answer to a query.
type searched struct {
	query   query
	matches board.Matches
	err     error
}

// An opened is the lines around a match.
type opened struct {
	match   *board.Line
	excerpt board.Excerpt
	err     error
}

// find begins a search, or with "" ends it.
func (m *model) find(text string) {
	if m.search.cancel != nil {
		m.search.cancel()
	}
	m.search = search{text: text, revision: m.search.revision + 1}
	if text != "" {
		m.search.pattern = regexp.MustCompile("(?i)" + regexp.QuoteMeta(string([]rune(text))))
	}
}

// updateSearch reads the disk if the search is new, or if a line that matches has come since.
func (m *model) updateSearch() tea.Cmd {
	s := &m.search
	if s.text == "" {
		return nil
	}
	if s.asked.text != "" && s.asked.scope != m.scope() {
		m.find(s.text)
	}
	if s.cancel != nil || s.excerpt != nil || time.Now().Before(s.restsUntil) {
		return nil
	}
	lines, after := m.snapshot.Lines, s.after
	if len(lines) > 0 {
		s.after = lines[len(lines)-1].ID
	}
	if s.answered && len(lines[lines.Before(after+1):].Select(m.scope().Source, s.text)) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	q := query{m.scope(), s.text, time.Now()}
	s.asked, s.cancel = q, cancel
	return func() tea.Msg {
		defer cancel()
		matches, err := m.board.Search(ctx, q.scope, q.text)
		return searched{q, matches, err}
	}
}

func (m *model) takeMatches(answer searched) {
	s := &m.search
	if answer.query != s.asked {
		return
	}
	if answer.err != nil {
		m.flash = message{display.OneLine(answer.err.Error()), board.Bad}
	}
	at := len(answer.matches.Lines) - 1
	if s.at < len(s.matches.Lines)-1 { // the user has moved off the last
		current := s.current()
		at = max(slices.IndexFunc(answer.matches.Lines, func(line *board.Line) bool { return line.Place == current.Place }), 0)
	}
	s.matches, s.at, s.answered, s.cancel = answer.matches, max(at, 0), true, nil
	s.restsUntil = time.Now().Add(max(time.Second, 5*time.Since(answer.query.began)))
	s.revision++
}

// current is nil if there is no match.
func (s *search) current() *board.Line {
	if len(s.matches.Lines) == 0 {
		return nil
	}
	return s.matches.Lines[s.at]
}

func (s *search) progress() string {
	if s.current() == nil {
		return prose.Count(0, "line")
	}
	return fmt.Sprintf("%d of %s", s.matches.Total-len(s.matches.Lines)+s.at+1, prose.Count(s.matches.Total, "line"))
}

func (m *model) openMatch() tea.Cmd {
	match, text := m.search.current(), m.search.text
	if match == nil {
		return nil
	}
	return func() tea.Msg {
		excerpt, err := m.board.Around(context.Background(), match.Source, match.Place, text)
		return opened{match, excerpt, err}
	}
}

func (m *model) takeExcerpt(answer opened) {
	switch current := m.search.current(); {
	case current == nil || current.Place != answer.match.Place:
	case answer.err != nil:
		m.flash = message{display.OneLine(answer.err.Error()), board.Bad}
	default:
		m.search.excerpt = &answer.excerpt
		m.search.revision++
	}
}

func (m *model) showSearch(of content) {
	s := &m.search
	lines, current := s.matches.Lines, s.at+1
	if s.excerpt != nil {
		lines, current = s.excerpt.Lines, s.excerpt.At
	}
	of.revision = s.revision
	moved := of != m.log.content || current != m.log.current
	m.log.pattern = s.pattern
	m.log.show(lines, of)
	if moved {
		m.log.pointAt(current)
	}
}

// pressInSearch handles the keys that have another meaning while a search is shown.
func (m *model) pressInSearch(key string) (cmd tea.Cmd, handled bool) {
	s := &m.search
	by := map[string]int{"up": -1, "k": -1, "n": -1, "down": 1, "j": 1, "N": 1}[key]
	switch open := s.excerpt != nil; {
	case s.text == "":
		return nil, false
	case key == "enter":
		cmd = m.openMatch()
	case key == "esc" && open:
		s.excerpt = nil
		s.revision++
	case key == "esc":
		m.find("")
	case by == 0:
		return nil, false
	case open && key != "n" && key != "N":
		m.log.scroll(by)
	default:
		s.at = max(min(s.at+by, len(s.matches.Lines)-1), 0)
		if open {
			cmd = m.openMatch()
		}
	}
	return cmd, true
}
