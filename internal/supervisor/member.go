package supervisor

import (
	"context"
	"maps"
	"slices"
	"strings"

	"devctl/internal/credentials/plugins"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/services"
	"devctl/services/host"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/sys/redact"
)

// A member is one service's state machine, with the host that it runs on.
type member struct {
	*services.Service
	name   string
	host   *host.Host
	orders queue // its starts, stops and notes

	// These need the supervisor's mu.
	foreign  *foreignProcess // if it was adopted as one
	watching *watching
	woken    waking // the last time that a request asked for it
}

// member returns a service's member, which it adds if need be. It needs mu.
func (s *supervisor) member(name string) *member {
	if s.members[name] == nil {
		s.addMember(name, s.newHost(name), services.Status{})
	}
	return s.members[name]
}

func (s *supervisor) newHost(name string) *host.Host {
	return host.New(s.stack, name, host.Options{Probe: plugins.CheckHealth, Secrets: s.broker.Issued})
}

// addMember needs mu.
func (s *supervisor) addMember(name string, h *host.Host, earlier services.Status) *member {
	m := &member{name: name, host: h}
	// The machine hears of a change before any client that waits for it, so a
	// view is never behind an answer.
	m.Service = services.New(m.host, earlier, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.apply(0, machine.Observed{Service: name, Snapshot: m.Snapshot()})
	})
	s.members[name] = m
	return m
}

// findMember returns a service's member, or nil.
func (s *supervisor) findMember(name string) *member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.members[name]
}

// snapshot returns a service as it is, or the zero Snapshot if it has no member.
func (s *supervisor) snapshot(name string) services.Snapshot {
	if m := s.findMember(name); m != nil {
		return m.Snapshot()
	}
	return services.Snapshot{}
}

func (s *supervisor) allMembers() []*member {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.members))
}

// order carries out a start or a stop in its turn, and then tells the machine.
func (s *supervisor) order(m *member, carryOut func()) {
	m.orders.add(func() {
		carryOut()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.apply(0, machine.Obeyed{Service: m.name, Snapshot: m.Snapshot()})
	})
}

// flushOrders waits until every member has had the orders and notes given so far.
func (s *supervisor) flushOrders() {
	for _, m := range s.allMembers() {
		m.orders.flush()
	}
}

// note adds a remark to the service's log, without waiting.
func (m *member) note(text string) { m.orders.add(func() { m.host.Note(text) }) }

// process is the latest that is known of the service's process. It needs mu.
func (m *member) process() keeper.Record {
	record := m.host.Record()
	if record.Service == "" && m.foreign != nil {
		return m.foreign.Record()
	}
	return record
}

// followStop tells a client what a service's stop is waiting for, until ctx ends.
func (s *supervisor) followStop(ctx context.Context, m *member, progress func(client.Progress)) {
	m.orders.flush() // until it has its order, it may be waiting for something else
	_ = m.Await(ctx, services.Down, func(text string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			progress(client.Progress{Service: m.name, Stop: true, Text: text})
		}
	})
}

// masker returns the function that masks, in any text, the secrets of the named
// services, those that recipes have issued, any others given, and the passwords of URLs.
func (s *supervisor) masker(names []string, others ...string) func(string) string {
	secrets := slices.Concat(s.broker.Issued(), others)
	for _, name := range names {
		if spec := s.snapshot(name).Spec; spec != nil {
			secrets = append(secrets, spec.Secrets...)
		}
	}
	redactor := redact.NewRedactor(secrets...)
	return func(text string) string { return redact.MaskURLs(redactor.Redact(text)) }
}

// lastLines gives the end of what a service's launch has printed, each line after a newline.
func (s *supervisor) lastLines(name string) string {
	now := s.snapshot(name)
	if now.Spec == nil {
		return ""
	}
	return s.quoteLog(logs.Query{Services: []string{name}, Since: now.LaunchedAt, OutputOnly: true}, s.masker([]string{name}))
}

func (s *supervisor) quoteLog(query logs.Query, mask func(string) string) string {
	const lines, width = 15, 400
	var text strings.Builder
	query.Last = lines
	_ = keeper.Logs(s.stack).Read(context.Background(), query, func(line logs.Line) error { // the cause is told without them
		shown := mask(strings.TrimRight(string(line.Text), "\r"))
		if len(shown) > width {
			shown = strings.ToValidUTF8(shown[:width], "") + "…"
		}
		text.WriteString("\n  | " + shown)
		return nil
	})
	return text.String()
}
