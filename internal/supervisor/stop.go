package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"devctl/graph"
	"devctl/services"
	"devctl/services/host"
)

// needs links the members as they were launched, whatever the config says today.
func (s *supervisor) needs() *graph.Graph {
	var linked, loose graph.Graph
	for _, name := range slices.Sorted(maps.Keys(s.members)) {
		loose.Add(name)
		linked.Add(name)
		for _, needed := range s.members[name].record().Needs {
			linked.Add(name, graph.Edge{To: needed})
		}
	}
	if len(linked.Cycles()) > 0 { // launches from two configs disagree
		return &loose
	}
	return &linked
}

// stopInOrder walks order, a reversed graph, and stops each member for which
// due, called with mu held, is true. It returns those that were running.
func (s *supervisor) stopInOrder(order *graph.Graph, due func(*member) bool, progress func(Progress)) (stopped []string) {
	order.Walk(context.Background(), graph.Walker{Visit: func(ctx context.Context, name string, _ func()) error {
		s.mu.Lock()
		m := s.members[name] // nil if a down has overtaken this walk
		if m == nil || !due(m) {
			s.mu.Unlock()
			return nil
		}
		wasRunning := !m.state().Idle()
		m.Stop()
		launch := m.Snapshot().LaunchedAt
		if wasRunning {
			stopped = append(stopped, name)
		}
		s.mu.Unlock()
		if wasRunning {
			progress(Progress{Service: name, Stop: true})
			m.awaitEnd(launch)
			progress(Progress{Service: name, Stop: true, Done: true})
		}
		return nil
	}})
	slices.Sort(stopped)
	return stopped
}

// awaitEnd waits until a launch that is stopping is over. By then a session
// that was waiting for just that may have begun the next.
func (m *member) awaitEnd(launch time.Time) {
	for m.Snapshot().LaunchedAt.Equal(launch) && !m.state().Idle() {
		ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
		_ = m.Await(ctx, services.Down, nil)
		cancel()
	}
}

// release stops the services that are neither pinned nor leased, nor needed by
// a running one that is.
func (s *supervisor) release(progress func(Progress)) {
	s.mu.Lock()
	needs := s.needs()
	var holders []string
	for name, m := range s.members {
		if s.wanted(m) && m.state().Active() {
			holders = append(holders, name)
		}
	}
	needed := setOf(needs.Reach(holders, nil))
	s.mu.Unlock()
	s.stopInOrder(needs.Reverse(), func(m *member) bool {
		// Asked at the last moment, so that a session which has just begun keeps it.
		if needed[m.name] || s.wanted(m) {
			return false
		}
		s.dismiss(m)
		return !m.state().Idle()
	}, progress)
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// dismiss ends all that might bring a member back.
func (s *supervisor) dismiss(m *member) {
	s.watch(m, nil)
	if m.deferral.waits() {
		m.host.Note("its scheduled restart is cancelled")
	}
	if m.deferral != nil {
		s.withdraw(m)
	}
	m.pinned, m.problem = false, ""
	s.changed()
}

func (s *supervisor) stop(id string, stopping Stopping, progress func(Progress)) Stopped {
	s.mu.Lock()
	names := stopping.Services
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(s.members))
	}
	for _, name := range names {
		s.member(name)
	}
	order := s.needs().Reverse()
	dependents := order.Reach(names, nil)
	if stopping.Cascade {
		names = slices.Concat(names, dependents)
	}
	listed := setOf(names)
	var answer Stopped
	for _, name := range dependents {
		m := s.members[name]
		if !listed[name] && m.state().Active() {
			answer.Dependents = append(answer.Dependents, name)
		}
		if !listed[name] && !stopping.Recycle && m.deferral.waits() { // it would undo this stop
			s.withdraw(m)
			m.problem = "not restarted: a service that it needs was stopped while its restart was scheduled"
			m.host.Note(m.problem)
		}
	}
	slices.Sort(answer.Dependents)
	var condemned []*member
	for name := range listed {
		condemned = append(condemned, s.members[name])
		s.condemn(s.members[name], s.sessions[id], stopping.Recycle)
	}
	_ = s.save() // a full disk must not keep anything running
	s.changed()
	s.mu.Unlock()

	answer.Services = s.stopInOrder(order, func(m *member) bool { return listed[m.name] }, progress)

	s.mu.Lock()
	for _, m := range condemned {
		m.stops--
	}
	_ = s.save()
	s.changed()
	s.mu.Unlock()
	if !stopping.Recycle {
		s.release(progress)
	}
	return answer
}

// condemn puts a member on a stop's list. Until the stop is over, nobody starts it.
func (s *supervisor) condemn(m *member, asker *session, recycle bool) {
	m.stops++
	if recycle {
		if asker != nil && !asker.bars(m.name) {
			asker.Recycling[m.name] = true
		}
		return
	}
	s.dismiss(m)
	for _, other := range s.sessions {
		other.Barred[m.name] = true
		delete(other.Leases, m.name)
		delete(other.Recycling, m.name)
	}
}

func (s *supervisor) down(volumes bool, progress func(Progress)) (Stopped, error) {
	s.mu.Lock()
	for _, other := range s.sessions {
		other.Cancelled = true
	}
	s.mu.Unlock()
	stopped := s.stop("", Stopping{}, progress)
	s.endJobs()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.settings.close()
	var survivors []error
	for _, m := range s.members {
		survivors = append(survivors, m.host.Clear())
	}
	if err := errors.Join(survivors...); err != nil {
		s.held = true
		return stopped, fmt.Errorf("%w\nthe stack keeps its slot", err)
	}
	for _, m := range s.members {
		m.Close()
	}
	clear(s.members)
	s.held = false
	return stopped, s.vacate(volumes)
}

// vacate frees what a stack with nothing running still holds. It frees the slot
// even if an engine is out of reach, since what is left there publishes no port.
func (s *supervisor) vacate(volumes bool) error {
	s.profile = ""
	clear(s.marks)
	err := host.ClearEngines(s.stack, volumes)
	if volumes && err == nil {
		err = removeData(s.stack)
	}
	return errors.Join(err, s.stack.Release())
}
