package mcp

import (
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/stack"
	"devctl/runner"
)

const (
	// heartbeat keeps a client that resets its timeout on progress waiting for a silent task.
	heartbeat = 10 * time.Second
	maxNodes  = 200
)

// A walk is the runner.Observer of one call: it keeps the tasks' output for the
// result, and sends events as progress to a client that asked for that.
type walk struct {
	*call
	progress chan string
	done     chan struct{}
	sending  sync.WaitGroup

	mu       sync.Mutex
	outputs  map[string]*tail
	warnings []string
}

type walkResult struct {
	verdict
	Nodes     []nodeResult  `json:"nodes"`
	Omitted   int           `json:"omitted,omitempty" jsonschema:"So many nodes are left out, failed ones last."`
	Warnings  []string      `json:"warnings,omitempty"`
	Scheduled []string      `json:"scheduled,omitempty"`
	Status    *stack.Status `json:"status,omitempty"`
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

// newWalk must be followed by close, before the call returns.
func (c *call) newWalk() *walk {
	w := &walk{call: c, progress: make(chan string, 256), done: make(chan struct{}), outputs: map[string]*tail{}}
	if c.request.Params.GetProgressToken() != nil {
		w.sending.Go(w.sendProgress)
	}
	return w
}

func (w *walk) close() {
	close(w.done)
	w.sending.Wait()
}

func (w *walk) console() stack.Console { return stack.Console{Observer: w, Signals: w.Signals} }

// sendProgress has a goroutine of its own, so that a slow client holds up no task.
func (w *walk) sendProgress() {
	news := sdk.ProgressNotificationParams{ProgressToken: w.request.Params.GetProgressToken()}
	for {
		select {
		case message := <-w.progress:
			news.Message = w.mask()(message)
		case <-time.After(heartbeat):
		case <-w.done:
			if len(w.progress) == 0 {
				return
			}
			continue
		}
		news.Progress++
		if w.request.Session.NotifyProgress(w.ctx, new(news)) != nil {
			return
		}
	}
}

func (w *walk) Event(e runner.Event) {
	if e.State == runner.Warning {
		w.mu.Lock()
		w.warnings = append(w.warnings, joined(e.Node, e.Detail))
		w.mu.Unlock()
	}
	state := string(e.State)
	if e.Kind == stack.StopNode && e.State == runner.Done {
		state = "stopped"
	} else if e.Kind == stack.StopNode {
		state = "stopping"
	}
	select {
	case w.progress <- joined(e.Node, state, e.Detail):
	default: // the result tells it all
	}
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func (w *walk) Output(node string, _ bool, lines []byte) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outputs[node] == nil {
		w.outputs[node] = &tail{}
	}
	_, _ = w.outputs[node].Write(lines)
}

func (*walk) Lend(string) (giveBack func()) { return func() {} }

// result shares the room for nodes and output: first those that failed, then the
// latest, which are the goals.
func (w *walk) result(outcome stack.Outcome, err error) *walkResult {
	_ = w.learnSecrets()
	mask := w.mask()
	w.mu.Lock()
	defer w.mu.Unlock()
	result := &walkResult{verdict: verdictOf(err, mask), Nodes: []nodeResult{}, Warnings: mask.each(w.warnings)}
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
		if output := w.outputs[t.Node]; output != nil {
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
