package stack

import (
	"slices"
	"strings"
	"sync"
	"time"

	"devctl/graph"
	"devctl/runner"
	"devctl/runner/history"
)

// A Timing is how one node of a walk went.
type Timing struct {
	Node     string       `json:"node"`
	Kind     runner.Kind  `json:"kind"`
	State    runner.State `json:"state"`
	Detail   string       `json:"detail,omitempty"`
	Cached   bool         `json:"cached,omitempty"`
	Start    time.Time    `json:"start"`
	End      time.Time    `json:"end"`
	Critical bool         `json:"critical"` // it is on the chain that decided how long the walk took
}

// A stopwatch is an Observer that times and records the nodes on the way to another.
type stopwatch struct {
	runner.Observer
	recorder *history.Recorder // may be nil
	mu       sync.Mutex
	timings  []Timing
	index    map[string]int
}

func (s *stopwatch) Event(e runner.Event) {
	if e.State != runner.Warning {
		s.mu.Lock()
		i, seen := s.index[e.Node]
		if !seen {
			i, s.index[e.Node] = len(s.timings), len(s.timings)
			s.timings = append(s.timings, Timing{Node: e.Node, Kind: e.Kind, Start: e.Time})
		}
		s.timings[i].State, s.timings[i].Detail, s.timings[i].End = e.State, e.Detail, e.Time
		s.timings[i].Cached = e.Cached
		s.mu.Unlock()
	}
	if e.State != runner.Warning && s.recorder != nil {
		record(s.recorder, e)
	}
	s.Observer.Event(e)
}

// result marks the critical path: from the node that ended last, back through
// whichever dependency kept it waiting longest.
func (s *stopwatch) result(g *graph.Graph) []Timing {
	spent := s.spent(g)
	latest := func(names []string) (name string, last *Timing) {
		for _, candidate := range names {
			if timing := spent[candidate]; timing != nil && (last == nil || timing.End.After(last.End)) {
				name, last = candidate, timing
			}
		}
		return name, last
	}
	for name, timing := latest(g.Names()); timing != nil; {
		timing.Critical = true
		var before []string
		for _, edge := range g.Edges(name) {
			before = append(before, edge.To)
		}
		name, timing = latest(before)
	}
	slices.SortStableFunc(s.timings, func(a, b Timing) int { return a.Start.Compare(b.Start) })
	return s.timings
}

// spent gives the timing of each node that had its turn. For a task with `each`,
// that is the one of the last file that had work to do.
func (s *stopwatch) spent(g *graph.Graph) map[string]*Timing {
	spent := make(map[string]*Timing, len(g.Names()))
	for i := range s.timings {
		timing := &s.timings[i]
		switch name := timing.Node; {
		case timing.State == runner.Blocked:
		case g.Has(name) && spent[name] == nil:
			spent[name] = timing
		case !g.Has(name) && timing.State != runner.Skipped:
			name = nodeInGraph(g, name)
			if last := spent[name]; last == nil || timing.End.After(last.End) {
				spent[name] = timing
			}
		}
	}
	return spent
}

// nodeInGraph gives the node that an event's name belongs to. That of a task with
// `each` has the file after it.
func nodeInGraph(g *graph.Graph, name string) string {
	for name != "" && !g.Has(name) {
		name = name[:max(0, strings.LastIndexByte(name, '['))]
	}
	return name
}
