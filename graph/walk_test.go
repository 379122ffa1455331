package graph

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/semaphore"
)

var errBroken = errors.New("broken")

// A scenario is a walk in which each visit takes some seconds (1 if unset), and
// says after the first that it has started.
type scenario struct {
	graph    string
	seconds  map[string]int
	fails    string
	aborts   bool // a failure cancels the walk
	doomed   string
	slots    int64
	weights  map[string]int64 // 1 if unset
	timeline string           // for each node: from-to, ! for an error; - if it wasn't visited
}

func (s scenario) walk(t *testing.T) string {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	began, spans := time.Now(), sync.Map{}
	now := func() int { return int(time.Since(began).Seconds()) }
	walker := Walker{Doomed: map[string]error{s.doomed: errBroken}, Visit: func(ctx context.Context, name string, started func()) error {
		from := now()
		defer func() { spans.Store(name, fmt.Sprintf("%d-%d", from, now())) }()
		for second := range max(1, s.seconds[name]) {
			if second > 0 {
				started()
			}
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		if name != s.fails {
			return nil
		}
		if s.aborts {
			synctest.Wait()
			cancel()
		}
		return errBroken
	}}
	if s.slots > 0 {
		walker.Slots = semaphore.NewWeighted(s.slots)
		walker.Weight = func(name string) int64 {
			if weight, ok := s.weights[name]; ok {
				return weight
			}
			return 1
		}
	}
	g := parse(s.graph)
	outcomes := g.Walk(ctx, walker)
	var timeline []string
	for _, name := range g.Names() {
		span, visited := spans.LoadOrStore(name, "-")
		if outcome := outcomes[name]; outcome.Err != nil {
			span = fmt.Sprint(span, "!")
		} else if outcome.Succeeded != visited {
			t.Errorf("%s has the outcome %+v", name, outcome)
		}
		timeline = append(timeline, fmt.Sprint(name, " ", span))
	}
	synctest.Wait()
	if s.slots > 0 && !walker.Slots.TryAcquire(s.slots) {
		t.Error("a slot is still taken")
	}
	return strings.Join(timeline, ", ")
}

func TestWalk(t *testing.T) {
	for name, s := range map[string]scenario{
		"no barrier between waves": {graph: "slow; a; b: a; end: slow b", seconds: map[string]int{"slow": 9},
			timeline: "slow 0-9, a 0-1, b 1-2, end 9-10"},
		"an edge given twice": {graph: "a; b: a a ~a ?a", seconds: map[string]int{"a": 3}, timeline: "a 0-3, b 3-4"},
		"one slot keeps the order": {graph: "a; b; c: a; d", slots: 1,
			timeline: "a 0-1, b 1-2, c 3-4, d 2-3"},
		"no weight, no wait": {graph: "a; b; service", slots: 1, weights: map[string]int64{"service": 0},
			timeline: "a 0-1, b 1-2, service 0-1"},
		"a heavy node isn't overtaken": {graph: "a; heavy; b; c", slots: 2, weights: map[string]int64{"heavy": 2},
			timeline: "a 0-1, heavy 1-2, b 2-3, c 2-3"},
		"a failure blocks only what needs it": {graph: "a; b: a; c: b; d: ?a; e: ?c; other", fails: "a",
			timeline: "a 0-1!, b -, c -, d 1-2, e 1-2, other 0-1"},
		"order holds across a blocked node": {graph: "a; slow; b: a slow; c: ?b", fails: "a", seconds: map[string]int{"slow": 5},
			timeline: "a 0-1!, slow 0-5, b -, c 5-6"},
		"doomed": {graph: "a; b: a; c: b; d: ?b", doomed: "b",
			timeline: "a 0-1, b -!, c -, d 1-2"},
		"started is enough": {graph: "db; eager: ~db; patient: db", seconds: map[string]int{"db": 5},
			timeline: "db 0-5, eager 1-2, patient 5-6"},
		"success implies started":  {graph: "a; b: ~a", timeline: "a 0-1, b 1-2"},
		"failure before the start": {graph: "a; b: ~a", fails: "a", timeline: "a 0-1!, b -"},
		"failure after the start": {graph: "a; slow; b: ~a slow", fails: "a", seconds: map[string]int{"a": 2, "slow": 4},
			timeline: "a 0-2!, slow 0-4, b 4-5"},
		"cancelling starts nothing new": {graph: "a; slow; queued; later: ?a", fails: "a", aborts: true, slots: 2, seconds: map[string]int{"slow": 9},
			timeline: "a 0-1!, slow 0-1!, queued -, later -"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { want(t, "the timeline", s.walk(t), s.timeline) })
		})
	}
}

func TestWalkOfNothing(t *testing.T) {
	want(t, "the outcome", new(Graph).Walk(t.Context(), Walker{}), "map[]")
}

func TestWalkKeepsItsPromisesInRandomGraphs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(4, 4))
		for range 1000 {
			g, slots := randomGraph(r, Needs, After), 1+r.IntN(4)
			takes, fails, doomed := map[string]time.Duration{}, map[string]error{}, map[string]error{}
			for _, name := range g.names {
				takes[name] = time.Duration(r.IntN(4)) * time.Second
				switch r.IntN(10) {
				case 0:
					fails[name] = errBroken
				case 1:
					doomed[name] = errBroken
				}
			}
			var mu sync.Mutex
			visits, active := map[string]int{}, map[string]bool{}
			outcomes := g.Walk(t.Context(), Walker{
				Doomed: doomed, Slots: semaphore.NewWeighted(int64(slots)), Weight: func(string) int64 { return 1 },
				Visit: func(_ context.Context, name string, _ func()) error {
					mu.Lock()
					for other := range active {
						if len(active) == slots || follows(g, name, other) || follows(g, other, name) {
							t.Errorf("%s began beside %v in %v, with %d slots", name, active, g.edges, slots)
						}
					}
					visits[name]++
					active[name] = true
					mu.Unlock()
					time.Sleep(takes[name])
					mu.Lock()
					defer mu.Unlock()
					delete(active, name)
					return fails[name]
				},
			})
			for _, name := range g.names {
				due := 1
				for _, e := range g.Edges(name) {
					if e.Kind == Needs && !outcomes[e.To].Succeeded {
						due = 0
					}
				}
				if doomed[name] != nil {
					due = 0
				}
				if visits[name] != due || outcomes[name].Succeeded != (due == 1 && fails[name] == nil) {
					t.Fatalf("%s had %d visits and %+v in %v", name, visits[name], outcomes[name], g.edges)
				}
			}
		}
	})
}
