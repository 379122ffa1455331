// Package supervisor is the one daemon of a stack, and the client that talks to
// it. The daemon owns the services' state machines, who holds each service up,
// the stack's slot, and the listeners that outlive a command. It never runs a
// task: where one is due, it starts a client with a Job.
package supervisor

import (
	"encoding/json"
	"fmt"
	"time"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/proc"
)

// protocolVersion rises when a request changes its meaning. Fields are only
// ever added, and View, Close, Stop and Down are served whatever the version,
// so that an upgraded client can always stop an older stack.
const protocolVersion = 1

const maxRequestSize = 64 << 20

// A request is the one line of JSON that a client sends on a connection. Exactly
// one of the pointers and flags is set. Hanging up abandons the wait.
type request struct {
	Version int
	Session string `json:",omitempty"`

	View     *viewRequest `json:",omitempty"`
	Open     *Opening     `json:",omitempty"`
	Bring    *Ensure      `json:",omitempty"`
	Use      *Using       `json:",omitempty"`
	Prepared *Mark        `json:",omitempty"`
	Close    bool         `json:",omitempty"`
	Stop     *Stopping    `json:",omitempty"`
	Down     *downRequest `json:",omitempty"`
	Schedule *Deferral    `json:",omitempty"`
	Reload   bool         `json:",omitempty"`
	Piped    config.Piped `json:",omitempty"` // with Reload
	Fetch    *fetching    `json:",omitempty"`
}

// encode refuses what the supervisor would. That hangs up in mid-request, which
// to a client still writing looks like its death.
func (r request) encode() ([]byte, error) {
	line, err := json.Marshal(r)
	if line = append(line, '\n'); len(line) >= maxRequestSize {
		return nil, fmt.Errorf("the request to the supervisor takes %d MiB, and the limit is %d MiB; shorten the command or its environment", (len(line)-1)>>20+1, maxRequestSize>>20)
	}
	return line, err
}

// A reply is one line to a client. The first names the Supervisor, any number
// of Progress follow, and the last has a Result.
type reply struct {
	Supervisor proc.ID   `json:",omitzero"`
	Progress   *Progress `json:",omitempty"`
	Result     *result   `json:",omitempty"`
}

type result struct {
	Error   string `json:",omitempty"`
	Refused bool   `json:",omitempty"` // it is on its way out: ask its successor
	Leaving bool   `json:",omitempty"` // it exits after this reply

	View    View              `json:",omitzero"`
	Opened  Opened            `json:",omitzero"`
	Arrival Arrival           `json:",omitzero"`
	Stopped Stopped           `json:",omitzero"`
	Outputs map[string]string `json:",omitempty"`
	Lost    string            `json:",omitempty"` // with Error: the service of a LostError
}

// Progress is news of a request that takes time.
type Progress struct {
	Service string // "" for news of the whole stack
	Text    string
	Stop    bool `json:",omitempty"` // it is about a stop
	Done    bool `json:",omitempty"` // a stop has finished with Service; a Using has begun
}

type viewRequest struct {
	Services []string `json:",omitempty"` // empty: all
}

// A View is a stack at one moment.
type View struct {
	Supervisor proc.ID // zero if none answers
	Profile    string
	Services   map[string]Service
	Marks      map[string]Mark // by task
	Warnings   []string
	ProxyPort  int      // where it listens, which after a failed reload is not where the config says
	Secrets    []string // recipes' latest outputs, in a view of all the services
}

// A Service is one service of a View.
type Service struct {
	Record
	Process  keeper.Record // zero unless it has one
	Activity string        // what its start is waiting for
	Holders  []string      // the commands that lease it
	Changes  []string      // how the last good config differs from its launch
	Orphan   bool          // that config lacks it
	Watched  bool          // a change to its files starts it, even after a crash
	Problem  string        // why a restart that was due has not happened
	Deferred string        // what a restart is waiting for

	// Like the environment, these are never stored.
	Overrides map[string]string
	Secrets   []string
}

// A Mark says that a task which a service depends on has succeeded.
type Mark struct {
	Task    string    `json:"task"`
	At      time.Time `json:"at"`
	Session string    `json:"session"`
	// Pending is true while that session has services yet to start.
	Pending bool `json:"pending,omitempty"`
}

// An Opening begins a session: one command's hold on the services of its plan,
// which lasts until it is closed or its client dies.
type Opening struct {
	Client   proc.ID
	Command  string // as in "devctl run test"
	Services []string
	Due      []string // those that it means to ensure with a policy other than Keep
	Pin      bool     // they stay up after the session
	Profile  string
	Up       bool // Profile becomes the stack's
	Env      []string
	Piped    config.Piped
	Want     slots.Want
}

// Opened is the answer to an Opening.
type Opened struct {
	Claim    slots.Claim
	Warnings []string
}

// Replace says what becomes of a launch that is there already.
type Replace int

// The policies.
const (
	IfStale Replace = iota // it is replaced if its fingerprint differs
	Keep
	Always // all of the session's Due services are stopped first, dependents first
)

// An Ensure asks for a service to reach a stage. A session's first for a service
// decides whether to launch it; later ones only wait.
type Ensure struct {
	Spec    *services.Spec
	Stage   services.Stage
	Replace Replace
	Reason  string // for a replacement, in better words than the fingerprints give
}

// An Arrival is how an Ensure was met.
type Arrival struct {
	Reused      bool
	Restart     string            // why it was stale
	Fingerprint fresh.Fingerprint // of the launch
	Unset       map[string]string // that of the launch that was reused
}

// A Using holds services for as long as a task runs.
type Using struct {
	Task   string
	Stages map[string]services.Stage // what to wait for first; 0 for nothing
}

// A Stopping asks for services to stop, dependents first.
type Stopping struct {
	Services []string // empty: all
	Cascade  bool
	// Recycle says that the session will start them again, so they keep their
	// pins, and others wait for them.
	Recycle bool
}

// Stopped is the answer to a Stopping.
type Stopped struct {
	Services   []string `json:"stopped"`      // those that were running
	Dependents []string `json:"left_running"` // they need one of those
}

type downRequest struct{ Volumes bool }

type fetching struct {
	Book recipes.Book
	Name string
}

// A LostError says that a service which a task needs has gone.
type LostError struct {
	Service string
	error
}
