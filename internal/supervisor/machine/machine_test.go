package machine

import (
	"fmt"
	"testing"

	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/sys/proc"
	"devctl/sys/watch"
)

// Each state is one of db, which session "me" leases. Each event is that session's.
// "" means that the request waits.
func TestEveryEventInEveryState(t *testing.T) {
	events := []Event{
		ensure("me", spec("db", "1"), client.IfStale), ensure("me", spec("db", "2"), client.IfStale),
		ensure("me", spec("db", "2"), client.Keep), ensure("me", spec("db", "1"), client.Always),
		Join{Session: "me", Service: "db"}, use("me", "db"),
		Stop{Services: []string{"db"}}, Close{"me"}, Down{}, open("new", "db"),
	}
	launch := func(w *world) {
		w.ask(open("other", "db"))
		w.ask(ensure("other", spec("db", "1"), client.IfStale))
	}
	run := func(w *world) {
		launch(w)
		w.settle()
	}
	const started, stops, beaten, lost = "start db, Ensure", "stop db", "Ensure: beaten", "Use: was stopped"
	for _, row := range []struct {
		state string
		reach func(*world)
		want  [10]string // same, stale, keep, always, join, use, stop, close, down, open
	}{
		{"stopped", func(*world) {},
			[10]string{started, started, started, stops, "Join: ended", lost, stops, "Close", stops, "Open"}},
		{"ordered to start", launch,
			[10]string{"Ensure", stops, "Ensure", stops, "", "using", stops, "Close", stops, "Open"}},
		{"starting", func(w *world) { launch(w); w.obey("db") },
			[10]string{"Ensure", stops, "Ensure", stops, "Join", "using", stops, "Close", stops, "Open"}},
		{"running", run,
			[10]string{"Ensure: reused", stops, "Ensure: reused", stops, "Join", "using", stops, "Close", stops, "Open"}},
		{"running, held by me alone", func(w *world) { run(w); w.ask(Close{"other"}) },
			[10]string{"Ensure: reused", stops, "Ensure: reused", stops, "Join", "using", stops, stops, stops, "Open"}},
		{"ensured by me", func(w *world) { w.ask(ensure("me", spec("db", "1"), client.IfStale)); w.settle() },
			[10]string{"Ensure", "Ensure", "Ensure", "Ensure", "Join", "using", stops, stops, stops, "Open"}},
		{"in a backoff", func(w *world) { run(w); w.become("db", services.Restarting) },
			[10]string{started, stops, "Ensure", stops, "Join", "using", stops, "Close", stops, "Open"}},
		{"failing", func(w *world) { run(w); w.become("db", services.Stopping) },
			[10]string{"", "", "", stops, "", lost, stops, "Close", stops, "Open"}},
		{"failed", func(w *world) { run(w); w.become("db", services.Failed) },
			[10]string{started, started, started, stops, "Join: ended", "Use: crashed", stops, "Close", stops, "Open"}},
		{"used by another", func(w *world) { run(w); w.ask(use("other", "db")) },
			[10]string{"Ensure: reused", "", "Ensure: reused", "stop db, Use: was restarted by run me", "Join", "using", "stop db, " + lost, "Close", "stop db, " + lost, "Open"}},
		{"being replaced by another", func(w *world) {
			run(w)
			w.ask(open("third", "db"))
			w.ask(ensure("third", spec("db", "3"), client.IfStale))
		},
			[10]string{"", "", "", stops, "", "Use: was restarted by run third", "stop db, " + beaten, "Close", "stop db, " + beaten, "Open"}},
		{"stopped since I began", func(w *world) { run(w); w.ask(Stop{}); w.settle() },
			[10]string{beaten, beaten, beaten, beaten, "Join: beaten", lost, stops, "Close", stops, "Open"}},
		{"going down", func(w *world) { run(w); w.ask(Down{}) },
			[10]string{beaten, beaten, beaten, beaten, "Join: beaten", lost, "Stop: refused", "Close", "Down: refused", "Open: refused"}},
		{"my session is over", func(w *world) { run(w); w.ask(Close{"me"}) },
			[10]string{"Ensure: no session", "Ensure: no session", "Ensure: no session", "Ensure: no session", "Join: no session", "Use: no session", stops, "Close", stops, "Open"}},
	} {
		for i, event := range events {
			w := newWorld(t)
			w.ask(open("me", "db"))
			row.reach(w)
			if got := w.ask(event); got != row.want[i] {
				t.Errorf("%s, event %d (%T): got %q, want %q", row.state, i, event, got, row.want[i])
			}
		}
	}
}

