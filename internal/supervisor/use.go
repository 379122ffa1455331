package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"devctl/services"
)

// use keeps services from being restarted as stale under a task, and tells the
// task's client as soon as one is lost.
func (s *supervisor) use(ctx context.Context, id string, using Using, progress func(Progress)) error {
	s.mu.Lock()
	current := s.sessions[id]
	var members []*member
	for _, name := range slices.Sorted(maps.Keys(using.Stages)) {
		members = append(members, s.member(name))
	}
	s.mu.Unlock()
	if current == nil {
		return errNoSession
	}
	if err := s.beginUse(ctx, current, &using, members, progress); err != nil {
		return err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(current.uses, &using)
		s.changed()
	}()
	progress(Progress{Done: true})

	var lost *member
	var how string
	if err := s.until(ctx, func() bool {
		for _, lost = range members {
			if how = s.loss(lost, current); how != "" {
				return true
			}
		}
		return false
	}); err != nil {
		return err
	}
	err := fmt.Errorf("its service %s %s", lost.name, how)
	if how == lost.Snapshot().LastError {
		err = s.withLastLines(lost, err)
	}
	return LostError{lost.name, err}
}

// beginUse waits until all the services are there at one moment.
func (s *supervisor) beginUse(ctx context.Context, current *session, using *Using, members []*member, progress func(Progress)) error {
	for {
		seen := make([]*services.Spec, len(members))
		for i, m := range members {
			if using.Stages[m.name] == 0 {
				continue
			}
			err := s.await(ctx, current, m, using.Stages[m.name], func(string) { progress(Progress{Text: "waiting for " + m.name}) })
			if errors.Is(err, errBeaten) {
				return LostError{m.name, fmt.Errorf("its service %s was stopped", m.name)}
			} else if err != nil {
				return LostError{m.name, fmt.Errorf("its service %s %w", m.name, err)}
			}
			seen[i] = m.Snapshot().Spec
		}
		s.mu.Lock()
		steady := true
		for i, m := range members {
			now := m.Snapshot()
			steady = steady && (seen[i] == nil || now.Spec == seen[i] && now.State.Active())
		}
		if steady {
			current.uses[using] = true
		}
		s.mu.Unlock()
		if steady {
			return nil
		}
	}
}

// loss says how a service has gone from under a task, or returns "". A restart
// that the task itself asked for is no loss.
func (s *supervisor) loss(m *member, user *session) string {
	now, recycler := m.Snapshot(), s.recycler(m.name)
	switch {
	case user.bars(m.name):
		return "was stopped"
	case recycler != nil && !recycler.within(user):
		return "was restarted by " + recycler.Command
	case recycler != nil || now.State.Active():
		return ""
	}
	return cmp.Or(now.LastError, "was stopped")
}
