package machine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"devctl/internal/supervisor/client"
	"devctl/runner/fresh"
	"devctl/services"
)

// Ensure is answered once a launch that will do has begun. Only a session's first
// one for a service decides anything.
type Ensure struct {
	Session string
	client.Ensure
}

func (e Ensure) apply(s *State, request Request) {
	w := &ensuring{Ensure: e}
	if c := s.sessions[e.Session]; c != nil && e.Replace == client.Always {
		s.stopToReplace(c, e.Spec.Name, request)
	}
	s.await(request, w)
}

// stopToReplace stops a service along with the session's others that are due,
// unless the session has done that already.
func (s *State) stopToReplace(c *session, name string, request Request) {
	if c.Replaced[name] || c.ensured[name] || c.bars(name) {
		return
	}
	listed := maps.Clone(c.Due)
	listed[name] = true
	maps.DeleteFunc(listed, func(name string, _ bool) bool { return c.Replaced[name] })
	for name := range listed {
		c.Replaced[name], c.Restarting[name] = true, true
	}
	s.beginStop(&stop{kind: toRestart, request: request, listed: listed})
}

type ensuring struct {
	Ensure
	arrival client.Arrival
	told    string
}

func (w *ensuring) advance(s *State, request Request) (Answer, bool) {
	c, name := s.sessions[w.Session], w.Spec.Name
	switch {
	case c == nil:
		return Answer{Err: client.ErrNoSession}, true
	case c.bars(name):
		return Answer{Err: client.ErrStopped}, true
	case c.ensured[name]:
		return Answer{}, true
	}
	svc := s.service(name)
	if obstacle := w.clearTheWay(s, c, svc); obstacle != "" {
		if obstacle != w.told {
			w.told = obstacle
			s.emit(Tell{request, client.Progress{Service: name, Text: obstacle}})
		}
		return Answer{}, false
	}
	switch {
	case svc.gone():
		s.launch(svc, w.Spec, cmp.Or(w.arrival.Restart, w.Reason, "started by "+c.Command))
	case svc.State == services.Running:
		w.arrival.Reused = true
	case svc.State == services.Restarting && w.Replace != client.Keep:
		s.orderStart(svc, w.Spec) // this cuts a backoff short
	}
	c.ensured[name] = true
	delete(c.Due, name)
	delete(c.Restarting, name)
	return Answer{Arrival: w.arrival}, true
}

// clearTheWay stops what must stop first, and says what there is to wait for.
// It returns "" once the service is gone and its ports are free, or will do as it is.
func (w *ensuring) clearTheWay(s *State, c *session, svc *service) (obstacle string) {
	if svc.staying() {
		changes := fresh.Compare(svc.Fingerprint, w.Spec.Fingerprint)
		if w.Replace == client.Keep || len(changes) == 0 {
			return ""
		}
		reason := cmp.Or(w.Reason, changes.String())
		if user := s.userOf(svc.name, c); user != "" {
			return fmt.Sprintf("%s; waiting for %s, which is using it", reason, user)
		}
		w.arrival.Restart = reason
		s.stopForNow(c, svc, reason)
	}
	switch {
	case svc.gone() && svc.stops == 0:
		return s.displace(c, w.Spec.Name, w.Spec.Ports)
	case w.arrival.Restart != "":
		return "restarting: " + w.arrival.Restart
	}
	return "waiting for it to stop"
}

// stopForNow stops one service, which the session is going to start again.
func (s *State) stopForNow(c *session, svc *service, reason string) {
	c.Restarting[svc.name] = true
	s.emit(Note{svc.name, "restarting: " + reason})
	s.orderStop(svc)
}

// displace stops the session's due services that hold any of taker's ports, ahead
// of their own turn, and says what there is to wait for, if anything.
func (s *State) displace(c *session, taker string, ports map[string]int) (obstacle string) {
	var holders []string
	for name := range c.Due {
		if svc := s.services[name]; svc != nil && !svc.State.Idle() && overlap(svc.Ports, ports) {
			holders = append(holders, name)
		}
	}
	slices.Sort(holders)
	for _, name := range holders {
		if user := s.userOf(name, c); user != "" {
			return fmt.Sprintf("%s has its port; waiting for %s, which is using that", name, user)
		}
		if svc := s.services[name]; svc.staying() {
			s.stopForNow(c, svc, "its port has gone to "+taker)
		}
		obstacle = "waiting for " + name + " to give up its port"
	}
	return obstacle
}

func overlap(a, b map[string]int) bool {
	for _, first := range a {
		for _, second := range b {
			if first == second {
				return true
			}
		}
	}
	return false
}

// FreePort is answered once none of the session's due services holds a port that
// one of the supervisor's own listeners needs.
type FreePort struct {
	Session string
	Taker   string // as in "the proxy"
	Port    int
}

func (e FreePort) apply(s *State, request Request) { s.await(request, &freeing{FreePort: e}) }

type freeing struct {
	FreePort
	told string
}

func (w *freeing) advance(s *State, request Request) (Answer, bool) {
	switch c := s.sessions[w.Session]; {
	case c == nil:
		return Answer{Err: client.ErrNoSession}, true
	case c.Cancelled:
		return Answer{Err: client.ErrTakenDown}, true
	default:
		obstacle := s.displace(c, w.Taker, map[string]int{"": w.Port})
		if obstacle != "" && obstacle != w.told {
			w.told = obstacle
			s.emit(Tell{request, client.Progress{Text: w.Taker + ": " + obstacle}})
		}
		return Answer{}, obstacle == ""
	}
}

// Join is answered with the launch of a service to wait on, once no restart or
// stop of it is under way. The Session may be "".
type Join struct {
	Session, Service string
	// Past, if it is not zero, is a launch that the caller has seen stopped.
	Past int
}

func (e Join) apply(s *State, request Request) { s.await(request, e) }

func (e Join) advance(s *State, _ Request) (Answer, bool) {
	c, svc := s.sessions[e.Session], s.services[e.Service]
	switch {
	case c == nil && e.Session != "":
		return Answer{Err: client.ErrNoSession}, true
	case svc == nil || c != nil && c.bars(e.Service):
		return Answer{Err: client.ErrStopped}, true
	case svc.orders > 0 || svc.stops > 0:
		return Answer{}, false
	case svc.State.Active():
		return Answer{Launch: svc.launch}, svc.launch != e.Past
	}
	return Answer{Launch: svc.launch, Ended: true}, svc.gone() && s.restarter(e.Service) == nil
}
