package services

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

var errBad = errors.New("bad")

func (p phase) String() string {
	return []string{"idle", "preStart", "spawning", "starting", "postStart", "running", "backingOff", "preStop", "terminating", "cleaningUp"}[p]
}

// defaultSpec has the durations and thresholds that a config has by default.
func defaultSpec(policy Policy, hooks ...HookName) *Spec {
	spec := &Spec{
		Name: "api", StartupTimeout: 30 * time.Second, Hooks: map[HookName]Hook{},
		Check:   Check{Port: "http", Interval: 2 * time.Second, Timeout: 2 * time.Second, UnhealthyAfter: 3, ResetAfter: 10},
		Restart: Restart{Policy: policy, MaxRetries: 3, Backoff: time.Second},
	}
	for _, name := range hooks {
		spec.Hooks[name] = Hook{}
	}
	return spec
}

var allHooks = []HookName{PreStart, PostStart, PreStop, PostStop}

var namedEvents = map[string]event{
	"start": {kind: startRequested}, "stop": {kind: stopRequested},
	"hookOK": {kind: hookEnded}, "hookBad": {kind: hookEnded, err: errBad},
	"spawnOK": {kind: spawnEnded}, "spawnBad": {kind: spawnEnded, err: errBad},
	"probeOK": {kind: probed}, "probeBad": {kind: probed, err: errBad}, "woke": {kind: woke, err: errBad},
	"exit0": {kind: exited}, "exit1": {kind: exited, exit: Exit{Code: 1}}, "ordered": {kind: exited, exit: Exit{Code: 143, Ordered: true}},
	"timer": {kind: timerFired},
}

// feed applies named events, and describes what the last one did.
func feed(s *state, spec *Spec, names string, age int) string {
	var words []string
	for name := range strings.FieldsSeq(names) {
		e := namedEvents[name]
		e.generation, e.at = s.generation-age, time.Unix(1, 0)
		if e.kind == startRequested {
			e.spec = spec
		}
		words = nil
		for _, effect := range s.apply(e) {
			word := map[effectKind]string{spawn: "spawn", cancelStep: "cancel", startProbes: "probes", setTimer: effect.delay.String(), terminate: "terminate", cleanUp: "sweep"}[effect.kind]
			words = append(words, strings.Fields(string(effect.hook)+" "+word)...)
		}
	}
	return strings.Join(append([]string{s.phase.String(), string(s.status().State)}, words...), " ")
}

// TestEveryEventInEveryPhase is for a service with all four hooks, on_failure,
// and an unhealthy_threshold of 1. Each answer is the next phase, the state that
// users see, and the effects. An event that isn't listed changes none of them.
func TestEveryEventInEveryPhase(t *testing.T) {
	const (
		spawned = "start hookOK spawnOK "
		up      = spawned + "probeOK hookOK "
		sweep   = "cleaningUp stopping sweep"
		finish  = "cleaningUp stopping post_stop sweep"
		end     = "terminating stopping terminate"
		leave   = "preStop stopping pre_stop"
		backOff = "backingOff restarting 1s"
	)
	type answers = map[string]string
	table := []struct {
		path, is string
		answers  answers
	}{
		{"", "idle stopped", answers{"start": "preStart starting pre_start"}},
		{"start hookBad hookOK", "idle failed", answers{"start": "preStart starting pre_start", "stop": "idle stopped"}},
		{"start", "preStart starting", answers{"stop": "preStart stopping cancel", "hookOK": "spawning starting spawn", "hookBad": sweep}},
		{"start stop", "preStart stopping", answers{"stop": "preStart stopping cancel", "hookOK": sweep, "hookBad": sweep}},
		{"start hookOK", "spawning starting", answers{"stop": "spawning stopping cancel", "spawnOK": "starting starting probes 30s", "spawnBad": sweep}},
		{"start hookOK stop", "spawning stopping", answers{"stop": "spawning stopping cancel", "spawnOK": end, "spawnBad": sweep}},
		{spawned, "starting starting", answers{"stop": end, "probeOK": "postStart starting post_start", "timer": end, "exit0": finish, "exit1": backOff, "ordered": finish}},
		{spawned + "probeOK", "postStart starting", answers{"stop": "postStart stopping cancel", "hookOK": "running running", "hookBad": leave,
			"exit0": "postStart starting cancel", "exit1": "postStart starting cancel", "ordered": "postStart starting cancel"}},
		{spawned + "probeOK exit1", "postStart starting", answers{"stop": "postStart stopping cancel", "hookOK": backOff, "hookBad": backOff}},
		{spawned + "probeOK stop", "postStart stopping", answers{"stop": "postStart stopping cancel", "hookOK": leave, "hookBad": leave,
			"exit0": "postStart stopping cancel", "exit1": "postStart stopping cancel", "ordered": "postStart stopping cancel"}},
		{up, "running running", answers{"stop": leave, "probeBad": "terminating restarting terminate", "exit0": finish, "exit1": backOff, "ordered": finish}},
		{up + "probeBad", "terminating restarting", answers{"stop": "terminating stopping", "exit0": backOff, "exit1": backOff, "ordered": finish}},
		{up + "exit1", "backingOff restarting", answers{"start": "spawning starting spawn", "stop": finish, "timer": "spawning restarting spawn"}},
		{up + "exit1 timer", "spawning restarting", answers{"stop": "spawning stopping cancel", "spawnOK": "starting restarting probes 30s", "spawnBad": "backingOff restarting 2s"}},
		{up + "exit1 timer spawnOK", "starting restarting", answers{"stop": end, "probeOK": "running running", "timer": "terminating restarting terminate",
			"exit0": finish, "exit1": "backingOff restarting 2s", "ordered": finish}},
		{up + "stop", "preStop stopping", answers{"hookOK": end, "hookBad": end}},
		{up + "stop exit1", "preStop stopping", answers{"hookOK": finish, "hookBad": finish}},
		{up + "stop hookOK", "terminating stopping", answers{"exit0": finish, "exit1": finish, "ordered": finish}},
		{up + "stop hookOK exit1", "cleaningUp stopping", answers{"hookOK": "idle stopped", "hookBad": "idle stopped"}},
		{spawned + "timer exit1", "cleaningUp stopping", answers{"hookOK": "idle failed", "hookBad": "idle failed"}},
	}
	spec := defaultSpec(OnFailure, allHooks...)
	spec.Check.UnhealthyAfter = 1
	covered := map[phase]bool{}
	for _, row := range table {
		var before state
		feed(&before, spec, row.path, 0)
		covered[before.phase] = true
		for name, e := range namedEvents {
			want, listed := row.answers[name]
			if !listed {
				want = row.is
			}
			s := before
			if got := feed(&s, spec, name, 0); got != want {
				t.Errorf("after %q, %s gives %q, want %q", row.path, name, got, want)
			}
			s = before
			if got := feed(&s, spec, name, 1); e.kind > stopRequested && (got != row.is || s != before) {
				t.Errorf("after %q, an earlier generation's %s gives %q", row.path, name, got)
			}
		}
	}
	if len(covered) != int(cleaningUp)+1 {
		t.Errorf("the table has only the phases %v", covered)
	}
}