func upChain(t *testing.T) *world {
	w := newWorld(t)
	w.up(spec("db", "1"), spec("api", "1"), spec("web", "1"))
	return w
}

func TestAStopTakesDependentsFirstAcrossThoseThatStay(t *testing.T) {
	w := upChain(t)
	w.want(w.ask(Stop{Services: []string{"db", "web"}}), "stop web")
	w.want(string(w.view("db").State), "stopping")
	w.service("db").Killed = "was killed"
	w.want(w.settle(), "stop db, Stop")
	w.want(fmt.Sprint(w.answers[w.requests].Stopped), "{[db web] [db] [api]}")
}

func TestWhatAPinnedServiceNeedsOutlivesItsLease(t *testing.T) {
	w := newWorld(t)
	w.up(spec("api", "1"))
	w.ask(open("me", "db", "mail"))
	w.ask(ensure("me", spec("db", "1"), client.IfStale))
	w.ask(ensure("me", spec("mail", "1"), client.IfStale))
	w.settle()
	w.want(w.ask(Close{"me"})+"; "+w.settle(), "stop mail; Close")
	w.want(w.ask(Stop{Services: []string{"api"}})+"; "+w.settle(), "stop api; stop db, Stop")
}

func TestASessionThatBeginsInTimeKeepsWhatWasAboutToStop(t *testing.T) {
	w := newWorld(t)
	w.ask(open("me", "db", "api"))
	w.ask(ensure("me", spec("db", "1"), client.IfStale))
	w.ask(ensure("me", spec("api", "1"), client.IfStale))
	w.settle()
	w.want(w.ask(Close{"me"}), "stop api")
	w.ask(open("next", "db"))
	w.want(w.settle(), "Close")
}

func TestAlwaysStopsAllThatIsDueOnceAndKeepsThePins(t *testing.T) {
	w := upChain(t)
	w.ask(open("me", "db", "api"))
	w.want(w.ask(ensure("me", spec("db", "1"), client.Always)), "stop api")
	w.want(w.settle(), "stop db, start db, Ensure")
	w.want(string(w.view("api").State), "restarting")
	w.crash()
	w.want(w.ask(ensure("me", spec("db", "1"), client.Always)), "Ensure: reused")
	w.want(w.ask(ensure("me", spec("api", "1"), client.Always)), "start api, Ensure")
	w.settle()
	w.want(w.ask(Close{"me"}), "Close")
}

func TestAStaleServiceWaitsForItsUsersButNotForTheOneThatAsks(t *testing.T) {
	w := upChain(t)
	w.ask(open("outer", "db"))
	w.ask(use("outer", "db"))
	using := w.requests
	w.ask(open("me", "db"))
	w.want(w.ask(ensure("me", spec("db", "2"), client.IfStale)), "")
	waiting := w.requests

	inner := open("inner", "db")
	inner.Within = []string{"outer"}
	w.ask(inner)
	w.want(w.ask(ensure("inner", spec("db", "3"), client.IfStale)), "stop db")
	w.want(w.post(Abandon{waiting})+w.settle(), "start db, Ensure")

	w.want(w.ask(ensure("me", spec("db", "2"), client.IfStale)), "")
	w.want(w.post(Abandon{using})+"; "+w.settle(), "stop db; start db, Ensure")
	w.want(w.answers[w.requests].Arrival.Restart, "command changed")
}

func TestAUseOfALaunchThatHasBeenReplacedBeginsAgain(t *testing.T) {
	w := upChain(t)
	w.ask(open("me", "db"))
	w.ask(Join{Session: "me", Service: "db"})
	joined := w.answers[w.requests].Launch
	w.up(spec("db", "2"))
	w.want(w.ask(Use{Session: "me", Launches: map[string]int{"db": joined}}), "Use: retry")
}

func TestOnlyADueServiceGivesUpItsPort(t *testing.T) {
	w := newWorld(t)
	w.up(onPort(spec("db", "1"), 1), onPort(spec("mail", "1"), 2), onPort(spec("web", "1"), 3))
	w.ask(open("me", "db", "api", "mail"))
	w.want(w.ask(ensure("me", onPort(spec("api", "1"), 1), client.IfStale))+"; "+w.settle(), "stop db; start api, Ensure")
	w.want(w.ask(FreePort{"me", "the proxy", 2})+"; "+w.settle(), "stop mail; FreePort")
	w.want(w.ask(FreePort{"me", "the proxy", 3}), "FreePort")
	w.want(w.ask(FreePort{"me", "the proxy", 1}), "FreePort") // api has had its turn
}

