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
	Time     time.Time      `json:"time"`
	Instance stack.Instance `json:"instance"`
	Branch   string         `json:"branch"`
	Profile  string         `json:"profile"`
	Proxy    string         `json:"proxy"`
	Problems []string       `json:"problems"` // with the stack as a whole
	Nodes    []Node         `json:"nodes"`    // services, tasks and recipes, in that order
	Tally    Tally          `json:"tally"`
	Runs     []Run          `json:"runs"`   // newest first
	Latest   string         `json:"latest"` // the run that last began or ended, or ""
	Lines    Lines          `json:"-"`

	state  stackState
	masker masker
}

// Run finds one by ID.
func (s *Snapshot) Run(id string) (Run, bool) {
	if i := slices.IndexFunc(s.Runs, func(run Run) bool { return run.ID == id }); i >= 0 {
		return s.Runs[i], true
	}
	return Run{}, false
}

// Sources names the nodes that may have output: the services, and what has run.
func (s *Snapshot) Sources() (names []string) {
	for _, node := range s.Nodes {
		if node.State != "" {
			names = append(names, node.Name)
		}
	}
	return names
}

// A Tally counts a stack's services.
type Tally struct {
	Total   int `json:"total"` // less those that are disabled and stopped
	Up      int `json:"up"`
	Failing int `json:"failing"`
	Stale   int `json:"stale"`
	Waiting int `json:"waiting"`
}

func (t *Tally) count(node Node) {
	if node.Kind != runner.ServiceNode || node.State == disabled {
		return
	}
	t.Total++
	switch {
	case node.Tone == Good:
		t.Up++
	case node.Tone == Bad:
		t.Failing++
	case node.State == string(stack.Waiting):
		t.Waiting++
	}
	if node.Stale {
		t.Stale++
	}
}

// disabled is the State of a node that the config has turned off, unless it runs all the same.
const disabled = "disabled"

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
	// State is a service's own, or how another node last went, whoever ran it.
	State   string    `json:"state"`
	Tone    Tone      `json:"tone"`
	Remarks []string  `json:"remarks,omitempty"` // what the other fields don't say
	Start   time.Time `json:"start,omitzero"`    // zero for a service that isn't running
	End     time.Time `json:"end,omitzero"`      // zero for a service, and while a task runs
	// Stale is set for a service that runs old code or config, and for a task whose success is of such.
	Stale bool `json:"stale,omitempty"`

	// For a service.
	Active     bool           `json:"active,omitempty"` // there is something to stop
	Lazy       bool           `json:"lazy,omitempty"`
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
	Run         string              `json:"run,omitempty"` // the one that its State is from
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

// toneOf returns the tone for the state of a run or of one of its nodes.
func toneOf(state runner.State) Tone {
	switch state {
	case runner.Running, queued:
		return Busy
	case runner.Done, runner.Skipped:
		return Good
	case runner.Failed, runner.Blocked:
		return Bad
	}
	return Idle
}
