package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"devctl/sys/proc"
)

// A session is one command's hold on services. Its exported fields are stored,
// so that it outlasts the supervisor; it ends with its client.
type session struct {
	Client  proc.ID         `json:"client"`
	Command string          `json:"command"`
	Leases  map[string]bool `json:"leases"`
	Pin     bool            `json:"pin,omitempty"`
	Job     bool            `json:"job,omitempty"` // the supervisor started its client
	// Barred holds the services that were stopped after it began, and that it
	// may therefore not start. Cancelled bars them all.
	Barred    map[string]bool `json:"barred"`
	Cancelled bool            `json:"cancelled,omitempty"`
	// Recycling holds those that it has stopped so as to start them again.
	Recycling map[string]bool `json:"recycling"`
	Due       []string        `json:"due,omitempty"`
	Recycled  bool            `json:"recycled,omitempty"` // it has stopped those

	brought   map[string]bool
	recycling *sync.Once
	uses      map[*Using]bool
	forget    context.CancelFunc
	began     time.Time
}

var (
	errNoSession = errors.New("the supervisor died, and its record of this command is lost; run it again")
	errTakenDown = errors.New("the stack was taken down")
)

// track adds a session, which may be a stored one, and ends it when its client dies.
func (s *supervisor) track(id string, stored session) *session {
	added := &stored
	added.began, added.recycling = time.Now(), &sync.Once{}
	added.brought, added.uses = map[string]bool{}, map[*Using]bool{}
	for _, set := range []*map[string]bool{&added.Leases, &added.Barred, &added.Recycling} {
		if *set == nil {
			*set = map[string]bool{}
		}
	}
	ctx, forget := context.WithCancel(s.life)
	added.forget, s.sessions[id] = forget, added
	go func() {
		if added.Client.Wait(ctx) == nil {
			s.endSession(id, func(Progress) {})
		}
	}()
	return added
}

func (c *session) bars(service string) bool { return c.Cancelled || c.Barred[service] }

// open may be repeated, and a Job's session is there before its client calls.
func (s *supervisor) open(id string, opening Opening) (Opened, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	current := s.sessions[id]
	if s.closing || current != nil && current.Cancelled {
		return Opened{}, errTakenDown
	}
	if current == nil {
		current = s.track(id, session{Client: opening.Client})
	}
	current.Command, current.Pin, current.Due = opening.Command, opening.Pin, opening.Due
	for _, name := range opening.Services {
		if !current.bars(name) {
			current.Leases[name] = true
			s.member(name).pinned = s.member(name).pinned || opening.Pin
		}
	}
	if opening.Up || !s.held && len(s.sessions) == 1 {
		s.profile = opening.Profile
	}
	s.held, s.settings.env = s.held || opening.Pin, opening.Env
	maps.Copy(s.settings.piped, opening.Piped)

	claim, err := s.stack.Claim(opening.Want)
	if err != nil {
		return Opened{}, err
	}
	s.reloadWith(&claim)
	if err := s.save(); err != nil {
		return Opened{}, fmt.Errorf("cannot record the stack's state: %w", err)
	}
	return Opened{claim, s.settings.warnings}, nil
}

// endSession returns once the services that nobody holds any more have stopped.
func (s *supervisor) endSession(id string, progress func(Progress)) {
	s.mu.Lock()
	if ended := s.sessions[id]; ended != nil {
		ended.forget()
		delete(s.sessions, id)
		for name := range ended.Leases {
			// A pin is for what came up, or may yet by a change to its files.
			if m := s.member(name); ended.Pin && m.state().Idle() && m.watch == nil && !s.pinning(name) {
				m.pinned = false
			}
		}
		_ = s.save() // a stored session whose client has died is ended again
		s.changed()
	}
	s.mu.Unlock()
	s.release(progress)
}

func (s *supervisor) mark(id, task string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marks[task] = Mark{Task: task, At: time.Now(), Session: id}
	s.changed()
}

func (s *supervisor) findSession(match func(*session) bool) *session {
	for candidate := range maps.Values(s.sessions) {
		if match(candidate) {
			return candidate
		}
	}
	return nil
}

// wanted reports whether a service is pinned or leased.
func (s *supervisor) wanted(m *member) bool {
	return m.pinned || s.findSession(func(c *session) bool { return c.Leases[m.name] }) != nil
}

func (s *supervisor) pinning(service string) bool {
	return s.findSession(func(c *session) bool { return c.Pin && c.Leases[service] }) != nil
}

// recycler returns a session that is about to start the service again, or nil.
func (s *supervisor) recycler(service string) *session {
	return s.findSession(func(c *session) bool { return c.Recycling[service] })
}
