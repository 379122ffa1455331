package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/runner"
	"devctl/runner/history"
	"devctl/sys/prose"
)

const (
	// maxRuns is how many runs are listed, beside older ones that are in progress or gave
	// a task its state.
	maxRuns = 50

	maxWarnings = 10
)

// The states that the runner lacks.
const (
	queued      runner.State = "queued"  // a goal whose turn is yet to come
	notRun      runner.State = "not run" // a goal whose run ended before its turn
	interrupted runner.State = history.Interrupted
)

// A Run is an operation of this board, or a run, up or restart by any other command.
type Run struct {
	ID string `json:"id"`
	// Operation is its number if it was begun here, and else 0. Only those can be cancelled.
	Operation int          `json:"operation,omitempty"`
	Title     string       `json:"title"`
	Name      string       `json:"name"`  // the Request's, if it was begun here
	State     runner.State `json:"state"` // running, done, failed, cancelled or interrupted
	Tone      Tone         `json:"tone"`
	Detail    string       `json:"detail"`
	Warnings  []string     `json:"warnings,omitempty"`
	Start     time.Time    `json:"start"`
	End       time.Time    `json:"end,omitzero"`
	// Question, if set, holds it up until Confirm or Cancel.
	Question Question `json:"question,omitzero"`

	recordID string // in the history, or "" if it has walked no plan
}

// InProgress reports whether it has yet to end.
func (r Run) InProgress() bool { return r.State == runner.Running }

func (r *Run) mask(m masker) {
	r.Title, r.Detail, r.Question.Text, r.Warnings = m.text(r.Title), m.text(r.Detail), m.text(r.Question.Text), m.texts(r.Warnings)
}

// A Question is a task's `confirm`. No other of its board has its ID.
type Question struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

// runs merges the board's operations with the rest of the history.
func (s *stackState) runs() []Run {
	runs := append([]Run{}, s.log.operations...)
	for i := range runs {
		run := &runs[i]
		run.Tone = toneOf(run.State)
		if record, recorded := s.record(run.recordID); recorded && run.State == runner.Done {
			run.Detail = cmp.Or(run.Detail, remarkOn(record))
		}
	}
	cited := map[string]bool{}
	for _, verdict := range s.verdicts {
		cited[verdict.run] = true
	}
	for i, record := range s.records {
		if (i < maxRuns || record.State == history.Running || cited[record.ID]) && s.log.idFor(record.ID) == record.ID {
			runs = append(runs, runOf(record))
		}
	}
	slices.SortStableFunc(runs, func(a, b Run) int { return b.Start.Compare(a.Start) })
	return runs
}

// record finds a run in the history.
func (s *stackState) record(id string) (history.Run, bool) {
	if i := slices.IndexFunc(s.records, func(record history.Run) bool { return record.ID == id }); i >= 0 {
		return s.records[i], true
	}
	return history.Run{}, false
}

func runOf(record history.Run) Run {
	title := record.Command + " " + prose.List(record.Goals, 3)
	if record.Command != "run" && len(record.Goals) > 3 {
		title = fmt.Sprintf("%s %d services", record.Command, len(record.Goals))
	}
	run := Run{ID: record.ID, Title: strings.TrimSpace(title), State: runner.State(record.State), Start: record.Start, End: endOf(record), recordID: record.ID}
	in := func(state runner.State) int {
		return slices.IndexFunc(record.Nodes, func(node history.Node) bool { return node.State == string(state) })
	}
	switch i := in(run.State); {
	case record.State == history.Passed:
		run.State, run.Detail = runner.Done, remarkOn(record)
	case i >= 0 && run.State != interrupted:
		run.Detail = labelled(record.Nodes[i].Node, record.Nodes[i].Detail)
	case record.State == history.Failed && in(runner.Cancelled) >= 0:
		run.State = runner.Cancelled
	case record.State == history.Failed:
		run.Detail = fmt.Sprintf("exit status %d", *record.ExitCode)
	}
	run.Tone = toneOf(run.State)
	return run
}

// remarkOn says how the goals of a run passed, if not simply by running: by a replay
// from the cache, say, or a skip.
func remarkOn(record history.Run) string {
	var remarks []string
	for _, node := range record.Nodes {
		if node.Kind == string(runner.TaskNode) && node.Detail != "" && slices.Contains(record.Goals, node.Node) {
			remarks = append(remarks, labelled(node.Node, node.Detail))
		}
	}
	return prose.List(remarks, 2)
}

// endOf is zero for a run in progress. For one that was killed, it is its last sign of life.
func endOf(record history.Run) (end time.Time) {
	switch {
	case record.End != nil:
		return *record.End
	case record.State == history.Running:
		return end
	}
	end = record.Start
	for _, node := range record.Nodes {
		end = later(end, node.End)
	}
	return end
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