func TestAPinIsOnlyForWhatCameUpOrIsWatched(t *testing.T) {
	w := newWorld(t)
	watched := spec("api", "1")
	watched.Watch = &watch.Spec{}
	w.ask(pin("me", "db", "api", "web"))
	w.ask(ensure("me", spec("db", "1"), client.IfStale))
	w.want(w.ask(ensure("me", watched, client.IfStale)), "watch api true, start api, Ensure")
	w.settle()
	w.become("api", services.Failed)
	w.ask(Close{"me"})
	w.want(fmt.Sprint(w.view("db").Pinned, w.view("api").Pinned, w.view("web").Pinned), "true true false")
	w.want(w.ask(Stop{Services: []string{"api"}}), "watch api false, stop api")
	w.want(w.ask(OpenJob{Session: "job", Watched: "api"}), "OpenJob: beaten")
}

func TestADeferralGoesOnForThoseThatAreNotStopped(t *testing.T) {
	w := upChain(t)
	w.up(spec("mail", "1"))
	w.ask(Schedule{"d", []string{"api", "mail"}, "a drain"})
	w.post(DrainFailed{"d", 3})
	w.want(w.view("mail").Deferred, "a drain (last exit status: 3)")
	w.ask(Stop{Services: []string{"db"}})
	w.want(w.view("api").Problem, "not restarted: a service that it needs was stopped while its restart was scheduled")
	w.ask(OpenJob{Session: "job", Deferral: "d"})
	w.want(fmt.Sprint(w.answers[w.requests].Services), "[mail]")
	w.want(w.ask(Stop{Services: []string{"mail"}}), "cancel d, stop mail")
}

func TestARestartThatDiesWithTheSupervisorIsReportedUntilItIsMade(t *testing.T) {
	job := func(w *world) {
		w.ask(OpenJob{Session: "job", Deferral: "d"})
		w.post(JobStarted{"job", proc.ID{PID: 9}})
		w.ask(open("job", "db"))
	}
	restart := func(w *world) {
		job(w)
		w.ask(ensure("job", spec("db", "1"), client.Always))
		w.settle()
	}
	for i, before := range []func(*world){func(*world) {}, job, restart} {
		w := upChain(t)
		w.ask(Schedule{"d", []string{"db"}, "a drain"})
		before(w)
		w.crash()
		w.crash()
		w.want(w.view("db").Problem, []string{client.LostRestart("db"), client.LostRestart("db"), ""}[i])
		w.up(spec("db", "2"))
		w.want(w.view("db").Problem, "")
	}
}

func TestDownWaitsForJobsAndCancelsSessionsForGood(t *testing.T) {
	w := upChain(t)
	w.ask(open("me", "db"))
	w.ask(Schedule{"d", []string{"web"}, ""})
	w.ask(OpenJob{Session: "job", Deferral: "d"})
	w.want(w.ask(Down{})+"; "+w.settle(), "cancel d, stop web; stop api, stop db")
	w.want(w.post(JobStarted{"job", proc.ID{PID: 9}}), "reap")
	w.want(w.post(Close{"job"}), "Down")
	w.want(w.post(Cleared{}), "leave false")
	w.want(w.ask(Attach{}), "Attach: refused")
	w.crash()
	w.want(w.ask(open("me", "db")), "Open: taken down")
}

func TestItLeavesOnceIdleAndKeepsTheSlotOnlyAfterAnUp(t *testing.T) {
	for _, first := range []Open{open("me", "db"), pin("me", "db")} {
		w := newWorld(t)
		first.Profile = "backend"
		w.ask(first)
		w.want(w.ask(Detach{}), "Detach")
		w.want(w.ask(Close{"me"}), fmt.Sprintf("Close, leave %t", !first.Pin))
		w.want(fmt.Sprint(w.state.Profile() != ""), fmt.Sprint(first.Pin))
	}
	w := newWorld(t)
	w.state = New()
	w.want(w.post(Recover{}), "")
	w.want(w.post(NobodyCalled{}), "leave true")
}
