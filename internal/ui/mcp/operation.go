package mcp

import (
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/stack"
	"devctl/runner"
	"devctl/sys/prose"
)

const (
	// heartbeat keeps a client that resets its timeout on progress waiting for a silent task.
	heartbeat = 10 * time.Second
	maxNodes  = 200
)

// An operation is the runner.Observer of one call. It keeps the tasks' output for the
// result, and sends events as progress to a client that asked for that.
type operation struct {
	*call
	progress chan string
	done     chan struct{}
	sending  sync.WaitGroup

	mu       sync.Mutex
	outputs  map[string]*tail
	warnings []string
}

type operationResult struct {
	exitStatus
	Nodes       []nodeResult       `json:"nodes"`
	Omitted     int                `json:"omitted,omitempty" jsonschema:"So many nodes are left out, failed ones last."`
	Warnings    []string           `json:"warnings,omitempty"`
	ServiceLogs []stack.ServiceLog `json:"service_logs,omitempty" jsonschema:"What the services logged while a task that needed them failed."`
	Audit       []taskAudit        `json:"audit,omitempty" jsonschema:"The tasks that used undeclared files, or could not be checked."`
	Scheduled   []string           `json:"scheduled,omitempty"`
	Status      *stack.Status      `json:"status,omitempty"`
}

type taskAudit struct {
	Task      string   `json:"task"`
	Place     string   `json:"place"`
	Unchecked string   `json:"unchecked,omitempty"`
	Files     string   `json:"files,omitempty" jsonschema:"The first of those that it doesn't declare."`
	Lines     []string `json:"lines,omitempty" jsonschema:"The task's keys as they should be, in TOML."`
}

type nodeResult struct {
	Node      string       `json:"node"`
	Kind      runner.Kind  `json:"kind"`
	State     runner.State `json:"state"`
	Detail    string       `json:"detail,omitempty"`
	Seconds   float64      `json:"seconds"`
	Output    string       `json:"output,omitempty" jsonschema:"A task's stdout and stderr."`
	Truncated bool         `json:"truncated,omitempty" jsonschema:"Only the end of the output is given."`
}

// newOperation must be followed by close, before the call returns.
func (c *call) newOperation() *operation {
	op := &operation{call: c, progress: make(chan string, 256), done: make(chan struct{}), outputs: map[string]*tail{}}
	if c.request.Params.GetProgressToken() != nil {
		op.sending.Go(op.sendProgress)
	}
	return op
}

func (op *operation) close() {
	close(op.done)
	op.sending.Wait()
}

func (op *operation) console() stack.Console { return stack.Console{Observer: op, Signals: op.Signals} }

// sendProgress has a goroutine of its own, so that a slow client holds up no task.
func (op *operation) sendProgress() {
	notification := sdk.ProgressNotificationParams{ProgressToken: op.request.Params.GetProgressToken()}
	for {
		select {
		case message := <-op.progress:
			notification.Message = op.mask()(message)
		case <-time.After(heartbeat):
		case <-op.done:
			if len(op.progress) == 0 {
				return
			}
			continue
		}
		notification.Progress++
		if op.request.Session.NotifyProgress(op.ctx, new(notification)) != nil {
			return
		}
	}
}

func (op *operation) Event(e runner.Event) {
	if e.State == runner.Warning {
		op.mu.Lock()
		op.warnings = append(op.warnings, joined(e.Node, e.Detail))
		op.mu.Unlock()
	}
	state := string(e.State)
	if e.Kind == stack.StopNode && e.State == runner.Done {
		state = "stopped"
	} else if e.Kind == stack.StopNode {
		state = "stopping"
	}
	select {
	case op.progress <- joined(e.Node, state, e.Detail):
	default: // the result tells it all
	}
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func (op *operation) Output(node string, _ bool, lines []byte) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.outputs[node] == nil {
		op.outputs[node] = &tail{}
	}
	_, _ = op.outputs[node].Write(lines)
}

func (*operation) Lend(string) (giveBack func()) { return func() {} }

// result builds the tool's result within maxNodes and maxOutput. Failed nodes get room
// first, then the latest, which are the goals.
func (op *operation) result(outcome stack.Outcome, err error) *operationResult {
	_ = op.learnSecrets()
	mask := op.mask()
	op.mu.Lock()
	defer op.mu.Unlock()
	result := &operationResult{exitStatus: exitStatusOf(err, mask), Nodes: []nodeResult{}, Warnings: mask.each(op.warnings), ServiceLogs: outcome.ServiceLogs}
	for _, a := range outcome.Audit {
		if a.Failed() || a.Blind {
			files := prose.List(slices.Concat(a.Read, a.Written, a.Removed), 20)
			result.Audit = append(result.Audit, taskAudit{a.Task, a.Place, a.Unchecked, mask(files), mask.each(a.Lines)})
		}
	}
	if outcome.Status != nil {
		result.Status = mask.status(outcome.Status)
	}
	var failed, others []int
	for i, node := range slices.Backward(outcome.Nodes) {
		if node.State == runner.Failed {
			failed = append(failed, i)
		} else {
			others = append(others, i)
		}
	}
	chosen := slices.Concat(failed, others)
	result.Omitted = max(0, len(chosen)-maxNodes)
	room, nodes := maxOutput, map[int]nodeResult{}
	for rank, i := range chosen[:len(chosen)-result.Omitted] {
		t := outcome.Nodes[i]
		node := nodeResult{Node: t.Node, Kind: t.Kind, State: t.State, Detail: mask(t.Detail), Seconds: float64(t.End.Sub(t.Start).Milliseconds()) / 1000}
		if output := op.outputs[t.Node]; output != nil {
			sharing := max(1, min(len(failed), maxNodes)-rank)
			node.Output, node.Truncated = output.last(mask, room/sharing)
			room -= len(node.Output)
		}
		nodes[i] = node
	}
	for i := range outcome.Nodes {
		if node, kept := nodes[i]; kept {
			result.Nodes = append(result.Nodes, node)
		}
	}
	return result
}
