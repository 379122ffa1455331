package board

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"devctl/runner"
)

// An operation is one Request being carried out. The log's mutex guards its Run, but
// for the fields that begin sets once.
type operation struct {
	Run
	cancel    context.CancelCauseFunc
	confirmed chan struct{} // closed by a yes to its Question
}

// An operationLog records a board's operations. It is safe for concurrent use.
type operationLog struct {
	mu           sync.Mutex
	operations   []*operation
	edits        int
	lastNumber   int
	lastQuestion int
	closed       bool
	running      sync.WaitGroup
}

// A logCopy is a copy of an operationLog at one moment.
type logCopy struct {
	operations []Run
	edits      int // a later copy with as many is the same
}

func (l *operationLog) copy() logCopy {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := logCopy{edits: l.edits}
	for _, op := range l.operations {
		c.operations = append(c.operations, op.Run)
	}
	return c
}

// idFor gives the ID of the Run that has an id in the history.
func (c logCopy) idFor(recordID string) string {
	for _, op := range c.operations {
		if op.recordID == recordID && recordID != "" {
			return op.ID
		}
	}
	return recordID
}

func (l *operationLog) begin(name, title string) (context.Context, *operation, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, nil, errors.New("the dashboard is closing")
	} else if slices.ContainsFunc(l.operations, func(op *operation) bool { return op.Title == title && op.InProgress() }) {
		return nil, nil, fmt.Errorf("%s is already in progress", title)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	l.lastNumber++
	l.edits++
	op := &operation{cancel: cancel, Run: Run{
		ID: "op-" + strconv.Itoa(l.lastNumber), Operation: l.lastNumber, Title: title, Name: name, State: runner.Running, Start: time.Now(),
	}}
	l.operations = slices.DeleteFunc(append(l.operations, op), func(old *operation) bool {
		return !old.InProgress() && old.Operation <= op.Operation-maxRuns
	})
	l.running.Add(1)
	return ctx, op, nil
}

func (l *operationLog) edit(op *operation, change func(*Run)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&op.Run)
	l.edits++
}

func (l *operationLog) recordOf(op *operation) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return op.recordID
}

// owns reports whether a run of the history is one of these operations.
func (l *operationLog) owns(recordID string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.operations, func(op *operation) bool { return op.recordID == recordID })
}

func (l *operationLog) end(op *operation, state runner.State, detail string) {
	l.edit(op, func(run *Run) { run.State, run.Detail, run.End, run.Question = state, detail, time.Now(), Question{} })
	op.cancel(nil)
	l.running.Done()
}

// ask gives an operation a question, and returns what a yes closes.
func (l *operationLog) ask(op *operation, text string) <-chan struct{} {
	confirmed := make(chan struct{})
	l.edit(op, func(run *Run) {
		l.lastQuestion++
		run.Question, op.confirmed = Question{l.lastQuestion, text}, confirmed
	})
	return confirmed
}

func (l *operationLog) confirm(question int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, op := range l.operations {
		if op.Question.ID == question && question != 0 {
			op.Question = Question{}
			close(op.confirmed)
			l.edits++
		}
	}
}

var errCancelled = errors.New("cancelled from the dashboard")

func (l *operationLog) cancel(number int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, op := range l.operations {
		if op.Operation == number {
			op.cancel(errCancelled)
		}
	}
}

func (l *operationLog) close() {
	l.mu.Lock()
	l.closed = true
	for _, op := range l.operations {
		op.cancel(errCancelled)
	}
	l.mu.Unlock()
	l.running.Wait()
}
