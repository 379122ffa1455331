package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"devctl/graph"
)

// A recorder is an Observer that keeps the events.
type recorder struct {
	mu     sync.Mutex
	events []Event
}

func (r *recorder) Event(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

func (*recorder) Output(string, bool, []byte) {}
func (*recorder) Lend(string) func()          { return func() {} }

// last returns each node's last event that is no warning.
func (r *recorder) last() map[string]Event {
	last := map[string]Event{}
	for _, e := range r.events {
		if e.State != Warning {
			last[e.Node] = e
		}
	}
	return last
}

// A fake is a node that takes some seconds.
type fake struct {
	needs   string // names; "?" before one only orders, and "^" waits only for its start
	seconds int
	load    Load
	err     error
}

func (f fake) Traits() Traits { return Traits{Kind: TaskNode, Load: f.load} }

func (f fake) Visit(ctx context.Context, turn Turn) (Result, error) {
	turn.Progress("")
	turn.Started()
	select {
	case <-time.After(time.Duration(f.seconds) * time.Second):
		return Result{State: Done}, f.err
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	}
}

func (fake) Preview(context.Context, Turn) (Result, error) { return Result{State: WouldRun}, nil }

// walk runs fakes, whose names must sort dependencies first.
func walk(ctx context.Context, fakes map[string]fake, options Options) (*recorder, error) {
	var g graph.Graph
	nodes, events := map[string]Node{}, &recorder{}
	for _, name := range slices.Sorted(maps.Keys(fakes)) {
		g.Add(name)
		nodes[name] = fakes[name]
		for need := range strings.FieldsSeq(fakes[name].needs) {
			kind := map[byte]graph.EdgeKind{'?': graph.After, '^': graph.NeedsStarted}[need[0]]
			g.Add(name, graph.Edge{To: strings.TrimLeft(need, "?^"), Kind: kind})
		}
	}
	options.Observer = events
	return events, Run(ctx, &g, nodes, options)
}

func TestWalk(t *testing.T) {
	failing := map[string]fake{"a": {"", 1, OneJob, ExitError(7)}, "b": {"", 5, OneJob, nil}, "c": {"a", 1, OneJob, nil}, "d": {"?a b", 1, OneJob, nil}}
	contained := maps.Clone(failing)
	contained["a"] = fake{"", 1, OneJob, Contained{ExitError(7)}}
	for name, c := range map[string]struct {
		fakes   map[string]fake
		options Options
		want    string // how each node ended, and at which second
		status  int
	}{
		"no barrier": {
			map[string]fake{"a": {"", 1, OneJob, nil}, "b": {"", 5, OneJob, nil}, "c": {"a", 1, OneJob, nil}},
			Options{Jobs: 2}, "a done 1, b done 5, c done 2", 0,
		},
		"one job": {
			map[string]fake{"a": {"", 1, OneJob, nil}, "b": {"", 2, OneJob, nil}, "c": {"", 1, NoJob, nil}},
			Options{Jobs: 1}, "a done 1, b done 3, c done 1", 0,
		},
		"all jobs": {
			map[string]fake{"a": {"", 2, OneJob, nil}, "b": {"", 1, AllJobs, nil}, "c": {"", 1, OneJob, nil}},
			Options{Jobs: 4}, "a done 2, b done 3, c done 4", 0,
		},
		"started":    {map[string]fake{"a": {"", 9, NoJob, nil}, "b": {"^a", 1, OneJob, nil}}, Options{Jobs: 1}, "a done 9, b done 1", 0},
		"failure":    {failing, Options{Jobs: 2}, "a failed 1, b cancelled 1, c blocked 1", 7},
		"keep going": {failing, Options{Jobs: 2, KeepGoing: true}, "a failed 1, b done 5, c blocked 6, d done 6", 7},
		"contained":  {contained, Options{Jobs: 2}, "a failed 1, b done 5, c blocked 6, d done 6", 7},
		"doomed":     {failing, Options{Jobs: 2, Doomed: map[string]error{"a": errors.New("no")}}, "a failed 0, b done 5, c blocked 6, d done 6", 1},
		"dry":        {failing, Options{Jobs: 2, Dry: true}, "a would_run 0, b would_run 0, c would_run 0, d would_run 0", 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				events, err := walk(t.Context(), c.fakes, c.options)
				var got []string
				for name, e := range events.last() {
					got = append(got, fmt.Sprint(name, " ", e.State, " ", e.Time.Sub(began).Seconds()))
				}
				status := 0
				if report, ok := errors.AsType[*Report](err); ok {
					status = report.Status()
				}
				if slices.Sort(got); strings.Join(got, ", ") != c.want || status != c.status || (err == nil) != (status == 0) {
					t.Errorf("got %q and %v, want %s and status %d", got, err, c.want, c.status)
				}
			})
		})
	}
}

func TestAnInterruptIsTheErrorAndStartsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		interrupt := errors.New("interrupted")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, interrupt)
		defer cancel()
		events, err := walk(ctx, map[string]fake{"a": {"", 5, OneJob, nil}, "b": {"", 1, OneJob, nil}}, Options{Jobs: 1})
		if last := events.last(); !errors.Is(err, interrupt) || len(last) != 1 || last["a"].State != Cancelled {
			t.Errorf("got %v after %v", err, last)
		}
	})
}

// Whatever the graph, no node starts before what it needs has succeeded, the jobs
// are never exceeded, and the report accounts for each node that didn't succeed.
func TestRandomWalks(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			random, fakes := rand.New(rand.NewPCG(seed, 0)), map[string]fake{}
			for i := range 12 {
				f := fake{seconds: random.IntN(4), load: OneJob}
				for range min(i, random.IntN(3)) {
					f.needs += fmt.Sprintf(" %02d", random.IntN(i))
				}
				if random.IntN(12) == 0 {
					f.err = ExitError(1)
				}
				fakes[fmt.Sprintf("%02d", i)] = f
			}
			options := Options{Jobs: 1 + random.IntN(3), KeepGoing: seed%2 == 0}
			events, err := walk(t.Context(), fakes, options)
			done, running := map[string]bool{}, 0
			for _, e := range events.events {
				if e.State == Running {
					running++
					if running > options.Jobs || slices.ContainsFunc(strings.Fields(fakes[e.Node].needs), func(name string) bool { return !done[name] }) {
						t.Fatalf("seed %d: %s started too soon: %v", seed, e.Node, events.events)
					}
				} else if e.State != Blocked {
					running--
				}
				if e.State == Done {
					done[e.Node] = true
				}
			}
			accounted := len(done)
			if report, ok := errors.AsType[*Report](err); ok {
				accounted += len(report.Failures) + len(report.Blocked) + len(report.Cancelled)
			}
			if accounted != len(fakes) {
				t.Errorf("seed %d: %d are done, and the error is %v", seed, len(done), err)
			}
		})
	}
}
