package machine

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/sys/proc"
)

const idleAfter = time.Hour

var errBuild = errors.New("the build failed")

// behind lists all that each service of the chain needs, dependencies first.
var behind = map[string][]string{"api": {"db"}, "web": {"db", "api"}}

// bareUp is the opening of an `up` that leaves some services waiting.
func bareUp(session string, lazy ...string) Open {
	event := pin(session)
	event.Standby = &client.Standby{Services: map[string]client.Lazy{}}
	for _, name := range lazy {
		event.Standby.Services[name] = client.Lazy{Idle: idleAfter, Needs: behind[name]}
	}
	return event
}

func waitingWorld(t *testing.T, lazy ...string) *world {
	w := newWorld(t)
	w.ask(bareUp("up", lazy...))
	w.ask(Close{"up"})
	return w
}

// beginJob does what a wake's job does first, and reports whether it may go on.
func (w *world) beginJob(name string) bool {
	session := fmt.Sprint("job", w.requests)
	w.ask(OpenJob{Session: session, Woken: name})
	if w.answers[w.requests].Err != nil {
		return false
	}
	w.wakes[name] = session
	w.post(JobStarted{session, proc.ID{PID: 9}})
	w.ask(open(session, slices.Concat(behind[name], []string{name})...))
	return true
}

func (w *world) endJob(name string, err error) string {
	w.post(Close{w.wakes[name]})
	delete(w.wakes, name)
	return w.post(WakeEnded{name, err, fmt.Sprint(err)})
}

// wake is one whole request for a service that is waiting.
func (w *world) wake(name string) {
	w.ask(Visit{name})
	w.ask(Wake{name, true})
	w.beginJob(name)
	for _, needed := range slices.Concat(behind[name], []string{name}) {
		w.ask(ensure(w.wakes[name], spec(needed, "1"), client.Keep))
		w.settle()
	}
	w.endJob(name, nil)
	w.post(VisitEnded{name})
}

// pass lets time go by, with the alarms that come due in it.
func (w *world) pass(d time.Duration) (words string) {
	end := w.now.Add(d)
	for !w.alarm.IsZero() && !w.alarm.After(end) {
		if w.alarm.After(w.now) {
			w.now = w.alarm
		}
		w.alarm = time.Time{}
		words += w.post(Alarm{})
	}
	if end.After(w.now) {
		w.now = end
	}
	return words
}

func (w *world) states(names ...string) string {
	var states []services.State
	for _, name := range names {
		states = append(states, w.view(name).State)
	}
	return fmt.Sprint(states)
}

// Each state is one of mail, which is lazy. "" means that the request waits.
func TestEveryEventInEveryStateOfALazyService(t *testing.T) {
	events := []Event{Visit{"mail"}, Wake{"mail", true}, Wake{"mail", false}, OpenJob{Session: "j", Woken: "mail"}, Stop{}, bareUp("new")}
	asked := func(w *world) { w.post(Wake{"mail", true}) }
	const asleep, beaten, refused, stops = "Visit: asleep", "Wake: beaten", "OpenJob: beaten", "stop mail"
	for _, row := range []struct {
		state, shown string
		reach        func(*world)
		want         [6]string // visit, wake, follow, job, stop, an up in which it isn't lazy
	}{
		{"waiting", "waiting", func(*world) {},
			[6]string{asleep, "wake mail", beaten, refused, stops, "Open"}},
		{"asked for", "waiting", asked,
			[6]string{asleep, "", "", "OpenJob", "cancel mail, " + stops, "cancel mail, Open"}},
		{"launched", "starting", func(w *world) {
			asked(w)
			w.beginJob("mail")
			w.ask(ensure(w.wakes["mail"], spec("mail", "1"), client.Keep))
		},
			[6]string{asleep, "Wake", "Wake", "OpenJob", "cancel mail, " + stops, "cancel mail, Open"}},
		{"awake", "running", func(w *world) { w.wake("mail") },
			[6]string{"Visit", "Wake", "Wake", refused, stops, "Open"}},
		{"stopping as idle", "stopping", func(w *world) { w.wake("mail"); w.pass(2 * idleAfter) },
			[6]string{asleep, "", "", refused, stops, "Open"}},
		{"crashed", "failed", func(w *world) { w.wake("mail"); w.become("mail", services.Failed) },
			[6]string{asleep, "wake mail", beaten, refused, stops, "Open"}},
		{"not built", "failed", func(w *world) { asked(w); w.endJob("mail", errBuild) },
			[6]string{asleep, "wake mail", "Wake: failed", refused, stops, "Open"}},
		{"stopped", "stopped", func(w *world) { w.ask(Stop{}); w.settle() },
			[6]string{"Visit", beaten, beaten, refused, stops, "Open"}},
		{"stopped while asked for, and up again", "waiting", func(w *world) { asked(w); w.ask(Stop{}); w.settle(); w.ask(bareUp("up", "mail")) },
			[6]string{asleep, "", "", refused, stops, "Open"}},
		{"waiting as the supervisor died", "stopped", func(w *world) { w.crash() },
			[6]string{"Visit", beaten, beaten, refused, stops, "Open"}},
		{"awake as the supervisor died", "running", func(w *world) { w.wake("mail"); w.crash() },
			[6]string{"Visit", "Wake", "Wake", refused, stops, "Open"}},
		{"going down", "stopped", func(w *world) { w.ask(Down{}) },
			[6]string{"Visit", beaten, beaten, refused, "Stop: refused", "Open: refused"}},
	} {
		for i, event := range events {
			w := waitingWorld(t, "mail")
			row.reach(w)
			if shown := string(w.view("mail").State); shown != row.shown {
				t.Errorf("%s shows as %s", row.state, shown)
			}
			if got := w.ask(event); got != row.want[i] {
				t.Errorf("%s, event %d (%T): got %q, want %q", row.state, i, event, got, row.want[i])
			}
		}
	}
}

