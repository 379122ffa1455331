// Package machine is the state that lies between a stack's services: sessions,
// pins, leases, uses, wakes and stops. It is one transition function, State.Apply,
// which does no I/O and reads no clock. The supervisor feeds it events, and
// carries out the effects that it returns.
package machine

import (
	"slices"
	"time"

	"devctl/internal/supervisor/client"
)

// A Request names one caller's wait. Each event that is applied with one gets
// exactly one Answer, at once or later, unless it is abandoned first. The zero
// Request is for events whose answer nobody wants.
type Request int

// An Event is something that has happened, or that a client asks for.
type Event interface {
	apply(s *State, request Request)
}

// A phase is a step in the supervisor's life.
type phase uint8

const (
	awaitingClient phase = iota // the client that started it has yet to call
	serving
	closing // a Down is under way
	left
)

// State is a stack's whole shared state. It is not safe for concurrent use.
type State struct {
	phase     phase
	clients   int // that are attached
	services  map[string]*service
	sessions  map[string]*session
	deferrals map[string]*deferral
	marks     map[string]client.Mark
	profile   string
	held      bool // the slot stays claimed until a Down

	lazy   []*service     // those whose Lazy is set, by name
	visits map[string]int // open requests, by service
	alarm  time.Time      // when an Alarm is due, or zero

	stops []*stop
	waits []wait // oldest first

	// These last for one Apply.
	now     time.Time
	effects []Effect
}

// A wait is a request that could not be answered at once.
type wait struct {
	request Request
	waiter
}

type waiter interface {
	// advance takes whatever step is possible now, and gives the answer once there is one.
	advance(s *State, request Request) (answer Answer, done bool)
}

// New returns the state of a stack of which nothing is known.
func New() *State {
	return &State{
		services: map[string]*service{}, sessions: map[string]*session{},
		deferrals: map[string]*deferral{}, marks: map[string]client.Mark{}, visits: map[string]int{},
	}
}

// Apply is the transition function. The effects are to be begun in their order.
func (s *State) Apply(now time.Time, request Request, event Event) []Effect {
	s.now, s.effects = now, nil
	event.apply(s, request)
	// A wait's step may unblock a stop or an earlier wait, and every step has an effect.
	for seen := -1; seen != len(s.effects); {
		seen = len(s.effects)
		s.advanceStops()
		s.advanceWaits()
		s.advanceIdling()
	}
	if s.phase == serving && s.idle() {
		s.leave(!s.held)
	}
	return s.effects
}

func (s *State) advanceWaits() {
	for i := 0; i < len(s.waits); {
		w := s.waits[i]
		answer, done := w.advance(s, w.request)
		if !done {
			i++
			continue
		}
		s.waits = slices.Delete(s.waits, i, i+1)
		s.answer(w.request, answer)
	}
}

func (s *State) emit(effect Effect) { s.effects = append(s.effects, effect) }

func (s *State) answer(request Request, answer Answer) {
	answer.Request = request
	s.emit(answer)
}

func (s *State) await(request Request, w waiter) { s.waits = append(s.waits, wait{request, w}) }

// Closing reports whether the stack is on its way down, or the supervisor out.
func (s *State) Closing() bool { return s.phase >= closing }

// idle reports whether nothing runs, nothing is due to, and no client is attached.
func (s *State) idle() bool {
	if s.clients > 0 || len(s.deferrals) > 0 || len(s.stops) > 0 || len(s.lazy) > 0 {
		return false
	}
	for _, c := range s.sessions {
		if !c.Cancelled {
			return false
		}
	}
	for _, svc := range s.services {
		if !svc.gone() || svc.watch != nil || svc.wake != nil {
			return false
		}
	}
	return true
}

func (s *State) leave(vacate bool) {
	s.phase = left
	if !s.held {
		s.profile = ""
		clear(s.marks)
	}
	s.emit(Leave{Vacate: vacate})
}

// Attach admits a client, which keeps the supervisor alive until its Detach.
type Attach struct{}

func (Attach) apply(s *State, request Request) {
	if s.Closing() {
		s.answer(request, Answer{Err: client.ErrClosing})
		return
	}
	s.phase = serving
	s.clients++
	s.answer(request, Answer{})
}

// Detach follows each Attach that was admitted.
type Detach struct{}

func (Detach) apply(s *State, request Request) {
	s.clients--
	if s.phase == serving && s.idle() {
		s.leave(!s.held)
	}
	s.answer(request, Answer{Leaving: s.phase == left})
}

// NobodyCalled says that the client which started the supervisor has had its time.
type NobodyCalled struct{}

func (NobodyCalled) apply(s *State, _ Request) { s.phase = max(s.phase, serving) }

// Abandon ends a wait with no answer. A stop that it began goes on.
type Abandon struct{ Request Request }

func (e Abandon) apply(s *State, _ Request) {
	s.waits = slices.DeleteFunc(s.waits, func(w wait) bool { return w.request == e.Request })
	for _, op := range s.stops {
		if op.request == e.Request {
			op.request = 0
		}
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
