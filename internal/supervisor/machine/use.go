package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"devctl/internal/supervisor/client"
	"devctl/services"
)

// Use keeps services from being replaced as stale under a task. It is told a
// Progress that is Done when that begins, and is answered only when one of them
// is lost, with a client.LostError. Abandon ends it.
type Use struct {
	Session, Task string
	// Launches holds the launch of each service that the task has waited for,
	// or 0 if any will do.
	Launches map[string]int
}

func (e Use) apply(s *State, request Request) {
	names := slices.Sorted(maps.Keys(e.Launches))
	for _, name := range names {
		svc := s.service(name)
		if joined := e.Launches[name]; joined != 0 && (joined != svc.launch || svc.stops > 0 || svc.orders > 0) {
			s.answer(request, Answer{Retry: true})
			return
		}
	}
	s.await(request, &using{Use: e, services: names})
}

type using struct {
	Use
	services []string
	begun    bool
}

func (w *using) advance(s *State, request Request) (Answer, bool) {
	c := s.sessions[w.Session]
	if c == nil {
		return Answer{Err: client.ErrNoSession}, true
	}
	for _, name := range w.services {
		if cause, ended := s.loss(name, c); cause != "" {
			return Answer{Err: client.LostError{Service: name, Cause: cause}, Ended: ended}, true
		}
	}
	if !w.begun {
		w.begun = true
		s.emit(Tell{request, client.Progress{Done: true}})
	}
	return Answer{}, false
}

// loss says how a service has gone from under a task, if it has, and whether it ended
// by itself. A restart that the task itself asked for is no loss.
func (s *State) loss(name string, user *session) (cause string, ended bool) {
	stopped := services.ErrStopped.Error()
	if user.bars(name) {
		return stopped, false
	}
	if other := s.findSession(func(c *session) bool { return c.Restarting[name] && !c.within(user) }); other != nil {
		return "was restarted by " + other.Command, false
	}
	svc := s.service(name)
	if svc.Stranger != "" {
		return client.LostPort(name, svc.Stranger).Cause, false
	}
	if svc.State.Active() || svc.Finished || s.restarter(name) != nil {
		return "", false
	}
	return cmp.Or(svc.LastError, stopped), svc.LastError != ""
}

// userOf names a task that is using a service, other than one that asker runs
// inside, since that would be waiting for asker in turn.
func (s *State) userOf(service string, asker *session) string {
	for _, w := range s.waits {
		use, ok := w.waiter.(*using)
		if !ok {
			continue
		}
		_, uses := use.Launches[service]
		if user := s.sessions[use.Session]; uses && user != nil && !asker.within(user) {
			return fmt.Sprintf("%s (pid %d)", use.Task, user.Client.PID)
		}
	}
	return ""
}
