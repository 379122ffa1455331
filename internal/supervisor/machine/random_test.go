package machine

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"devctl/internal/supervisor/client"
	"devctl/runner/fresh"
	"devctl/services"
)

// A trial is a world under random events, with its own account of what was asked.
type trial struct {
	*world
	random   *rand.Rand
	names    []string
	sessions []string                   // that are open
	barred   map[string]map[string]bool // by session: what was stopped after it began
	begun    map[Request]bool           // the uses that hold their services
	lazy     map[string]bool            // what a request may start
	visits   []string                   // that are open
	history  []string
}

func TestRandomSequencesKeepTheInvariants(t *testing.T) {
	for seed := range uint64(400) {
		r := &trial{
			world: newWorld(t), random: rand.New(rand.NewPCG(seed, 0)), names: slices.Sorted(maps.Keys(chain)),
			barred: map[string]map[string]bool{}, begun: map[Request]bool{}, lazy: map[string]bool{},
			history: []string{fmt.Sprint("seed ", seed)},
		}
		r.observe = r.checkEffect
		for range 120 {
			if seed%4 >= 2 && r.random.IntN(3) == 0 {
				r.actLazily()
			} else {
				r.act()
			}
			r.checkState()
		}
		if seed%2 == 0 {
			r.closeAll()
		}
		r.goDown()
	}
}

func (r *trial) require(holds bool, format string, args ...any) {
	r.t.Helper()
	if !holds {
		r.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(r.history, "\n"))
	}
}

func pick[T any](r *trial, among ...T) T { return among[r.random.IntN(len(among))] }

func (r *trial) do(event Event) {
	r.history = append(r.history, describe(r.requests+1, event))
	r.ask(event)
}

func describe(request Request, event Event) string {
	if e, ok := event.(Ensure); ok {
		return fmt.Sprint(request, " ensure ", e.Session, " ", e.Spec.Name, e.Spec.Ports, " policy ", e.Replace)
	}
	return fmt.Sprintf("%d %T%v", request, event, event)
}

func (r *trial) act() {
	name, roll := pick(r, r.names...), r.random.IntN(100)
	switch {
	case roll < 45:
		r.history = append(r.history, "step "+name)
		r.step(name)
	case roll < 49 && r.service(name).State.Active():
		state := pick(r, services.Restarting, services.Stopping, services.Failed)
		r.history = append(r.history, name+" becomes "+string(state))
		r.become(name, state)
	case roll < 52:
		r.stop(pick(r, nil, []string{name}))
	case roll < 53:
		r.history = append(r.history, "crash")
		r.crash()
		r.visits = nil
		for _, session := range slices.Sorted(maps.Keys(r.state.sessions)) {
			if r.state.IsJob(session) {
				r.do(Close{session})
			}
		}
	case roll < 56 && len(r.pending) > 0:
		request := pick(r, slices.Sorted(maps.Keys(r.pending))...)
		r.history = append(r.history, fmt.Sprint("abandon ", request))
		delete(r.pending, request)
		r.post(Abandon{request})
	case roll < 62 || len(r.sessions) == 0:
		id := fmt.Sprint("s", r.requests)
		r.sessions, r.barred[id] = append(r.sessions, id), map[string]bool{}
		r.do(pick(r, open(id, r.names...), open(id, "db", "api"), pin(id, r.names...)))
	default:
		r.actAs(pick(r, r.sessions...), name)
	}
}

