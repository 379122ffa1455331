package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"devctl/graph"
	"devctl/internal/supervisor/client"
	"devctl/services"
)

// standBy has a session's lazy services wait for requests, and no others.
func (s *State) standBy(c *session, opening client.Opening) {
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		if _, stays := opening.Standby.Services[name]; !stays {
			s.standDown(s.services[name])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(opening.Standby.Services)) {
		if c.bars(name) {
			continue
		}
		svc, lazy := s.service(name), opening.Standby.Services[name]
		if lasting := svc.Lazy != nil && svc.Lazy.Session == ""; !opening.Pin && !lasting {
			lazy.Session = c.id
		}
		s.arm(svc, &lazy, services.Caller{Env: opening.Env, Overrides: opening.Standby.Overrides})
		s.clearFailures(slices.Concat(lazy.Needs, []string{name}))
	}
}

// clearFailures has services that failed earlier wait like any other, unless a session
// may have yet to hear of that.
func (s *State) clearFailures(names []string) {
	for _, name := range names {
		svc := s.service(name)
		if svc.gone() && svc.State == services.Failed && s.findSession(func(c *session) bool { return c.Leases[name] }) == nil {
			s.orderStop(svc)
		}
	}
}

func (s *State) arm(svc *service, lazy *client.Lazy, caller services.Caller) {
	svc.Lazy, svc.caller, svc.WakeFailure, svc.lastWake = lazy, caller, "", nil
	for _, name := range lazy.Needs {
		s.service(name)
	}
	if !slices.Contains(s.lazy, svc) {
		s.lazy = append(s.lazy, svc)
		slices.SortFunc(s.lazy, func(a, b *service) int { return cmp.Compare(a.name, b.name) })
	}
}

// standDown ends a service's waiting, and the hold that requests have on it.
func (s *State) standDown(svc *service) {
	s.lazy = slices.DeleteFunc(s.lazy, func(other *service) bool { return other == svc })
	svc.Lazy, svc.Awake, svc.WakeFailure = nil, false, ""
	svc.caller, svc.lastWake, svc.quietSince = services.Caller{}, nil, time.Time{}
	if svc.wake != nil && !svc.wake.cancelled {
		svc.wake.cancelled = true
		s.emit(CancelWake{svc.name})
	}
}

// recoverLazy goes on with a service whose keeper still has the caller's environment.
func (s *State) recoverLazy(svc *service) {
	switch {
	case svc.Lazy == nil:
	case svc.spec != nil && svc.Foreign == "":
		s.arm(svc, svc.Lazy, svc.spec.Caller)
	default:
		svc.Lazy, svc.Awake, svc.WakeFailure = nil, svc.Awake && svc.State.Active(), client.LostWait
	}
}

// WaitingOn lists the lazy services that would start any of some others.
func (s *State) WaitingOn(names ...string) (lazy []string) {
	for _, svc := range s.lazy {
		if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(svc.Lazy.Needs, name) }) {
			lazy = append(lazy, svc.name)
		}
	}
	return lazy
}

// neededByAwake is for a stop during which a request may have come. Unlike a session,
// that holds only the service that it asks for.
func (s *State) neededByAwake(svc *service, needs *graph.Graph) bool {
	return !svc.State.Idle() && slices.ContainsFunc(s.lazy, func(lazy *service) bool {
		return lazy.Awake && lazy.staying() && slices.Contains(needs.Reach([]string{lazy.name}, nil), svc.name)
	})
}

func (s *State) describeLazy(svc *service, described *client.Service) {
	switch {
	case !described.State.Idle():
	case svc.wake != nil && !svc.wake.cancelled && described.State == services.Stopped:
		described.State, described.Activity = client.Waiting, "a request has asked for it, and what it needs comes first"
	case svc.WakeFailure == client.LostWait:
		described.Problem = client.LostWait
	case svc.WakeFailure != "":
		described.State, described.LastError = services.Failed, cmp.Or(described.LastError, svc.WakeFailure)
	case described.State == services.Stopped && (svc.Lazy != nil || len(s.WaitingOn(svc.name)) > 0):
		described.State = client.Waiting
	}
}

// Visit is the start of a request through the proxy. VisitEnded must follow.
type Visit struct{ Service string }

func (e Visit) apply(s *State, request Request) {
	s.visits[e.Service]++
	svc := s.services[e.Service]
	if svc == nil || svc.Lazy == nil {
		s.answer(request, Answer{})
		return
	}
	if svc.staying() {
		s.keepAwake(svc)
	}
	s.answer(request, Answer{Asleep: !svc.staying() || svc.State == services.Starting})
}

