package machine

import (
	"reflect"
	"slices"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/sys/watch"
)

// A service is one that the stack knows of, running or not.
type service struct {
	name string
	// Record is as it is stored, but for what State.record derives. While orders
	// are outstanding, its Status is what they will lead to.
	client.Record
	spec   *services.Spec // nil until it has been launched or adopted
	launch int            // numbers its launches, from 1
	orders int            // not yet obeyed
	stops  int            // that have it on their list; until they end, nobody starts it

	watch    *watch.Spec
	deferral *deferral

	caller     services.Caller // whom a wake is for
	wake       *wake           // that is under way
	lastWake   *wake           // the last one, if it failed
	quietSince time.Time       // zero unless it is awake with nothing to do
}

func (s *State) service(name string) *service {
	if s.services[name] == nil {
		status := services.Status{State: services.Stopped, Health: services.Unknown}
		s.services[name] = &service{name: name, launch: 1, Record: client.Record{Status: status}}
	}
	return s.services[name]
}

// gone reports whether nothing of the service runs, or has been ordered to.
func (svc *service) gone() bool { return svc.orders == 0 && svc.State.Idle() }

// staying reports whether the service is up or on its way up, with no stop ahead.
func (svc *service) staying() bool { return svc.stops == 0 && svc.State.Active() }

func (svc *service) setSpec(spec *services.Spec) {
	if spec != nil {
		svc.spec, svc.Needs, svc.Ports, svc.Fingerprint = spec, spec.Needs, spec.Ports, spec.Fingerprint
	}
}

// Observed is a service's own account of itself, after any change.
type Observed struct {
	Service string
	services.Snapshot
}

func (e Observed) apply(s *State, _ Request) {
	if svc := s.services[e.Service]; svc != nil && svc.orders == 0 {
		svc.Status = e.Status
		svc.setSpec(e.Spec)
	}
}

// Obeyed is Observed for when a service has carried out an order.
type Obeyed Observed

func (e Obeyed) apply(s *State, request Request) {
	if svc := s.services[e.Service]; svc != nil {
		svc.orders--
		Observed(e).apply(s, request)
	}
}

// launch starts a service that is gone.
func (s *State) launch(svc *service, spec *services.Spec, reason string) {
	s.setWatch(svc, spec.Watch, s.readSince(spec))
	svc.launch++
	svc.Status = services.Status{State: services.Starting, Health: services.Unknown, LaunchedAt: s.now}
	svc.Reason, svc.Problem, svc.Foreign = reason, "", ""
	svc.WakeFailure, svc.lastWake = "", nil
	svc.Scheduled = svc.deferral.waits()
	svc.setSpec(spec)
	s.orderStart(svc, spec)
}

func (s *State) orderStart(svc *service, spec *services.Spec) {
	svc.orders++
	s.emit(StartService{svc.name, spec})
}

func (s *State) orderStop(svc *service) {
	svc.orders++
	if svc.State.Active() {
		svc.State = services.Stopping
	}
	s.emit(StopService{svc.name})
}

// readSince gives the time from which a launch may have missed a save. Where tasks
// build it, that is when the oldest command that holds it began.
func (s *State) readSince(spec *services.Spec) time.Time {
	since := s.now
	built := slices.ContainsFunc(spec.Fingerprint.Sources, func(part fresh.Part) bool { return part.Path != services.SourcesPart })
	for _, c := range s.sessions {
		if built && c.Leases[spec.Name] && c.began.Before(since) {
			since = c.began
		}
	}
	return since
}

// setWatch leaves a watch that is unchanged alone, so that it goes on across
// restarts, and after a crash that the next save may mend.
func (s *State) setWatch(svc *service, spec *watch.Spec, since time.Time) {
	if !reflect.DeepEqual(svc.watch, spec) {
		svc.watch = spec
		s.emit(Watch{svc.name, spec, since})
	}
}

// WatchFailed says that a Watch has ended by itself. The next launch tries again.
type WatchFailed struct {
	Service string
	Spec    *watch.Spec
	Cause   string
}

func (e WatchFailed) apply(s *State, _ Request) {
	if svc := s.services[e.Service]; svc != nil && svc.watch == e.Spec {
		s.setWatch(svc, nil, s.now)
		s.setProblem(svc, "its files are not being watched: "+e.Cause)
	}
}

func (s *State) setProblem(svc *service, problem string) {
	svc.Problem = problem
	s.emit(Note{svc.name, problem})
}

// dismiss ends all that might bring a service back.
func (s *State) dismiss(svc *service) {
	s.setWatch(svc, nil, s.now)
	if svc.deferral.waits() {
		s.emit(Note{svc.name, "its scheduled restart is cancelled"})
	}
	s.withdraw(svc)
	svc.Pinned, svc.Problem = false, ""
}