// actLazily is the part of requests, and of the jobs that they start.
func (r *trial) actLazily() {
	name := pick(r, r.names...)
	job, woken := r.wakes[name]
	switch roll := r.random.IntN(100); {
	case woken && job == "" && r.beginJob(name):
		r.history = append(r.history, "the job of "+name+" begins")
		r.barred[r.wakes[name]] = map[string]bool{}
	case woken && job != "" && roll < 70:
		launch := spec(pick(r, slices.Concat(behind[name], []string{name})...), "0")
		launch.Dir = job
		r.do(ensure(job, launch, client.Keep))
	case woken:
		r.history = append(r.history, "the job of "+name+" ends")
		r.endJob(name, pick(r, nil, errBuild))
	case roll < 15:
		lazy := pick(r, []string{"web", "api"}, []string{"web", "mail"}, []string{"api"}, nil)
		r.lazy = setOf(lazy)
		r.do(bareUp("up", lazy...))
		r.do(Close{"up"})
	case roll < 55:
		r.visits = append(r.visits, name)
		r.do(Visit{name})
		r.do(Wake{name, roll < 50})
	case roll < 85 && len(r.visits) > 0:
		r.endVisit()
	default:
		r.history = append(r.history, "time passes")
		r.pass(idleAfter)
	}
}

func (r *trial) endVisit() {
	name := r.visits[0]
	r.visits = r.visits[1:]
	r.history = append(r.history, "a request for "+name+" ends")
	r.post(VisitEnded{name})
}

func (r *trial) endJobs() {
	for len(r.wakes) > 0 {
		r.endJob(slices.Min(slices.Collect(maps.Keys(r.wakes))), errBuild)
		r.settle()
	}
}

func (r *trial) actAs(session, name string) {
	switch roll := r.random.IntN(100); {
	case roll < 15:
		r.close(session)
	case !r.state.sessions[session].Leases[name] && !r.barred[session][name]: // it is not in its plan
	case roll < 30:
		r.do(use(session, name))
	case roll < 40:
		r.do(Join{Session: session, Service: name})
	default:
		version := r.random.IntN(2)
		launch := onPort(spec(name, fmt.Sprint(version)), 1+(slices.Index(r.names, name)+version)%len(r.names))
		launch.Dir = session // so that a start shows whose it is
		r.do(ensure(session, launch, pick(r, client.IfStale, client.IfStale, client.Keep, client.Always)))
	}
}

func (r *trial) close(session string) {
	r.sessions = slices.DeleteFunc(r.sessions, func(id string) bool { return id == session })
	r.do(Close{session})
}

func (r *trial) stop(names []string) {
	stopped := names
	if len(names) == 0 {
		stopped = slices.Collect(maps.Keys(r.state.services))
	}
	for _, barred := range r.barred {
		maps.Copy(barred, setOf(stopped))
	}
	maps.DeleteFunc(r.lazy, func(name string, _ bool) bool { return slices.Contains(stopped, name) })
	r.do(Stop{Services: names})
}

func (r *trial) gone(name string) bool {
	return r.service(name).State.Idle() && len(r.service(name).orders) == 0
}

func (r *trial) checkEffect(effect Effect) {
	switch e := effect.(type) {
	case StartService:
		r.require(!r.barred[e.Spec.Dir][e.Service], "%s starts %s, which was stopped after it began", e.Spec.Dir, e.Service)
		stopping := slices.ContainsFunc(r.service(e.Service).orders, func(order Effect) bool { return order == StopService{e.Service} })
		r.require(!stopping, "%s is started under an order to stop", e.Service)
		for _, op := range r.state.stops {
			r.require(op.kind == unwanted || !op.listed[e.Service], "%s is started while it is on a stop's list", e.Service)
		}
	case StartWake:
		r.require(r.lazy[e.Service], "a request starts %s, which is not waiting for one", e.Service)
		r.require(r.gone(e.Service), "%s is woken while it is there", e.Service)
	case Note:
		if strings.HasPrefix(e.Text, "no request") {
			r.require(!slices.Contains(r.visits, e.Service), "%s idles under a request", e.Service)
		}
		if strings.HasPrefix(e.Text, "restarting") {
			for _, user := range r.users(e.Service) {
				own := r.state.sessions[user].Restarting[e.Service]
				r.require(own, "%s is replaced under a task of %s", e.Service, user)
			}
		}
	case Tell:
		r.checkProgress(e)
	case Answer:
		r.checkAnswer(e)
	}
}