// A world carries out effects in any order that an operating system could, and
// checks each one.
type world struct {
	*testing.T
	r       *rand.Rand
	spec    *Spec
	s       state
	history []string

	owed     []event // the reports that work in progress will make
	late     []event // of probes and timers that were cancelled, but may be on their way
	watching []event
	alive    bool
	doomed   bool // the process has been told to end
	stopped  bool // a stop has come since the launch began
	hooks    map[HookName]int
}

func (w *world) require(ok bool, complaint string) {
	if !ok {
		w.Fatalf("%s, with %+v and the hooks %v, after:\n%s", complaint, w.spec.Restart, w.spec.Hooks, strings.Join(w.history, "\n"))
	}
}

func (w *world) apply(e event) {
	before := w.s
	switch {
	case e.kind == stopRequested:
		w.stopped = true
	case e.kind == startRequested && w.s.phase == idle:
		w.stopped, w.hooks = false, map[HookName]int{}
	case e.kind == spawnEnded && e.err == nil:
		w.alive, w.doomed = true, false
		w.owed = append(w.owed, event{kind: exited, generation: e.generation})
	case e.kind == exited:
		w.alive = false
	}
	e.at = time.Unix(1, 0)
	effects := w.s.apply(e)
	w.history = append(w.history, fmt.Sprintf("%v: event %d (%v, %v) of %d gives %v", before.phase, e.kind, e.err, e.exit, e.generation, effects))
	if e.kind > stopRequested && e.generation != before.generation {
		w.require(len(effects) == 0 && w.s == before, "an earlier generation's event counted")
	}
	w.carryOut(effects)
}