func TestRequestsShareOneStartAndItsFailure(t *testing.T) {
	w := waitingWorld(t, "api")
	w.want(w.ask(Wake{"api", true})+w.ask(Wake{"api", true}), "wake api")
	w.beginJob("api")
	w.ask(ensure(w.wakes["api"], spec("db", "1"), client.Keep))
	w.settle()
	w.want(w.post(Close{w.wakes["api"]})+w.settle(), "stop db")
	w.want(w.endJob("api", errBuild), "Wake: failed, Wake: failed")
	w.want(w.states("api", "db"), "[failed waiting]")
	w.want(w.ask(Wake{"db", true}), "Wake: beaten")
	w.wake("api")
	w.want(w.states("api", "db"), "[running running]")
}

func TestWhatKeepsAServiceFromIdling(t *testing.T) {
	for name, hold := range map[string][2]Event{
		"a stream":                  {Visit{"api"}, VisitEnded{"api"}},
		"a stream to what it needs": {Visit{"db"}, VisitEnded{"db"}},
		"a lease":                   {open("me", "api"), Close{"me"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := waitingWorld(t, "api")
			w.wake("api")
			w.ask(hold[0])
			w.want(w.pass(3*idleAfter), "")
			w.ask(hold[1])
			w.want(w.pass(idleAfter-time.Minute), "")
			w.want(w.pass(2*time.Minute)+"; "+w.settle(), "stop api; stop db")
			w.want(w.states("api", "db"), "[waiting waiting]")
			w.want(w.ask(Detach{}), "Detach") // it stays, to hear the next request
		})
	}
}

func TestARequestInTimeKeepsWhatWasAboutToStopAndAllThatThatNeeds(t *testing.T) {
	w := waitingWorld(t, "web", "api")
	w.wake("web")
	w.want(w.pass(2*idleAfter), "stop web")
	w.want(w.ask(Visit{"api"})+w.settle(), "Visit")
	w.want(w.states("web", "api", "db"), "[waiting running running]")
}

func TestABareUpDoesNotPinWhatIsAwake(t *testing.T) {
	w := waitingWorld(t, "api")
	w.wake("api")
	again := bareUp("again", "api")
	again.Services, again.Standby.Unpinned = []string{"db", "api"}, []string{"db", "api"}
	w.ask(again)
	w.want(w.ask(Close{"again"}), "Close")
	w.crash()
	w.want(w.pass(2*idleAfter)+"; "+w.settle(), "stop api; stop db")
	w.want(w.ask(Wake{"api", true}), "wake api")
}

func TestABareUpHasWhatFailedWaitAfresh(t *testing.T) {
	w := waitingWorld(t, "api")
	w.wake("api")
	w.become("api", services.Failed)
	w.become("db", services.Failed)
	w.ask(bareUp("again", "api"))
	w.settle()
	w.want(w.states("api", "db"), "[waiting waiting]")
}

func TestAForegroundUpWaitsOnlyWhileItLasts(t *testing.T) {
	w := waitingWorld(t, "mail")
	foreground := bareUp("me", "mail", "db")
	foreground.Pin = false
	w.ask(foreground)
	w.wake("db")
	w.want(w.ask(Close{"me"})+"; "+w.settle(), "stop db; Close")
	w.want(w.states("db", "mail"), "[stopped waiting]")
}

func TestACascadeEndsTheWaitOfWhatWouldUndoIt(t *testing.T) {
	w := waitingWorld(t, "web", "mail")
	w.ask(Stop{Services: []string{"db"}, Cascade: true})
	w.settle()
	w.want(w.states("db", "web", "mail"), "[stopped stopped waiting]")
}
