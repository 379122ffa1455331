package runner

import "time"

// State is where a node stands in a run.
type State string

// The states. A node that has had no event yet is waiting its turn.
const (
	Running   State = "running" // may come again, with a new Detail
	Done      State = "done"
	Skipped   State = "skipped" // nothing had to be done
	WouldRun  State = "would_run"
	Failed    State = "failed"
	Blocked   State = "blocked" // Detail names the failed node
	Cancelled State = "cancelled"

	// Warning is no change of state. Its Node may be "".
	Warning State = "warning"
)

// An Event is news of one node.
type Event struct {
	Time   time.Time `json:"time"`
	Node   string    `json:"node"`
	Kind   Kind      `json:"kind"`
	State  State     `json:"state"`
	Detail string    `json:"detail,omitempty"`
	// Cached is set if the cache has taken the place of a task's command, or in a preview would.
	Cached bool `json:"cached,omitempty"`
	// Waiting is set if a Running node is held up, and Detail says by what.
	Waiting bool `json:"-"`
	// Restart is as in Result.
	Restart bool `json:"-"`
}

// An Observer is shown a run. Its methods are called concurrently.
type Observer interface {
	Event(Event)
	// Output gets whole lines, each ending in a newline, from a task that
	// doesn't have the terminal. They are valid during the call.
	Output(node string, stderr bool, lines []byte)
	// Lend gives a task the terminal: nothing may be drawn until giveBack.
	Lend(node string) (giveBack func())
}

// emitResult tells how a turn has ended.
func (r *run) emitResult(turn Turn, result Result) {
	r.Observer.Event(Event{Time: time.Now(), Node: turn.name, Kind: turn.kind, State: result.State, Detail: result.Detail, Cached: result.cached, Restart: result.Restart})
}

func (r *run) emit(name string, kind Kind, state State, detail string) {
	r.Observer.Event(Event{Time: time.Now(), Node: name, Kind: kind, State: state, Detail: detail})
}
