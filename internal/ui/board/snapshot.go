package board

import (
	"slices"
	"time"

	"devctl/internal/stack"
	"devctl/runner"
)

// A Snapshot is all that a dashboard shows at one moment. It is shared: don't
// change it.
type Snapshot struct {
	Time       time.Time      `json:"time"`
	Instance   stack.Instance `json:"instance"`
	Profile    string         `json:"profile"`
	Proxy      string         `json:"proxy"`
	Problems   []string       `json:"problems"` // with the stack as a whole
	Nodes      []Node         `json:"nodes"`    // services, tasks and recipes, in that order
	Operations []Operation    `json:"operations"`
	Timeline   Timeline       `json:"timeline"`
	Lines      Lines          `json:"-"`
}

// Node finds one by name.
func (s *Snapshot) Node(name string) (Node, bool) {
	if i := slices.IndexFunc(s.Nodes, func(node Node) bool { return node.Name == name }); i >= 0 {
		return s.Nodes[i], true
	}
	return Node{}, false
}

// A Node is a service, a task or a recipe.
type Node struct {
	Name        string      `json:"name"`
	Kind        runner.Kind `json:"kind"`
	Description string      `json:"description"`
	Needs       []string    `json:"needs,omitempty"`
	After       []string    `json:"after,omitempty"`
	// State is a service's own, or how another node last went from this board.
	State   string    `json:"state"`
	Tone    Tone      `json:"tone"`
	Remarks []string  `json:"remarks,omitempty"` // what the other fields don't say
	Start   time.Time `json:"start,omitzero"`    // zero for a service that isn't running
	End     time.Time `json:"end,omitzero"`      // zero for a service, and while a task runs

	// For a service.
	Active     bool           `json:"active,omitempty"` // there is something to stop
	Health     string         `json:"health,omitempty"` // "" if unknown
	URL        string         `json:"url,omitempty"`
	BrowserURL string         `json:"browser_url,omitempty"` // "" unless a request to it would be served
	Ports      map[string]int `json:"ports,omitempty"`
	PID        int            `json:"pid,omitempty"`
	Restarts   int            `json:"restarts"`
	CPU        float64        `json:"cpu"`    // percent of one core
	Memory     uint64         `json:"memory"` // resident bytes; 0 if unknown
	TTY        bool           `json:"tty,omitempty"`

	// For a task.
	Params      []stack.ListedParam `json:"params,omitempty"`
	Interactive bool                `json:"interactive,omitempty"`
	MayPrompt   bool                `json:"-"` // also for a service: it is interactive, or needs a task that is
}

// A Tone is the class of a state, by which a dashboard colours it.
type Tone string

// The tones.
const (
	Idle Tone = "idle"
	Busy Tone = "busy"
	Good Tone = "good"
	Bad  Tone = "bad"
)

// ToneOf returns the tone for the state of an operation or of one of its nodes.
func ToneOf(state runner.State) Tone {
	switch state {
	case runner.Running:
		return Busy
	case runner.Done, runner.Skipped:
		return Good
	case runner.Failed, runner.Blocked:
		return Bad
	}
	return Idle
}

// A Timeline is the last walk begun from this board, or if a service has been
// launched since, each service's time from launch to ready.
type Timeline struct {
	Title string         `json:"title"` // the operation's, or ""
	Bars  []stack.Timing `json:"bars"`
}
