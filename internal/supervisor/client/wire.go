package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/sys/exactjson"
	"devctl/sys/fault"
	"devctl/sys/proc"
)

// Version numbers the protocol between clients, supervisors and keepers. Raise it
// with any change that a process of the last release would misread. Only Envelope,
// Hello and Result.Error must never change: they are how two versions find out.
const Version = 2

// MaxRequestSize bounds an Envelope, in bytes.
const MaxRequestSize = 64 << 20

// An Envelope is the one line of JSON that a client sends on a connection.
// Hanging up abandons the wait.
type Envelope struct {
	Version int
	Body    json.RawMessage // a Request, in exactjson
}

// A Request has exactly one of its pointers and flags set.
type Request struct {
	Session string `json:",omitempty"`

	View       *ViewRequest   `json:",omitempty"`
	Open       *Opening       `json:",omitempty"`
	Ensure     *Ensure        `json:",omitempty"`
	Use        *Using         `json:",omitempty"`
	CheckPorts []string       `json:",omitempty"` // the services
	Prepared   *Mark          `json:",omitempty"`
	Close      bool           `json:",omitempty"`
	Stop       *Stopping      `json:",omitempty"`
	Down       *DownRequest   `json:",omitempty"`
	Schedule   *Deferral      `json:",omitempty"`
	Reload     *ReloadRequest `json:",omitempty"`
	Fetch      *FetchRequest  `json:",omitempty"`
}

// ViewRequest is the argument of Client.View.
type ViewRequest struct{ Services []string }

// DownRequest is the argument of Client.Down.
type DownRequest struct{ Volumes bool }

// ReloadRequest is the argument of Client.Reload.
type ReloadRequest struct{ Piped config.Piped }

// FetchRequest is the arguments of Client.Fetch.
type FetchRequest struct {
	Book recipes.Book
	Name string
}

// encode refuses what the supervisor would. That hangs up in mid-request, which
// to a client still writing looks like its death.
func (r Request) encode() ([]byte, error) {
	body, err := exactjson.Marshal(r)
	if err != nil {
		return nil, err
	}
	line := fmt.Appendf(nil, `{"Version":%d,"Body":%s}`+"\n", Version, body)
	if len(line) >= MaxRequestSize {
		return nil, fault.New("shorten the command or its environment",
			"the request to the supervisor takes %d MiB, and the limit is %d MiB", (len(line)-1)>>20+1, MaxRequestSize>>20)
	}
	return line, nil
}

// Hello is the supervisor's first line. It acts on a request only if the
// versions are the same.
type Hello struct {
	Supervisor proc.ID
	Version    int
}

// A Reply is each later line, in exactjson: any number of Progress, and then a Result.
type Reply struct {
	Progress *Progress `json:",omitempty"`
	Result   *Result   `json:",omitempty"`
}

// A Result ends a request.
type Result struct {
	Error   string  `json:",omitempty"`
	Detail  *Detail `json:",omitempty"` // of the Error
	Leaving bool    `json:",omitempty"` // the supervisor exits after this reply

	View    View              `json:",omitzero"`
	Opened  Opened            `json:",omitzero"`
	Arrival Arrival           `json:",omitzero"`
	Stopped Stopped           `json:",omitzero"`
	Outputs map[string]string `json:",omitempty"`
}

// Errors that keep their identity on the way from the supervisor.
var (
	// ErrClosing is a refusal by a supervisor on its way out. A Client asks its successor.
	ErrClosing = errors.New("the stack is going down")
	// ErrStopped says that a stop has beaten a start.
	ErrStopped = errors.New("it was stopped by another command")
	// ErrTakenDown says that `down` has cancelled the session.
	ErrTakenDown = errors.New("the stack was taken down")
	// ErrNoSession is for a session that was never opened with this supervisor, or is over.
	ErrNoSession = errors.New("the supervisor died, and its record of this command is lost; run it again")
)

// sentinels lists those errors. Their places, from 1, are part of the protocol.
func sentinels() []error { return []error{ErrClosing, ErrStopped, ErrTakenDown, ErrNoSession} }

// A LostError says that a service which a task needs has gone.
type LostError struct {
	Service   string
	Cause     string // it follows the name, as in "was stopped"
	LastLines string // of the service's output, each after a newline
}

// LostPort is the error for a service on whose port a stranger listens.
func LostPort(service, stranger string) LostError {
	return LostError{Service: service, Cause: "has lost its port: " + stranger}
}

func (e LostError) Error() string { return "its service " + e.Service + " " + e.Cause + e.LastLines }

// Detail is what it takes to give an error its type back.
type Detail struct {
	Sentinel int        `json:",omitempty"`
	Lost     *LostError `json:",omitempty"`
	Recipe   string     `json:",omitempty"` // with Cause: a recipes.Error
	Fix      string     `json:",omitempty"` // with Cause: a fault.Error
	Cause    string     `json:",omitempty"`
}

// SetErr makes err, which may be nil, the result's error.
func (r *Result) SetErr(err error) {
	if err == nil {
		return
	}
	r.Error, r.Detail = err.Error(), &Detail{}
	if lost, ok := errors.AsType[LostError](err); ok {
		r.Detail.Lost = &lost
	} else if failed, ok := errors.AsType[recipes.Error](err); ok {
		r.Detail.Recipe, r.Detail.Cause = failed.Recipe, failed.Cause.Error()
	} else if explained, ok := errors.AsType[fault.Error](err); ok {
		r.Detail.Fix, r.Detail.Cause = explained.Fix, explained.Cause.Error()
	} else {
		r.Detail.Sentinel = slices.IndexFunc(sentinels(), func(sentinel error) bool { return errors.Is(err, sentinel) }) + 1
	}
}

// Err returns the result's error, or nil. It wraps what SetErr's did, if that was
// one of this package's errors, a recipes.Error or a fault.Error.
func (r *Result) Err() error {
	if r.Error == "" {
		return nil
	}
	err := remoteError{text: r.Error}
	switch d := r.Detail; {
	case d == nil:
	case d.Lost != nil:
		err.cause = *d.Lost
	case d.Recipe != "":
		err.cause = recipes.Error{Recipe: d.Recipe, Cause: errors.New(d.Cause)}
	case d.Fix != "":
		err.cause = fault.Error{Cause: errors.New(d.Cause), Fix: d.Fix}
	case d.Sentinel > 0 && d.Sentinel <= len(sentinels()):
		err.cause = sentinels()[d.Sentinel-1]
	}
	return err
}

type remoteError struct {
	text  string
	cause error
}

func (e remoteError) Error() string { return e.text }
func (e remoteError) Unwrap() error { return e.cause }
