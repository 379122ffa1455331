package board

import (
	"cmp"
	"math"
	"slices"
	"time"

	"devctl/internal/stack"
	"devctl/runner"
	"devctl/runner/history"
	"devctl/services"
)

// maxBars keeps a task that runs for each of thousands of files from filling a timeline.
const maxBars = 100

// A Timeline is when each node of a run began and ended.
type Timeline struct {
	Title   string `json:"title"`
	Bars    []Bar  `json:"bars"`              // in the order in which they began
	Omitted int    `json:"omitted,omitempty"` // the shortest, if there are too many
}

// A Bar is one node of a Timeline. If that is still running, its End is now.
type Bar struct {
	stack.Timing
	Name string `json:"name"` // of its task or service
	Tone Tone   `json:"tone"`
}

// Timeline gives a run's, or for "" that of the start-up: the last run that launched a
// service, or if one has been launched since, each service's time from launch to ready.
func (s *Snapshot) Timeline(runID string) Timeline {
	run, _ := s.Run(runID)
	record, recorded := s.state.record(run.recordID)
	if runID == "" {
		record, recorded = s.state.startUp()
		run, _ = s.Run(s.state.log.idFor(record.ID))
	}
	timeline := Timeline{Title: run.Title, Bars: []Bar{}}
	var timings []stack.Timing
	switch {
	case recorded:
		timeline.Title = cmp.Or(run.Title, s.masker.text(runOf(record).Title))
		timings = timingsOf(record, s.Time)
	case runID == "":
		timeline.Title, timings = "from launch to ready", s.state.launches(s.Time)
	}
	for _, timing := range timings {
		timeline.Bars = append(timeline.Bars, Bar{timing, configName(timing.Node), toneOf(timing.State)})
	}
	timeline = timeline.Longest(maxBars)
	if recorded && record.State != history.Running {
		s.state.markCritical(timeline.Bars)
	}
	for i := range timeline.Bars {
		bar := &timeline.Bars[i]
		bar.Node, bar.Detail = s.masker.text(bar.Node), s.masker.text(bar.Detail)
		if bar.State == runner.Skipped {
			bar.Tone = Idle
		}
	}
	return timeline
}

// Longest returns a timeline with at most n of the bars: the failures, the critical path, and then the longest.
func (t Timeline) Longest(n int) Timeline {
	t.Bars = slices.Clone(t.Bars)
	if len(t.Bars) > n {
		slices.SortStableFunc(t.Bars, func(a, b Bar) int { return cmp.Compare(importance(b), importance(a)) })
		t.Bars, t.Omitted = t.Bars[:n], t.Omitted+len(t.Bars)-n
	}
	slices.SortStableFunc(t.Bars, func(a, b Bar) int { return a.Start.Compare(b.Start) })
	return t
}

func importance(bar Bar) time.Duration {
	took := bar.End.Sub(bar.Start)
	switch {
	case bar.State == runner.Failed:
		return math.MaxInt64
	case bar.Critical:
		return math.MaxInt64/2 + took
	}
	return took
}

func (s *stackState) startUp() (history.Run, bool) {
	launched := func(node history.Node) bool {
		return node.Kind == string(runner.ServiceNode) && node.State != string(runner.Skipped) && node.State != string(runner.Blocked)
	}
	for _, record := range s.records {
		if slices.ContainsFunc(record.Nodes, launched) {
			end := endOf(record)
			since := func(service stack.ServiceStatus) bool { return service.StartedAt.After(end) }
			return record, end.IsZero() || !slices.ContainsFunc(s.status.Services, since)
		}
	}
	return history.Run{}, false
}

// timingsOf leaves out the services that were up already, and their hooks, which would
// bury the work.
func timingsOf(record history.Run, now time.Time) (timings []stack.Timing) {
	for _, node := range record.Nodes {
		timing := stack.Timing{Node: node.Node, Kind: runner.Kind(node.Kind), State: runner.State(node.State), Detail: node.Detail, Start: node.Start, End: node.End}
		if timing.State == runner.Running {
			timing.End = now
		}
		if timing.State != runner.Skipped || timing.Kind == runner.TaskNode {
			timings = append(timings, timing)
		}
	}
	return timings
}

func (s *stackState) launches(now time.Time) (timings []stack.Timing) {
	for _, service := range s.status.Services {
		timing := stack.Timing{Node: service.Name, Kind: runner.ServiceNode, Start: service.StartedAt, End: service.ReadyAt, State: runner.Done}
		if service.State == services.Starting {
			timing.State, timing.End = runner.Running, now
		}
		if service.PID != 0 && !timing.End.Before(timing.Start) {
			timings = append(timings, timing)
		}
	}
	return timings
}

// markCritical goes from the node that ended last, back through whichever kept it
// waiting longest. The history has no edges, so the config's are used; a node that
// began late for none of them was waiting for its turn.
func (s *stackState) markCritical(bars []Bar) {
	latest := func(counts func(Bar) bool) (last *Bar) {
		for i, bar := range bars {
			if !bar.Critical && bar.State != runner.Blocked && counts(bar) && (last == nil || bar.End.After(last.End)) {
				last = &bars[i]
			}
		}
		return last
	}
	for at := latest(func(Bar) bool { return true }); at != nil; {
		at.Critical = true
		needs := []string{at.Name}
		if s.config != nil && s.config.Graph.Has(needs[0]) {
			needs = append(needs, s.config.Graph.Reach(needs, nil)...)
		}
		start := at.Start
		before := func(other Bar) bool { return !other.End.After(start) }
		needed := func(other Bar) bool { return before(other) && slices.Contains(needs, other.Name) }
		worked := func(other Bar) bool { return before(other) && other.State != runner.Skipped }
		at = cmp.Or(latest(needed), latest(worked))
	}
}
