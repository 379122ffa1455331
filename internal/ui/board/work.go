package board

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"devctl/internal/stack"
	"devctl/runner"
)

// remembered is how many operations are listed, unless more are in progress.
const remembered = 20

// An Operation is one Request being carried out.
type Operation struct {
	ID     int          `json:"id"`
	Title  string       `json:"title"`
	Name   string       `json:"name"`  // the Request's
	State  runner.State `json:"state"` // running, done, failed or cancelled
	Detail string       `json:"detail"`
	Start  time.Time    `json:"start"`
	End    time.Time    `json:"end,omitzero"`
}

type operation struct {
	Operation
	cancel context.CancelCauseFunc
	nodes  []stack.Timing
	index  map[string]int // into nodes
	busy   map[string]int // how many nodes are running, by declared name
}

// work is the record of a board's operations.
type work struct {
	mu         sync.Mutex
	operations []*operation
	lastID     int
	lastWalk   *operation              // the last to visit a node
	visits     map[string]stack.Timing // the last of each task and recipe
	closed     bool
	running    sync.WaitGroup
}

// A report is a copy of the record.
type report struct {
	operations []Operation
	visits     map[string]stack.Timing
	walk       Operation
	nodes      []stack.Timing // the walk's
}

func (w *work) report() report {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := report{visits: maps.Clone(w.visits)}
	for _, op := range w.operations {
		r.operations = append(r.operations, op.Operation)
	}
	if w.lastWalk != nil {
		r.walk, r.nodes = w.lastWalk.Operation, slices.Clone(w.lastWalk.nodes)
	}
	return r
}

func (w *work) begin(request Request) (context.Context, *operation, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	title := request.title()
	if w.closed {
		return nil, nil, errors.New("the dashboard is closing")
	} else if slices.ContainsFunc(w.operations, func(op *operation) bool { return op.Title == title && op.State == runner.Running }) {
		return nil, nil, fmt.Errorf("%s is already in progress", title)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	w.lastID++
	op := &operation{
		Operation: Operation{ID: w.lastID, Title: title, Name: request.Name, State: runner.Running, Start: time.Now()},
		cancel:    cancel, index: map[string]int{}, busy: map[string]int{},
	}
	w.operations = slices.DeleteFunc(append(w.operations, op), func(old *operation) bool {
		return old.State != runner.Running && old.ID <= op.ID-remembered
	})
	w.running.Add(1)
	return ctx, op, nil
}

func (w *work) note(op *operation, e runner.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case e.State != runner.Running:
	case e.Node == op.Name:
		op.Detail = e.Detail
	default:
		op.Detail = strings.TrimSuffix(e.Node+": "+e.Detail, ": ")
	}
	if e.Kind == stack.StopNode {
		return
	}
	i, seen := op.index[e.Node]
	if !seen {
		i, op.index[e.Node] = len(op.nodes), len(op.nodes)
		op.nodes = append(op.nodes, stack.Timing{Node: e.Node, Kind: e.Kind, Start: e.Time})
	}
	node, name := &op.nodes[i], declared(e.Node)
	if node.State == runner.Running {
		op.busy[name]--
	}
	if e.State == runner.Running {
		op.busy[name]++
	}
	node.State, node.Detail, node.End = e.State, e.Detail, e.Time
	if w.lastWalk == nil || w.lastWalk.ID < op.ID {
		w.lastWalk = op
	}
	if e.Kind == runner.TaskNode || e.Kind == runner.RecipeNode {
		w.visited(op, name, *node)
	}
}

// visited sums up a task that may be several nodes, one for each file or params.
func (w *work) visited(op *operation, name string, node stack.Timing) {
	if w.visits == nil {
		w.visits = map[string]stack.Timing{}
	}
	if last := w.visits[name]; !last.Start.Before(op.Start) {
		if node.Start = last.Start; last.State == runner.Failed {
			return
		}
	}
	if op.busy[name] > 0 && node.State != runner.Failed {
		node.State = runner.Running
	}
	w.visits[name] = node
}

func (w *work) end(ctx context.Context, op *operation, nodes []stack.Timing, remark string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.running.Done()
	defer op.cancel(nil)
	op.End, op.nodes = time.Now(), nodes
	switch {
	case err == nil:
		op.State, op.Detail = runner.Done, remark
	case ctx.Err() != nil:
		op.State, op.Detail = runner.Cancelled, ""
	default:
		op.State, op.Detail = runner.Failed, err.Error()
	}
}

var errCancelled = errors.New("cancelled from the dashboard")

func (w *work) cancel(id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, op := range w.operations {
		if op.ID == id {
			op.cancel(errCancelled)
		}
	}
}

func (w *work) close() {
	w.mu.Lock()
	w.closed = true
	for _, op := range w.operations {
		op.cancel(errCancelled)
	}
	w.mu.Unlock()
	w.running.Wait()
}
