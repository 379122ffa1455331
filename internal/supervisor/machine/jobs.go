package machine

import (
	"fmt"
	"slices"

	"devctl/internal/supervisor/client"
	"devctl/sys/proc"
)

// A deferral is a restart that happens without its caller.
type deferral struct {
	id       string
	services []*service
	awaited  string
	status   int  // of the drain's last attempt
	begun    bool // its job has been opened
}

// waits reports whether there is a deferral whose job has yet to begin.
func (d *deferral) waits() bool { return d != nil && !d.begun }

func (d *deferral) String() string {
	if d.status == 0 {
		return d.awaited
	}
	return fmt.Sprintf("%s (last exit status: %d)", d.awaited, d.status)
}

// withdraw takes a service out of its deferral, if it has one. That goes on for any others.
func (s *State) withdraw(svc *service) {
	d := svc.deferral
	if d == nil {
		return
	}
	d.remove(svc)
	if len(d.services) == 0 {
		s.emit(CancelDeferral{d.id})
	}
}

func (d *deferral) remove(svc *service) {
	svc.deferral, svc.Scheduled = nil, false
	d.services = slices.DeleteFunc(d.services, func(other *service) bool { return other == svc })
}

// Schedule begins a deferral, and takes its services out of any earlier one.
// Unless it is refused, DeferralEnded must follow.
type Schedule struct {
	ID       string
	Services []string
	Awaited  string // what it waits for, in words
}

func (e Schedule) apply(s *State, request Request) {
	if s.Closing() {
		s.answer(request, Answer{Err: client.ErrClosing})
		return
	}
	d := &deferral{id: e.ID, awaited: e.Awaited}
	s.deferrals[e.ID] = d
	for _, name := range e.Services {
		svc := s.service(name)
		if svc.deferral.waits() {
			s.withdraw(svc)
		} else if svc.deferral != nil {
			svc.deferral.remove(svc) // a job that has begun runs to its end
		}
		svc.deferral, svc.Scheduled = d, true
		d.services = append(d.services, svc)
		s.emit(Note{name, "a restart is scheduled, and waits for " + e.Awaited})
	}
	s.answer(request, Answer{})
}

// DrainFailed gives the exit status of an attempt at what a deferral waits for.
type DrainFailed struct {
	ID     string
	Status int
}

func (e DrainFailed) apply(s *State, _ Request) {
	if d := s.deferrals[e.ID]; d != nil {
		d.status = e.Status
	}
}

// DeferralEnded says how a deferral went. Cause is "" for a success.
type DeferralEnded struct{ ID, Cause string }

func (e DeferralEnded) apply(s *State, request Request) {
	d := s.deferrals[e.ID]
	if d == nil {
		return
	}
	delete(s.deferrals, e.ID)
	for _, svc := range d.services {
		svc.deferral, svc.Scheduled = nil, false
		RestartEnded{Service: svc.name, Cause: e.Cause}.apply(s, request)
	}
}

// RestartEnded shows how a restart went, in a service's log and status.
type RestartEnded struct {
	Service string
	Cause   string // "" for a success
	Once    bool   // don't log it again if it is what the status says already
}

func (e RestartEnded) apply(s *State, _ Request) {
	svc := s.services[e.Service]
	if svc == nil {
		return
	}
	problem := "not restarted: " + e.Cause
	switch {
	case e.Cause == "", !svc.State.Active() && svc.LastError != "": // a start that failed speaks for itself
		svc.Problem = ""
	case !e.Once || svc.Problem != problem:
		s.setProblem(svc, problem)
	}
}

// OpenJob begins the session of a job before its client exists, so that any later
// stop beats it. The job restarts the services of a Deferral or one that is
// Watched, or starts one that is Woken. Unless it is refused, JobStarted or Close must follow.
type OpenJob struct{ Session, Deferral, Watched, Woken string }

func (e OpenJob) apply(s *State, request Request) {
	var names []string
	command := "a restart"
	if d := s.deferrals[e.Deferral]; d != nil {
		d.begun = true
		for _, svc := range d.services {
			names = append(names, svc.name)
		}
	} else if svc := s.services[e.Watched]; svc != nil && svc.watch != nil {
		names = append(names, svc.name)
	} else if svc := s.services[e.Woken]; svc != nil && svc.wake != nil && !svc.wake.cancelled {
		names, command = append(names, svc.name), "a request"
	}
	if len(names) == 0 || s.Closing() {
		s.answer(request, Answer{Err: client.ErrStopped})
		return
	}
	s.addSession(e.Session, client.Session{Command: command, Leases: setOf(names), Job: true})
	s.answer(request, Answer{Services: names})
}

// JobStarted gives a job's session its client.
type JobStarted struct {
	Session string
	Client  proc.ID
}

func (e JobStarted) apply(s *State, _ Request) {
	c := s.sessions[e.Session]
	if c == nil {
		return
	}
	c.Client = e.Client
	s.emit(Track(e))
	if c.Cancelled {
		s.emit(ReapJob{e.Client})
	}
}