func (w *world) carryOut(effects []effect) {
	for _, e := range effects {
		if e.kind == runHook || e.kind == spawn || e.kind == cleanUp {
			w.require(!slices.ContainsFunc(w.owed, func(e event) bool { return e.kind != exited }), "two steps at once")
		}
		w.hooks[e.hook]++
		if e.hook != "" && e.hook != PostStart { // post_start is repeated if a crash cuts it short
			w.require(w.hooks[e.hook] == 1, "a hook ran twice")
		}
		w.require(!w.stopped || e.kind != spawn && e.hook != PreStart && e.hook != PostStart, "a launch after a stop")
		w.require(!w.alive || e.kind != spawn && e.kind != cleanUp, "the process is still alive")
		w.require(w.alive || e.kind != terminate && e.kind != startProbes, "there is no process")
		report := event{generation: w.s.generation}
		switch e.kind {
		case runHook, cleanUp:
			report.kind = hookEnded
			w.owed = append(w.owed, report)
		case spawn:
			report.kind = spawnEnded
			w.owed = append(w.owed, report)
		case setTimer:
			report.kind = timerFired
			w.watching = append(w.watching, report)
		case startProbes:
			report.kind = probed
			w.watching = append(w.watching, report)
		case cancelWatch:
			w.late, w.watching = append(w.late, w.watching...), nil
		case terminate:
			w.doomed = true
		}
	}
	status := w.s.status()
	w.require(!status.State.Idle() || len(w.owed) == 0, "idle with work in progress")
	w.require(status.State != Running || w.alive, "running with no process")
	w.require(status.State != Failed || status.LastError != "", "failed with no reason")
	w.require(!w.stopped || !status.State.Active(), "active after a stop")
	w.require(status.Retries <= w.spec.Restart.MaxRetries, "over the budget")
	if over, err := w.s.answer(Complete); over && err == nil {
		w.require(w.alive && status.Complete, "a dead or unfinished start passed")
	}
}

// deliver makes one of the reports in a list, with a random result.
func (w *world) deliver(list *[]event, i int) {
	e := (*list)[i]
	if e.kind != probed || list == &w.late {
		*list = slices.Delete(*list, i, i+1)
	}
	if w.r.IntN(4) == 0 || e.kind == probed && w.r.IntN(2) == 0 {
		e.err = errBad
	}
	e.exit.Code = w.r.IntN(2)
	if e.kind == probed && w.r.IntN(10) == 0 {
		e.kind = woke
	}
	w.apply(e)
}

// crash replaces the supervisor, which has stored its latest status.
func (w *world) crash() {
	earlier := w.s.status()
	w.history = append(w.history, "adopted")
	w.s, w.late, w.watching, w.hooks = state{}, nil, nil, map[HookName]int{}
	effects := w.s.adopt(w.spec, earlier)
	w.owed = []event{{kind: exited, generation: w.s.generation}}
	w.carryOut(effects)
}

// settle makes only the reports that are sure to come, until every wait is over.
func (w *world) settle() {
	waits := []Stage{Prepared, Spawned, Ready, Complete}
	if w.stopped {
		waits = append(waits, Down)
	}
	for range 500 {
		if waits = slices.DeleteFunc(waits, func(stage Stage) bool { over, _ := w.s.answer(stage); return over }); len(waits) == 0 {
			return
		}
		if i := slices.IndexFunc(w.owed, func(e event) bool { return e.kind != exited || w.doomed }); i >= 0 {
			w.deliver(&w.owed, i)
		} else {
			w.require(len(w.watching) > 0, fmt.Sprint("nothing will end the waits for ", waits))
			w.deliver(&w.watching, w.r.IntN(len(w.watching)))
		}
	}
	w.require(false, "the waits go on for ever")
}

func TestRandomEventsKeepTheInvariants(t *testing.T) {
	reached := map[phase]bool{}
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		hooks := slices.DeleteFunc(slices.Clone(allHooks), func(HookName) bool { return r.IntN(2) == 0 })
		w := &world{T: t, r: r, spec: defaultSpec([]Policy{"never", OnFailure, Always}[r.IntN(3)], hooks...), hooks: map[HookName]int{}}
		w.spec.Restart.MaxRetries, w.spec.Check.UnhealthyAfter, w.spec.Check.ResetAfter = r.IntN(4), 1+r.IntN(2), 1+r.IntN(3)
		for range r.IntN(150) {
			list := []*[]event{&w.owed, &w.owed, &w.watching, &w.watching, &w.watching, &w.late}[r.IntN(6)]
			switch n := r.IntN(40); {
			case n == 0:
				w.apply(event{kind: stopRequested})
			case n == 1 && w.alive:
				w.crash()
			case n < 6:
				w.apply(event{kind: startRequested, spec: w.spec})
			case len(*list) > 0:
				w.deliver(list, r.IntN(len(*list)))
			}
			reached[w.s.phase] = true
		}
		w.settle()
	}
	if len(reached) != int(cleaningUp)+1 {
		t.Errorf("only the phases %v were reached", reached)
	}
}

func TestAServiceThatMayFinishMeetsItsWaitsOnlyByEndingWell(t *testing.T) {
	spec := defaultSpec(OnFailure)
	spec.MayFinish, spec.Restart.MaxRetries = true, 0
	for events, met := range map[string]bool{"exit0": true, "probeOK exit0": true, "exit1": false, "stop exit0": false} {
		var s state
		feed(&s, spec, "start spawnOK "+events+" hookOK", 0)
		if over, err := s.answer(Complete); !over || (err == nil) != met || s.Finished != met {
			t.Errorf("after %s the answer is %v, %v", events, over, err)
		}
	}
}
