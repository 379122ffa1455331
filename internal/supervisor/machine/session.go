package machine

import (
	"maps"
	"slices"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/sys/proc"
)

// A session is one command's hold on services.
type session struct {
	client.Session
	id      string
	began   time.Time
	ensured map[string]bool
}

func (s *State) addSession(id string, stored client.Session) *session {
	c := &session{Session: stored.Clone(), id: id, began: s.now, ensured: map[string]bool{}}
	s.sessions[id] = c
	if c.Client != (proc.ID{}) {
		s.emit(Track{id, c.Client})
	}
	return c
}

// bars reports whether a stop that came after the session's start keeps it from
// starting a service.
func (c *session) bars(service string) bool { return c.Cancelled || c.Barred[service] }

// within reports whether outer is the session itself, or has a task that started it.
func (c *session) within(outer *session) bool { return c == outer || c.Within[outer.id] }

// findSession returns the first session by id that matches, or nil.
func (s *State) findSession(match func(*session) bool) (found *session) {
	for _, c := range s.sessions {
		if match(c) && (found == nil || c.id < found.id) {
			found = c
		}
	}
	return found
}

// wanted reports whether a service is pinned, awake or leased.
func (s *State) wanted(svc *service) bool {
	return svc.Pinned || svc.Awake || s.findSession(func(c *session) bool { return c.Leases[svc.name] }) != nil
}

// restarter returns a session that has stopped a service so as to start it again, or nil.
func (s *State) restarter(service string) *session {
	return s.findSession(func(c *session) bool { return c.Restarting[service] })
}

// Open begins a session, or changes one that has begun.
type Open struct {
	Session string
	client.Opening
	Within []string // the sessions whose tasks started its client
}

func (e Open) apply(s *State, request Request) {
	c := s.sessions[e.Session]
	switch {
	case c != nil && c.Cancelled:
		s.answer(request, Answer{Err: client.ErrTakenDown})
		return
	case s.Closing():
		s.answer(request, Answer{Err: client.ErrClosing})
		return
	case c == nil:
		c = s.addSession(e.Session, client.Session{Client: e.Client, Within: setOf(e.Within)})
	}
	c.Command, c.Pin, c.Due = e.Command, e.Pin, setOf(e.Due)
	maps.DeleteFunc(c.Due, func(name string, _ bool) bool { return c.ensured[name] || c.bars(name) })
	var unpinned map[string]bool
	if e.Standby != nil {
		unpinned = setOf(e.Standby.Unpinned)
		s.standBy(c, e.Opening)
	}
	for _, name := range e.Services {
		if !c.bars(name) {
			svc := s.service(name)
			c.Leases[name], svc.Pinned = true, svc.Pinned || e.Pin && !unpinned[name]
		}
	}
	if e.Up || !s.held && len(s.sessions) == 1 {
		s.profile = e.Profile
	}
	s.held = s.held || e.Pin
	s.answer(request, Answer{})
}

// Close ends a session. It is answered once what nobody else holds has stopped.
type Close struct{ Session string }

func (e Close) apply(s *State, request Request) {
	if c := s.sessions[e.Session]; c != nil {
		delete(s.sessions, e.Session)
		s.emit(Untrack(e))
		for _, svc := range slices.Clone(s.lazy) {
			if svc.Lazy.Session == e.Session {
				s.standDown(svc)
			}
		}
		if c.Pin {
			s.unpinWhatNeverCameUp(c)
		}
	}
	if s.Closing() {
		s.answer(request, Answer{})
		return
	}
	s.release(request, client.Stopped{})
}

// unpinWhatNeverCameUp keeps the pins of what runs, or may yet by a change to its
// files or by another command.
func (s *State) unpinWhatNeverCameUp(ended *session) {
	for name := range ended.Leases {
		svc := s.service(name)
		pinning := s.findSession(func(c *session) bool { return c.Pin && c.Leases[name] || c.Restarting[name] })
		if svc.State.Idle() && svc.watch == nil && pinning == nil {
			svc.Pinned = false
		}
	}
}

// Mark records that a task which a service depends on has succeeded.
type Mark struct{ Session, Task string }

func (e Mark) apply(s *State, request Request) {
	s.marks[e.Task] = client.Mark{Task: e.Task, At: s.now, Session: e.Session}
	s.answer(request, Answer{})
}

// Recover takes over from the last supervisor. Nothing may be asked before it.
type Recover struct {
	client.Records
	// Now has each of those services as it is. The ones with a Spec were adopted.
	Now map[string]services.Snapshot
}

func (e Recover) apply(s *State, _ Request) {
	s.profile, s.held = e.Profile, e.Held
	maps.Copy(s.marks, e.Marks)
	for _, id := range slices.Sorted(maps.Keys(e.Sessions)) {
		s.addSession(id, e.Sessions[id])
	}
	for _, name := range slices.Sorted(maps.Keys(e.Services)) {
		svc, now := s.service(name), e.Now[name]
		svc.Record = e.Services[name]
		svc.Status = now.Status
		svc.setSpec(now.Spec)
		if now.Spec != nil && (svc.State.Active() || svc.Pinned || svc.Awake) {
			s.setWatch(svc, now.Spec.Watch, now.LaunchedAt)
		}
		s.recoverLazy(svc)
		if svc.Scheduled {
			svc.Scheduled = false
			s.setProblem(svc, client.LostRestart(name))
		}
	}
	s.release(0, client.Stopped{})
}