// users lists the sessions whose tasks hold a service.
func (r *trial) users(name string) (sessions []string) {
	for request, event := range r.pending {
		using, _ := event.(Use)
		if _, uses := using.Launches[name]; uses && r.begun[request] && slices.Contains(r.sessions, using.Session) {
			sessions = append(sessions, using.Session)
		}
	}
	return sessions
}

func (r *trial) checkProgress(news Tell) {
	r.begun[news.Request] = news.Done && !news.Stop
	if news.Stop && news.Done {
		r.require(r.service(news.Service).State.Idle(), "%s is reported stopped while it runs", news.Service)
	}
	if _, down := r.pending[news.Request].(Down); down && news.Stop && !news.Done {
		for name, svc := range r.services {
			needs := svc.Spec != nil && slices.Contains(svc.Spec.Needs, news.Service)
			r.require(!needs || svc.State.Idle(), "down stops %s under %s", news.Service, name)
		}
	}
}

func (r *trial) checkAnswer(answer Answer) {
	switch event := r.pending[answer.Request].(type) {
	case Ensure:
		name := event.Spec.Name
		r.require(answer.Err != nil || !r.barred[event.Session][name], "%s has ensured %s, which was stopped after it began", event.Session, name)
		if answer.Arrival.Reused && event.Replace != client.Keep {
			changes := fresh.Compare(r.service(name).Spec.Fingerprint, event.Spec.Fingerprint)
			r.require(len(changes) == 0, "%s is reused, though %s", name, changes)
		}
	case Down:
		for name := range r.services {
			r.require(r.gone(name), "down is answered while %s is there", name)
		}
	}
}

// checkState holds between events.
func (r *trial) checkState() {
	for name, svc := range r.state.services {
		actual := r.service(name)
		r.require(svc.orders == len(actual.orders), "%s has %d orders, not %d", name, len(actual.orders), svc.orders)
		r.require(svc.orders > 0 || svc.State == actual.State, "%s is %s, not %s", name, actual.State, svc.State)
		r.require(svc.stops >= 0 && svc.stops <= len(r.state.stops), "%s is on %d lists of %d", name, svc.stops, len(r.state.stops))
	}
	for request, event := range r.pending {
		if using, ok := event.(Use); ok {
			for name := range using.Launches {
				there := r.view(name).State.Active() || r.state.services[name].State.Active() // perhaps until its dependents have stopped
				r.require(there, "task %d has not heard that %s is %s", request, name, r.view(name).State)
			}
		}
	}
}

// closeAll shows that nothing waits for ever, and that only what is held stays.
func (r *trial) closeAll() {
	for _, session := range slices.Clone(r.sessions) {
		r.close(session)
	}
	r.settle()
	r.endJobs()
	for len(r.visits) > 0 {
		r.endVisit()
	}
	r.require(len(r.pending) == 0, "never answered: %v", r.pending)

	// Whatever has happened, a session of its own gets exactly the launches that it asks for.
	r.do(open("last", r.names...))
	for _, name := range r.names {
		r.do(ensure("last", spec(name, "last"), client.IfStale))
		r.settle()
		svc := r.service(name)
		r.require(svc.State == services.Running && len(fresh.Compare(svc.Spec.Fingerprint, spec(name, "last").Fingerprint)) == 0, "%s is not the one asked for", name)
	}
	r.do(Close{"last"})
	r.pass(2 * idleAfter)
	r.settle()
	held := map[string]bool{"mail": r.view("mail").Pinned, "web": r.view("web").Pinned}
	held["api"] = held["web"] || r.view("api").Pinned
	held["db"] = held["api"] || r.view("db").Pinned
	for name, stays := range held {
		r.require(r.service(name).State.Active() == stays, "%s is %s", name, r.service(name).State)
	}
}

func (r *trial) goDown() {
	r.do(Down{})
	r.settle()
	r.endJobs()
	r.require(len(r.pending) == 0, "never answered: %v", r.pending)
	r.require(r.post(Cleared{}) == "leave false", "it doesn't leave")
	records := r.state.Records()
	r.require(!records.Held && len(records.Services) == 0, "down leaves %v", records)
}
