package board

import (
	"slices"
	"testing"
	"time"

	"devctl/internal/stack"
	"devctl/runner"
	"devctl/runner/history"
	"devctl/services"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func visit(name string, state runner.State, start, end int) history.Node {
	return history.Node{Node: name, Kind: string(runner.TaskNode), State: string(state), Start: second(start), End: second(end)}
}

// runOfTest has the goal "test", and unless it is running, ends with its last node.
func runOfTest(state string, start int, nodes ...history.Node) history.Run {
	run := history.Run{ID: second(start).String(), Command: "run", Goals: []string{"test"}, State: state, Start: second(start), Nodes: nodes}
	if state == history.Passed || state == history.Failed {
		run.End, run.ExitCode = new(second(start)), new(1)
		for _, node := range nodes {
			run.End = new(later(*run.End, node.End))
		}
	}
	return run
}

func TestAnEarlierSuccessNeverStandsForALaterRun(t *testing.T) {
	passed := runOfTest(history.Passed, 10, visit("test", runner.Done, 10, 11))
	for name, c := range map[string]struct {
		other history.Run
		want  runner.State
	}{
		"an earlier failure":      {runOfTest(history.Failed, 1, visit("test", runner.Failed, 1, 2)), runner.Done},
		"a failure":               {runOfTest(history.Failed, 20, visit("test", runner.Failed, 20, 21)), runner.Failed},
		"one that outlasted it":   {runOfTest(history.Failed, 1, visit("test", runner.Failed, 1, 30)), runner.Failed},
		"one that is still going": {runOfTest(history.Running, 1, visit("test", runner.Running, 1, 1)), runner.Running},
		"its turn is to come":     {runOfTest(history.Running, 20, visit("build", runner.Running, 20, 20)), queued},
		"its turn never came":     {runOfTest(history.Failed, 20), notRun},
		"a killed run":            {runOfTest(history.Interrupted, 20, visit("test", interrupted, 20, 20)), interrupted},
		"one file of several": {
			runOfTest(history.Failed, 20, visit("test[a]", runner.Failed, 20, 21), visit("test[b]", runner.Done, 20, 22)), runner.Failed,
		},
		"files yet to come": {runOfTest(history.Running, 20, visit("test[a]", runner.Done, 20, 21)), queued},
	} {
		records := []history.Run{passed, c.other}
		slices.SortFunc(records, func(a, b history.Run) int { return b.Start.Compare(a.Start) })
		if got := verdictsOf(records)["test"].state; got != c.want {
			t.Errorf("after %s it is %q, want %q", name, got, c.want)
		}
	}
}

func TestTheStartUpOutlastsRunsThatLaunchNothing(t *testing.T) {
	service := func(state runner.State, start, end int) history.Node {
		node := visit("api", state, start, end)
		node.Kind = string(runner.ServiceNode)
		return node
	}
	up := runOfTest(history.Passed, 1, visit("build", runner.Done, 1, 3), visit("lint", runner.Done, 1, 2), service(runner.Done, 3, 5))
	up.Command, up.Goals = "up", []string{"api"}
	state := stackState{
		status:  &stack.Status{Services: []stack.ServiceStatus{{Name: "api", PID: 1, StartedAt: second(3), ReadyAt: second(5)}}},
		records: []history.Run{runOfTest(history.Passed, 9, service(runner.Skipped, 9, 9), visit("test", runner.Done, 9, 10)), up},
	}
	timeline := state.snapshot(masker{}).Timeline("")
	var critical []string
	for _, bar := range timeline.Bars {
		if bar.Critical {
			critical = append(critical, bar.Node)
		}
	}
	if timeline.Title != "up api" || !slices.Equal(critical, []string{"build", "api"}) {
		t.Errorf("it is of %q, with the critical path %q", timeline.Title, critical)
	}
	short := Timeline{Bars: []Bar{{Timing: stack.Timing{Start: second(1), End: second(9)}}, timeline.Bars[0]}}.Longest(1)
	if short.Bars[0].Node != "build" {
		t.Errorf("cut short, it has %+v in place of the critical path", short.Bars)
	}
	state.status.Services[0].StartedAt, state.status.Services[0].ReadyAt = second(20), second(21)
	if timeline := state.snapshot(masker{}).Timeline(""); len(timeline.Bars) != 1 || !timeline.Bars[0].Start.Equal(second(20)) {
		t.Errorf("after a crash and a new launch it is %+v", timeline)
	}
}

func TestASkipIsGreenOnlyOverASuccess(t *testing.T) {
	skip := runOfTest(history.Passed, 30, visit("test", runner.Skipped, 30, 30))
	skip.Nodes[0].Detail = "not affected"
	passed := runOfTest(history.Passed, 10, visit("test", runner.Done, 10, 11))
	failed := runOfTest(history.Failed, 20, visit("test", runner.Failed, 20, 21))
	for name, c := range map[string]struct {
		records []history.Run
		want    Tone
	}{
		"nothing":   {[]history.Run{skip}, Idle},
		"a success": {[]history.Run{skip, passed}, Good},
		"a failure": {[]history.Run{skip, failed, passed}, Idle},
	} {
		if got := verdictsOf(c.records)["test"].tone(); got != c.want {
			t.Errorf("after %s it is %q, want %q", name, got, c.want)
		}
	}
}

func TestADatabaseIsOfferedNoLink(t *testing.T) {
	for port, want := range map[string]string{"sql": "", "http": "http://localhost:1"} {
		service := stack.ServiceStatus{State: services.Running, DataServer: true, Ports: map[string]int{port: 1}, BrowserURL: "http://localhost:1"}
		if got := serviceNode(service, usageSample{}).BrowserURL; got != want {
			t.Errorf("with the port %s, its link is %q", port, got)
		}
	}
}