func (s *State) keepAwake(svc *service) {
	if !svc.Awake {
		svc.Awake = true
		s.emit(Save{})
	}
}

// VisitEnded is the end of a request, or of the stream that it opened.
type VisitEnded struct{ Service string }

func (e VisitEnded) apply(s *State, _ Request) { s.visits[e.Service]-- }

// A wake is one run of the job that starts a lazy service.
type wake struct {
	cancelled, ended bool
	err              error
}

// Wake is answered once a lazy service has been launched, or with the error of the job that
// should have done that. Only with Start does it begin a job. For any other service,
// or with nothing to wait for, the error is client.ErrStopped.
type Wake struct {
	Service string
	Start   bool
}

func (e Wake) apply(s *State, request Request) { s.await(request, &waking{Wake: e}) }

type waking struct {
	Wake
	joined *wake
}

func (w *waking) advance(s *State, _ Request) (Answer, bool) {
	svc := s.services[w.Service]
	switch {
	case svc != nil && svc.staying():
		if svc.Lazy != nil {
			s.keepAwake(svc)
		}
		return Answer{}, true
	case svc == nil || svc.Lazy == nil || w.joined != nil && w.joined.cancelled:
		return Answer{Err: client.ErrStopped}, true
	case w.joined != nil:
		return Answer{Err: cmp.Or(w.joined.err, client.ErrStopped)}, w.joined.ended
	case svc.wake != nil:
		if !svc.wake.cancelled {
			w.joined = svc.wake
		}
	case !svc.gone() || svc.stops > 0 || s.restarter(svc.name) != nil:
	case w.Start:
		w.joined = &wake{}
		svc.wake, svc.lastWake, svc.WakeFailure = w.joined, nil, ""
		s.keepAwake(svc)
		caller := svc.caller
		caller.Profile = s.profile
		s.emit(StartWake{svc.name, caller})
	case svc.lastWake != nil:
		return Answer{Err: svc.lastWake.err}, true
	default:
		return Answer{Err: client.ErrStopped}, true
	}
	return Answer{}, false
}

// WakeEnded says how a StartWake went.
type WakeEnded struct {
	Service string
	Err     error  // for the requests; nil for a success
	Cause   string // one line of it, for the status
}

func (e WakeEnded) apply(s *State, _ Request) {
	svc := s.services[e.Service]
	if svc == nil || svc.wake == nil {
		return
	}
	ended := svc.wake
	ended.ended, ended.err, svc.wake = true, e.Err, nil
	if e.Err == nil || ended.cancelled || svc.staying() {
		return
	}
	svc.Awake, svc.lastWake, svc.WakeFailure = false, ended, "a request did not start it: "+e.Cause
	s.emit(Note{svc.name, svc.WakeFailure})
	s.release(0, client.Stopped{})
}

// Alarm says that the time of the last SetAlarm has come.
type Alarm struct{}

func (Alarm) apply(s *State, _ Request) { s.alarm = time.Time{} }

// advanceIdling lets go of the services that have been quiet for long enough. An alarm
// that is due already is left alone, so that a request costs no timer.
func (s *State) advanceIdling() {
	for _, svc := range s.lazy {
		if !svc.Awake || svc.Lazy.Idle == 0 || s.busy(svc) {
			svc.quietSince = time.Time{}
			continue
		}
		if svc.quietSince.IsZero() {
			svc.quietSince = s.now
		}
		switch due := svc.quietSince.Add(svc.Lazy.Idle); {
		case !s.now.Before(due):
			svc.Awake, svc.quietSince = false, time.Time{}
			s.emit(Note{svc.name, fmt.Sprintf("no request has come for %v", svc.Lazy.Idle)})
			s.release(0, client.Stopped{})
		case s.alarm.IsZero() || due.Before(s.alarm):
			s.alarm = due
			s.emit(SetAlarm{due})
		}
	}
}

// busy counts the requests for what would stop along with a lazy service, and which no
// request could then start again.
func (s *State) busy(svc *service) bool {
	visited := func(name string) bool {
		return s.visits[name] > 0 && s.services[name].Lazy == nil && !s.services[name].Pinned
	}
	return s.visits[svc.name] > 0 || svc.wake != nil || svc.Pinned || svc.deferral != nil ||
		slices.ContainsFunc(svc.Lazy.Needs, visited) ||
		s.findSession(func(c *session) bool { return c.Leases[svc.name] }) != nil
}
