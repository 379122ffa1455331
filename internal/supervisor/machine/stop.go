package machine

import (
	"maps"
	"slices"

	"devctl/graph"
	"devctl/internal/supervisor/client"
)

type stopKind uint8

const (
	forGood   stopKind = iota // `stop`
	toClose                   // `down`
	toRestart                 // a session is going to start them again
	unwanted                  // those that nobody holds when their turn comes
)

// A stop takes services down, dependents first. Every service gets a turn, so
// that order holds across those that stay.
type stop struct {
	kind    stopKind
	request Request
	listed  map[string]bool
	result  client.Stopped

	order    *graph.Graph
	blockers map[string]int // for each service, the dependents whose turn isn't over
	next     []string       // their turn has come
	ending   []ending
}

// An ending is a service that a stop has ordered, and is waiting for.
type ending struct {
	*service
	wasRunning bool
}

// needs links the services as they were launched, whatever the config says today.
func (s *State) needs() *graph.Graph {
	var linked, loose graph.Graph
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		loose.Add(name)
		linked.Add(name)
		for _, needed := range s.services[name].Needs {
			linked.Add(name, graph.Edge{To: needed})
		}
	}
	if len(linked.Cycles()) > 0 { // launches from two configs disagree
		return &loose
	}
	return &linked
}

func (s *State) beginStop(op *stop) {
	if op.kind != unwanted {
		for name := range op.listed {
			s.service(name).stops++
		}
		s.emit(Save{}) // so that a successor carries on with it
	}
	op.order, op.blockers = s.needs(), map[string]int{}
	for _, name := range op.order.Names() {
		for _, edge := range op.order.Edges(name) {
			op.blockers[edge.To]++
		}
	}
	op.next = slices.DeleteFunc(slices.Clone(op.order.Names()), func(name string) bool { return op.blockers[name] > 0 })
	s.stops = append(s.stops, op)
}

// advanceStops comes before any wait's step, so that a stop sees a service gone
// before a session can start it again.
func (s *State) advanceStops() {
	for i := 0; i < len(s.stops); {
		op := s.stops[i]
		if !op.advance(s) {
			i++
			continue
		}
		s.stops = slices.Delete(s.stops, i, i+1)
		s.endStop(op)
	}
}

func (op *stop) advance(s *State) (done bool) {
	op.ending = slices.DeleteFunc(op.ending, func(e ending) bool {
		if e.gone() {
			op.noteEnd(s, e)
		}
		return e.gone()
	})
	for len(op.next) > 0 {
		svc := s.services[op.next[0]]
		op.next = op.next[1:]
		if !op.takes(s, svc) {
			op.endTurn(svc.name)
			continue
		}
		e := ending{service: svc, wasRunning: !svc.State.Idle()}
		if e.wasRunning {
			s.emit(Tell{op.request, client.Progress{Service: svc.name, Stop: true}})
		}
		s.orderStop(svc)
		op.ending = append(op.ending, e)
	}
	return len(op.ending) == 0
}

// takes reports whether a service whose turn has come is to stop.
func (op *stop) takes(s *State, svc *service) bool {
	if op.kind != unwanted || !op.listed[svc.name] {
		return op.listed[svc.name]
	}
	// This is asked at the last moment, so that a session which has just begun keeps it.
	if s.wanted(svc) || s.neededByAwake(svc, op.order) {
		return false
	}
	s.dismiss(svc)
	return !svc.State.Idle()
}

func (op *stop) noteEnd(s *State, e ending) {
	if e.wasRunning {
		op.result.Services = append(op.result.Services, e.name)
		if e.Killed != "" {
			op.result.Killed = append(op.result.Killed, e.name)
		}
		s.emit(Tell{op.request, client.Progress{Service: e.name, Stop: true, Done: true, Killed: e.Killed != "", Text: e.Killed}})
	}
	op.endTurn(e.name)
}

func (op *stop) endTurn(name string) {
	for _, edge := range op.order.Edges(name) {
		op.blockers[edge.To]--
		if op.blockers[edge.To] == 0 {
			op.next = append(op.next, edge.To)
		}
	}
}

