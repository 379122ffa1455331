package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/sys/proc"
)

// A world is the machine with stand-ins for the services, which move only when a
// test says so.
type world struct {
	t        *testing.T
	state    *State
	now      time.Time
	services map[string]*standIn
	requests Request
	pending  map[Request]Event
	answers  map[Request]Answer
	wakes    map[string]string // by service: the session of its job, or "" until that is opened
	alarm    time.Time
	observe  func(Effect) // may be nil
}

type standIn struct {
	services.Snapshot
	orders []Effect
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, state: New(), services: map[string]*standIn{}, pending: map[Request]Event{}, answers: map[Request]Answer{}, wakes: map[string]string{}}
	w.ask(Attach{}) // so that it never leaves for being idle
	return w
}

// chain is the services' dependencies.
var chain = map[string][]string{"db": nil, "api": {"db"}, "web": {"api"}, "mail": nil}

func spec(name, version string) *services.Spec {
	return &services.Spec{Name: name, Needs: chain[name], Fingerprint: fresh.Fingerprint{Settings: fresh.Parts(map[string]string{"command": version})}}
}

func onPort(spec *services.Spec, port int) *services.Spec {
	spec.Ports = map[string]int{"http": port}
	return spec
}

func open(session string, names ...string) Open {
	return Open{Session: session, Opening: client.Opening{Client: proc.ID{PID: 7}, Command: "run " + session, Services: names, Due: names}}
}

func pin(session string, names ...string) Open {
	event := open(session, names...)
	event.Pin = true
	return event
}

func ensure(session string, spec *services.Spec, policy client.Replace) Ensure {
	return Ensure{session, client.Ensure{Spec: spec, Replace: policy}}
}

func use(session, name string) Use {
	return Use{Session: session, Task: "test", Launches: map[string]int{name: 0}}
}

func (w *world) service(name string) *standIn {
	if w.services[name] == nil {
		w.services[name] = &standIn{}
		w.services[name].State = services.Stopped
	}
	return w.services[name]
}

// ask applies an event as a request, and returns its effects in words.
func (w *world) ask(event Event) string {
	w.requests++
	w.pending[w.requests] = event
	return w.apply(w.requests, event)
}

func (w *world) post(event Event) string { return w.apply(0, event) }

func (w *world) apply(request Request, event Event) string {
	w.now = w.now.Add(time.Second)
	var words []string
	for _, effect := range w.state.Apply(w.now, request, event) {
		if w.observe != nil {
			w.observe(effect)
		}
		if word := w.perform(effect); word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}

func (w *world) perform(effect Effect) (word string) {
	switch e := effect.(type) {
	case StartService:
		w.service(e.Service).orders = append(w.service(e.Service).orders, e)
		return "start " + e.Service
	case StopService:
		w.service(e.Service).orders = append(w.service(e.Service).orders, e)
		return "stop " + e.Service
	case Tell:
		if e.Done && !e.Stop {
			return "using"
		}
	case Answer:
		return w.receive(e)
	case Watch:
		return fmt.Sprintf("watch %s %t", e.Service, e.Spec != nil)
	case CancelDeferral:
		return "cancel " + e.ID
	case StartWake:
		if _, twice := w.wakes[e.Service]; twice {
			w.t.Fatalf("%s is woken twice at once", e.Service)
		}
		w.wakes[e.Service] = ""
		return "wake " + e.Service
	case CancelWake:
		return "cancel " + e.Service
	case SetAlarm:
		w.alarm = e.At
	case ReapJob:
		return "reap"
	case Leave:
		return fmt.Sprintf("leave %t", e.Vacate)
	}
	return ""
}

func (w *world) receive(answer Answer) (word string) {
	if answer.Request == 0 {
		return ""
	}
	event, waiting := w.pending[answer.Request]
	if !waiting {
		w.t.Fatalf("an answer to request %d, which has had one or was abandoned", answer.Request)
	}
	delete(w.pending, answer.Request)
	w.answers[answer.Request] = answer
	word = strings.TrimPrefix(fmt.Sprintf("%T", event), "machine.")
	lost, isLost := errors.AsType[client.LostError](answer.Err)
	switch {
	case isLost:
		return word + ": " + lost.Cause
	case errors.Is(answer.Err, errBuild):
		return word + ": failed"
	case answer.Asleep:
		return word + ": asleep"
	case answer.Err != nil:
		return word + ": " + map[error]string{client.ErrStopped: "beaten", client.ErrClosing: "refused", client.ErrTakenDown: "taken down", client.ErrNoSession: "no session"}[answer.Err]
	case answer.Arrival.Reused:
		return word + ": reused"
	case answer.Ended:
		return word + ": ended"
	case answer.Retry:
		return word + ": retry"
	}
	return word
}

// obey has a service carry out its next order, as a services.Service would.
func (w *world) obey(name string) string {
	svc := w.service(name)
	order := svc.orders[0]
	svc.orders = svc.orders[1:]
	switch start, starts := order.(StartService); {
	case starts && svc.State.Idle():
		svc.Snapshot = services.Snapshot{Status: services.Status{State: services.Starting, LaunchedAt: w.now}, Spec: start.Spec}
	case starts && svc.State == services.Restarting:
		svc.Spec = start.Spec
	case starts:
	case svc.State.Idle():
		svc.State = services.Stopped
	default:
		svc.State = services.Stopping
	}
	return w.post(Obeyed{name, svc.Snapshot})
}

func (w *world) become(name string, state services.State) string {
	svc := w.service(name)
	svc.State = state
	if state == services.Failed {
		svc.LastError = "crashed"
	}
	return w.post(Observed{name, svc.Snapshot})
}

// step takes a service one step on its way, and reports whether it had one to take.
func (w *world) step(name string) (words string, moved bool) {
	switch svc := w.service(name); {
	case len(svc.orders) > 0:
		return w.obey(name), true
	case svc.State == services.Stopping:
		return w.become(name, services.Stopped), true
	case svc.State == services.Starting || svc.State == services.Restarting:
		return w.become(name, services.Running), true
	}
	return "", false
}

// settle lets all the services come to rest.
func (w *world) settle() string {
	var all []string
	for moving := true; moving; {
		moving = false
		for _, name := range slices.Sorted(maps.Keys(w.services)) {
			words, moved := w.step(name)
			moving = moving || moved
			if words != "" {
				all = append(all, words)
			}
		}
	}
	return strings.Join(all, ", ")
}

// up leaves the services running and pinned, with no session.
func (w *world) up(specs ...*services.Spec) {
	for _, spec := range specs {
		w.ask(pin("up", spec.Name))
		w.ask(ensure("up", spec, client.IfStale))
	}
	w.settle()
	w.ask(Close{"up"})
}

// crash replaces the machine with one that has only the records.
func (w *world) crash() string {
	event := Recover{Records: w.state.Records(), Now: map[string]services.Snapshot{}}
	for name, record := range event.Services {
		svc := w.service(name)
		svc.orders = nil
		if record.State == services.Stopping && svc.State.Active() {
			svc.State = services.Stopping // as services.Adopt does
		}
		event.Now[name] = svc.Snapshot
		if svc.State.Idle() {
			event.Now[name] = services.Snapshot{Status: svc.Status}
		}
	}
	w.state = New()
	clear(w.pending)
	clear(w.wakes)
	w.alarm = time.Time{}
	words := w.post(event)
	w.ask(Attach{})
	return words
}

func (w *world) view(name string) client.Service { return w.state.View(nil).Services[name] }

func (w *world) want(got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("got %q, want %q", got, want)
	}
}
