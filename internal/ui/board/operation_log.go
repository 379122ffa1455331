package board

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"devctl/internal/stack"
	"devctl/runner"
)

// maxOperations is how many operations are listed, unless more are in progress.
const maxOperations = 20

// An Operation is one Request being carried out.
type Operation struct {
	ID     int          `json:"id"`
	Title  string       `json:"title"`
	Name   string       `json:"name"`  // the Request's
	State  runner.State `json:"state"` // running, done, failed or cancelled
	Detail string       `json:"detail"`
	Start  time.Time    `json:"start"`
	End    time.Time    `json:"end,omitzero"`
	// Question, if set, holds it up until Confirm or Cancel.
	Question Question `json:"question,omitzero"`
}

// A Question is a task's `confirm`. No other of its board has its ID.
type Question struct {
	ID   int    `json:"id"`
	Text string `json:"text"`
}

type operation struct {
	Operation
	cancel    context.CancelCauseFunc
	confirmed chan struct{} // closed by a yes to its Question
	nodes     []stack.Timing
	index     map[string]int // into nodes
	busy      map[string]int // how many nodes are running, by declared name
}

// An operationLog records a board's operations. It is safe for concurrent use.
type operationLog struct {
	mu           sync.Mutex
	operations   []*operation
	lastID       int
	lastQuestion int
	lastWalk     *operation              // the newest operation that has run a node
	visits       map[string]stack.Timing // the last of each task and recipe
	closed       bool
	running      sync.WaitGroup
}

// A logCopy is a copy of an operationLog at one moment.
type logCopy struct {
	operations []Operation
	visits     map[string]stack.Timing
	walk       Operation
	nodes      []stack.Timing // those of lastWalk
}

func (l *operationLog) copy() logCopy {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := logCopy{visits: maps.Clone(l.visits)}
	for _, op := range l.operations {
		r.operations = append(r.operations, op.Operation)
	}
	if l.lastWalk != nil {
		r.walk, r.nodes = l.lastWalk.Operation, slices.Clone(l.lastWalk.nodes)
	}
	return r
}

func (l *operationLog) begin(name, title string) (context.Context, *operation, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, nil, errors.New("the dashboard is closing")
	} else if slices.ContainsFunc(l.operations, func(op *operation) bool { return op.Title == title && op.State == runner.Running }) {
		return nil, nil, fmt.Errorf("%s is already in progress", title)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	l.lastID++
	op := &operation{
		Operation: Operation{ID: l.lastID, Title: title, Name: name, State: runner.Running, Start: time.Now()},
		cancel:    cancel, index: map[string]int{}, busy: map[string]int{},
	}
	l.operations = slices.DeleteFunc(append(l.operations, op), func(old *operation) bool {
		return old.State != runner.Running && old.ID <= op.ID-maxOperations
	})
	l.running.Add(1)
	return ctx, op, nil
}

func (l *operationLog) recordEvent(op *operation, e runner.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.State != runner.Running:
	case e.Node == op.Name:
		op.Detail = e.Detail
	case e.Detail == "":
		op.Detail = e.Node
	default:
		op.Detail = e.Node + ": " + e.Detail
	}
	if e.Kind == stack.StopNode {
		return
	}
	i, seen := op.index[e.Node]
	if !seen {
		i, op.index[e.Node] = len(op.nodes), len(op.nodes)
		op.nodes = append(op.nodes, stack.Timing{Node: e.Node, Kind: e.Kind, Start: e.Time})
	}
	node, name := &op.nodes[i], configName(e.Node)
	if node.State == runner.Running {
		op.busy[name]--
	}
	if e.State == runner.Running {
		op.busy[name]++
	}
	node.State, node.Detail, node.End = e.State, e.Detail, e.Time
	if l.lastWalk == nil || l.lastWalk.ID < op.ID {
		l.lastWalk = op
	}
	if e.Kind == runner.TaskNode || e.Kind == runner.RecipeNode {
		l.recordVisit(op, name, *node)
	}
}

// recordVisit merges a node's state into its task's. A task may be several nodes, one
// for each file or set of params.
func (l *operationLog) recordVisit(op *operation, name string, node stack.Timing) {
	if l.visits == nil {
		l.visits = map[string]stack.Timing{}
	}
	if last := l.visits[name]; !last.Start.Before(op.Start) {
		node.Start = last.Start
		if last.State == runner.Failed {
			return
		}
	}
	if op.busy[name] > 0 && node.State != runner.Failed {
		node.State = runner.Running
	}
	l.visits[name] = node
}

func (l *operationLog) end(ctx context.Context, op *operation, nodes []stack.Timing, remark string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.running.Done()
	defer op.cancel(nil)
	op.End, op.nodes, op.Question = time.Now(), nodes, Question{}
	switch {
	case err == nil:
		op.State, op.Detail = runner.Done, remark
	case ctx.Err() != nil:
		op.State, op.Detail = runner.Cancelled, ""
	default:
		op.State, op.Detail = runner.Failed, err.Error()
	}
}

// ask gives an operation a question, and returns what a yes closes.
func (l *operationLog) ask(op *operation, text string) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastQuestion++
	op.Question, op.confirmed = Question{l.lastQuestion, text}, make(chan struct{})
	return op.confirmed
}

func (l *operationLog) confirm(question int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, op := range l.operations {
		if op.Question.ID == question && question != 0 {
			op.Question = Question{}
			close(op.confirmed)
		}
	}
}

var errCancelled = errors.New("cancelled from the dashboard")

func (l *operationLog) cancel(id int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, op := range l.operations {
		if op.ID == id {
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