func (s *State) endStop(op *stop) {
	slices.Sort(op.result.Services)
	slices.Sort(op.result.Killed)
	if op.kind == unwanted {
		s.answer(op.request, Answer{Stopped: op.result})
		return
	}
	for name := range op.listed {
		s.services[name].stops--
	}
	switch {
	case op.kind == toRestart: // its request is an Ensure, which goes on
	case op.kind == toClose:
		s.await(op.request, draining{op.result})
	case s.Closing():
		s.answer(op.request, Answer{Stopped: op.result})
	default:
		s.release(op.request, op.result)
	}
}

// release stops the services that are not pinned, awake or leased, nor needed by a
// running one that is. It then answers the request, adding those to earlier.
func (s *State) release(request Request, earlier client.Stopped) {
	var holders []string
	listed := map[string]bool{}
	for name, svc := range s.services {
		listed[name] = true
		if s.wanted(svc) && svc.State.Active() {
			holders = append(holders, name)
		}
	}
	for _, name := range s.needs().Reach(holders, nil) {
		delete(listed, name)
	}
	s.beginStop(&stop{kind: unwanted, request: request, listed: listed, result: earlier})
}

// Stop stops services for good. It beats every session that has begun, and is
// answered once they are gone, along with what only they needed.
type Stop client.Stopping

func (e Stop) apply(s *State, request Request) {
	if s.Closing() {
		s.answer(request, Answer{Err: client.ErrClosing})
		return
	}
	s.stopForGood(forGood, request, client.Stopping(e))
}

func (s *State) stopForGood(kind stopKind, request Request, stopping client.Stopping) {
	names := stopping.Services
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(s.services))
	}
	for _, name := range names {
		s.service(name)
	}
	if stopping.Cascade {
		names = slices.Concat(names, s.WaitingOn(names...))
	}
	op := &stop{kind: kind, request: request, listed: setOf(names)}
	for _, name := range slices.Sorted(slices.Values(s.needs().Reverse().Reach(names, nil))) {
		switch svc := s.services[name]; {
		case stopping.Cascade || op.listed[name]:
			op.listed[name] = true
		default:
			s.leaveRunning(op, svc)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(op.listed)) {
		s.dismiss(s.services[name])
		if svc := s.services[name]; svc.Lazy != nil && svc.gone() {
			op.result.Services = append(op.result.Services, name)
			s.emit(Tell{request, client.Progress{Service: name, Stop: true, Done: true}})
		}
		s.standDown(s.services[name])
		for _, c := range s.sessions {
			c.Barred[name] = true
			delete(c.Leases, name)
			delete(c.Due, name)
			delete(c.Restarting, name)
		}
	}
	s.beginStop(op)
}

// leaveRunning is for a dependent of what a stop takes down.
func (s *State) leaveRunning(op *stop, svc *service) {
	if svc.State.Active() {
		op.result.Dependents = append(op.result.Dependents, svc.name)
	}
	if svc.deferral.waits() { // it would undo this stop
		s.withdraw(svc)
		s.setProblem(svc, "not restarted: a service that it needs was stopped while its restart was scheduled")
	}
}

// Down cancels every session and stops every service. It is answered once no
// service, job or other stop is left, and Cleared must follow.
type Down struct {
	Note string // for the log of each service that it stops
}

func (e Down) apply(s *State, request Request) {
	if s.Closing() {
		s.answer(request, Answer{Err: client.ErrClosing})
		return
	}
	s.phase = closing
	for _, id := range slices.Sorted(maps.Keys(s.sessions)) {
		c := s.sessions[id]
		c.Cancelled = true
		if c.Job && c.Client.PID != 0 {
			s.emit(ReapJob{c.Client})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.services)) {
		if e.Note != "" && !s.services[name].State.Idle() {
			s.emit(Note{name, e.Note})
		}
	}
	s.stopForGood(toClose, request, client.Stopping{})
}

// draining holds back the answer to a Down whose services have stopped.
type draining struct{ result client.Stopped }

func (w draining) advance(s *State, _ Request) (Answer, bool) {
	jobs := s.findSession(func(c *session) bool { return c.Job })
	return Answer{Stopped: w.result}, jobs == nil && len(s.stops) == 0
}

// Cleared ends a Down. A stack with survivors keeps its slot and its records.
type Cleared struct{ Survivors bool }

func (e Cleared) apply(s *State, _ Request) {
	if s.phase != closing {
		return
	}
	s.held = e.Survivors
	if !e.Survivors {
		clear(s.services)
	}
	s.leave(false)
}
