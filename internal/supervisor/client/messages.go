package client

import (
	"path/filepath"
	"time"

	"devctl/internal/config"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/shell"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/proc"
	"devctl/sys/prose"
)

// Progress is news of a request that takes time.
type Progress struct {
	Service string // "" for news of the whole stack
	Text    string
	Stop    bool `json:",omitempty"` // it is about a stop
	Done    bool `json:",omitempty"` // a stop has finished with Service; a Using has begun
	Killed  bool `json:",omitempty"` // with Done: Service outlasted its grace, as Text says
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

// Waiting is the state, in a View, of a stopped service that a request would start.
const Waiting services.State = "waiting"

// A Service is one service of a View.
type Service struct {
	Record
	Process  keeper.Record // zero unless it has one
	Activity string        // what its start or stop is waiting for
	Holders  []string      // the commands that lease it
	Changes  []string      // how the last good config differs from its launch
	Orphan   bool          // that config lacks it
	Watched  bool          // a change to its files starts it, even after a crash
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
// which lasts until it is closed or its client dies. It may be repeated, to narrow Due.
type Opening struct {
	Client   proc.ID
	Command  string // as in "devctl run test"
	Services []string
	// Due are the services that it means to ensure with a policy other than Keep.
	// One whose port another needs is stopped ahead of its turn.
	Due     []string
	Pin     bool // they stay up after the session
	Profile string
	Up      bool // Profile becomes the stack's
	Env     env.List
	Piped   config.Piped
	Want    slots.Want
	Standby *Standby // nil unless it is a bare `up`
}

// A Standby lists all the services that are to wait for a request. They do so until
// they are stopped or, if the session doesn't Pin, until it ends.
type Standby struct {
	Services  map[string]Lazy
	Overrides map[string]string // their -e
	// Unpinned are those of the Opening's Services that run only for the sake of these.
	Unpinned []string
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
	// IfStale replaces it if its fingerprint differs, once no task is using it.
	IfStale Replace = iota
	// Keep takes it as it is.
	Keep
	// Always first stops all of the session's Due services, dependents first.
	Always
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
	Fingerprint fresh.Fingerprint // of the launch, once it had reached the stage
	Status      services.Status   // at that same moment
}

// A Using holds services for as long as a task runs.
type Using struct {
	Task   string
	Stages map[string]services.Stage // what to wait for first; 0 for nothing
}

// A Stopping asks for services to stop for good, dependents first.
type Stopping struct {
	Services []string // empty: all
	Cascade  bool
}

// Stopped is the answer to a Stopping.
type Stopped struct {
	Services   []string `json:"stopped"`      // those that were running, or waiting for a request
	Killed     []string `json:"killed"`       // those of them that outlasted their grace
	Dependents []string `json:"left_running"` // they need one of those
}

// JobRole is the argument, after "__", that makes the binary a client with no
// terminal. It reads a Job from stdin, and on failure writes why to stdout.
const JobRole = "job"

// A Job is a restart, or the waking of a lazy service, that the supervisor has a client carry out, since tasks may
// have to run first.
type Job struct {
	Stack    slots.Stack
	Session  string
	Services []string
	Profile  string
	Reason   string
	// Replace is Always for a restart, and Keep for a wake. A watch only prompts the question.
	Replace   Replace
	Changed   []string          // the paths that prompted it
	Overrides map[string]string // for a wake; a restart keeps those of the launch
}

// A Deferral is a restart that happens without its caller.
type Deferral struct {
	Job    Job
	Caller proc.ID
	Env    env.List // the caller's, whole
	Inside string   // the service whose tree the caller is in, if any
	Drains []Drain
}

// A Drain is a command that must succeed before a restart.
type Drain struct {
	Command shell.Command
	Dir     string
}

// Trigger words a watcher's changed files, as a Job's Reason.
func Trigger(root string, changed []string) string {
	first := changed[0]
	if relative, err := filepath.Rel(root, first); err == nil {
		first = filepath.ToSlash(relative)
	}
	return first + prose.More(len(changed)-1) + " changed"
}
