package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/services/logs"
	"devctl/sys/redact"
)

var errBeaten = errors.New("it was stopped by another command")

func (s *supervisor) bring(ctx context.Context, id string, b Ensure, progress func(Progress)) (Arrival, error) {
	s.mu.Lock()
	current, m := s.sessions[id], s.member(b.Spec.Name)
	continued := current != nil && current.brought[m.name]
	s.mu.Unlock()
	if current == nil {
		return Arrival{}, errNoSession
	}
	tell := func(text string) { progress(Progress{Service: m.name, Text: text}) }
	var arrival Arrival
	if !continued {
		if b.Replace == Always {
			s.recycle(id, current, progress)
		}
		if err := s.ensure(ctx, current, m, b, &arrival, tell); err != nil {
			return arrival, err
		}
	}
	err := s.await(ctx, current, m, b.Stage, tell)
	if spec := m.Snapshot().Spec; spec != nil {
		arrival.Fingerprint = spec.Fingerprint
	}
	return arrival, err
}

// recycle stops the session's due services, once.
func (s *supervisor) recycle(id string, current *session, progress func(Progress)) {
	current.recycling.Do(func() {
		s.mu.Lock()
		done := current.Recycled
		current.Recycled = true
		s.mu.Unlock()
		if !done {
			s.stop(id, Stopping{Services: current.Due, Recycle: true}, progress)
		}
	})
}

// ensure returns once a launch that will do for b has begun.
func (s *supervisor) ensure(ctx context.Context, current *session, m *member, b Ensure, arrival *Arrival, tell func(string)) error {
	for told := ""; ; {
		var obstacle string
		var err error
		if err := s.until(ctx, func() bool {
			obstacle, err = s.advance(current, m, b, arrival)
			return obstacle != told || obstacle == ""
		}); err != nil {
			return err
		}
		if obstacle == "" {
			return err
		}
		told = obstacle
		tell(obstacle)
	}
}

// advance takes whatever step toward the launch is possible now, and says what
// there is to wait for, if anything.
func (s *supervisor) advance(current *session, m *member, b Ensure, arrival *Arrival) (obstacle string, err error) {
	now := m.Snapshot()
	switch {
	case current.bars(m.name):
		return "", errBeaten
	case m.stops > 0 || now.State == services.Stopping:
		if arrival.Restart != "" {
			return "restarting: " + arrival.Restart, nil
		}
		return "waiting for it to stop", nil
	case now.State.Active() && !current.Recycling[m.name] && b.Replace == IfStale:
		reason := staleness(b, now)
		if reason == "" {
			break
		}
		if user := s.userOf(m.name, current); user != "" {
			return fmt.Sprintf("%s; waiting for %s, which is using it", reason, user), nil
		}
		arrival.Restart, current.Recycling[m.name] = reason, true
		m.host.Note("restarting: " + reason)
		m.Stop()
		return "restarting: " + reason, nil
	}
	if now.State.Idle() {
		if obstacle := s.displace(current, b); obstacle != "" {
			return obstacle, nil
		}
		m.changes, m.orphan, m.problem = nil, false, ""
		m.reason = cmp.Or(arrival.Restart, b.Reason, "started by "+current.Command)
		s.watch(m, b.Spec)
	}
	if now.State.Idle() || b.Replace != Keep {
		m.Start(b.Spec) // of an active one, this only cuts a backoff short
	}
	if arrival.Reused = now.State == services.Running; arrival.Reused {
		arrival.Unset = now.Spec.Unset
	}
	delete(current.Recycling, m.name)
	current.brought[m.name] = true
	s.changed()
	return "", nil
}

// displace stops the services that b needs a port of, ahead of their own turn,
// and says what there is to wait for, if anything.
func (s *supervisor) displace(current *session, b Ensure) (obstacle string) {
	for _, name := range current.Due {
		if name == b.Spec.Name || current.brought[name] {
			continue
		}
		holder := s.member(name)
		now := holder.Snapshot()
		if now.State.Idle() || now.Spec == nil || !b.Spec.UsesPortOf(now.Spec.Ports) {
			continue
		}
		if user := s.userOf(name, current); user != "" {
			return fmt.Sprintf("%s has its port; waiting for %s, which is using that", name, user)
		}
		if now.State.Active() && holder.stops == 0 {
			current.Recycling[name] = true
			holder.host.Note("restarting: its port has gone to " + b.Spec.Name)
			holder.Stop()
		}
		obstacle = "waiting for " + name + " to give up its port"
	}
	return obstacle
}

// staleness says why a running service won't do, or returns "".
func staleness(b Ensure, now services.Snapshot) string {
	if changes := fresh.Compare(now.Spec.Fingerprint, b.Spec.Fingerprint); len(changes) > 0 {
		return cmp.Or(b.Reason, changes.String())
	}
	return ""
}

// userOf names a task that is using a service, other than one that asker runs
// inside, since that would be waiting for asker in turn.
func (s *supervisor) userOf(service string, asker *session) string {
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		other := s.sessions[id]
		for using := range other.uses {
			if _, uses := using.Stages[service]; uses && !asker.within(other) {
				return fmt.Sprintf("%s (pid %d)", using.Task, other.Client.PID)
			}
		}
	}
	return ""
}

// within reports whether a task of outer started this session's client.
func (c *session) within(outer *session) bool {
	return c == outer || c.Client != outer.Client && c.Client.Descends(outer.Client)
}

// await waits for a stage, through any restart that another client makes.
// current may be nil.
func (s *supervisor) await(ctx context.Context, current *session, m *member, stage services.Stage, tell func(string)) error {
	for {
		err := m.Await(ctx, stage, tell)
		if err == nil || ctx.Err() != nil {
			return err
		}
		if !errors.Is(err, services.ErrStopped) {
			return s.withLastLines(m, err)
		}
		again := false
		if err := s.until(ctx, func() bool {
			if current != nil && current.bars(m.name) {
				return true
			}
			again = m.state().Active() || m.state() == services.Failed
			return again || s.recycler(m.name) == nil
		}); err != nil {
			return err
		}
		if !again {
			return errBeaten
		}
	}
}

// withLastLines adds the end of what the service's launch has printed.
func (s *supervisor) withLastLines(m *member, err error) error {
	const lines, width = 15, 400
	now := m.Snapshot()
	if now.Spec == nil {
		return err
	}
	var text strings.Builder
	redactor := redact.NewRedactor(append(s.broker.Issued(), now.Spec.Secrets...)...)
	query := logs.Query{Services: []string{m.name}, Last: lines, Since: now.LaunchedAt, OutputOnly: true}
	_ = keeper.Logs(s.stack).Read(context.Background(), query, func(line logs.Line) error {
		shown := redactor.Redact(strings.TrimRight(string(line.Text[:min(len(line.Text), 64<<10)]), "\r"))
		if len(shown) > width {
			shown = strings.ToValidUTF8(shown[:width], "") + "…"
		}
		text.WriteString("\n  | " + shown)
		return nil
	})
	return fmt.Errorf("%w%s", err, text.String())
}
