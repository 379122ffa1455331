package services

import (
	"errors"
	"fmt"
	"time"
)

// State is a service's state as users see it.
type State string

// The states.
const (
	Stopped    State = "stopped"
	Starting   State = "starting"
	Running    State = "running"
	Stopping   State = "stopping"
	Restarting State = "restarting"
	Failed     State = "failed"
)

// Active reports whether the service is up, or on its way up.
func (s State) Active() bool { return s == Starting || s == Running || s == Restarting }

// Idle reports whether nothing of the service runs, or is about to.
func (s State) Idle() bool { return !s.Active() && s != Stopping }

// Health is what a service's check last showed.
type Health string

// The kinds of Health.
const (
	Unknown   Health = "unknown"
	Healthy   Health = "healthy"
	Unhealthy Health = "unhealthy"
)

// Status is a service at one moment. It is stored, so it holds no environment.
type Status struct {
	State      State     `json:"state"`
	Health     Health    `json:"health"`
	Restarts   int       `json:"restarts"` // automatic ones, since the last manual start
	Retries    int       `json:"retries"`  // the part of the restart budget that is spent
	LastError  string    `json:"last_error"`
	Complete   bool      `json:"complete"`            // this launch's start hooks have all run
	Replacing  bool      `json:"replacing,omitempty"` // the process has been given up on, and a relaunch is due
	Finished   bool      `json:"finished,omitempty"`  // it has ended by itself, as Spec.MayFinish lets it
	LaunchedAt time.Time `json:"launched_at,omitzero"`
	ReadyAt    time.Time `json:"ready_at,omitzero"`

	DataServer string `json:"data_server,omitempty"` // its name, if it is one; known once it is ready
	Killed     string `json:"killed,omitempty"`      // the Exit.Killed of its last process
	Stranger   string `json:"-"`                     // who has taken a port of it since it was ready
}

// A Stage is a point in a service's life that can be waited for.
type Stage int

// The stages of a start, in order, and then the end of a stop.
const (
	Prepared Stage = iota + 1 // pre_start has run
	Spawned
	Ready
	Complete // post_start has run
	Down
)

// An Exit is how a process ended.
type Exit struct {
	Code    int    `json:"code"`
	Ordered bool   `json:"ordered,omitempty"` // devctl stopped it for good
	Lost    string `json:"lost,omitempty"`    // why there is no code
	Killed  string `json:"killed,omitempty"`  // that it outlasted its grace, and what to do
}

// Failure reports whether it ended badly.
func (e Exit) Failure() bool { return e.Code != 0 || e.Lost != "" }

func (e Exit) String() string {
	const signalled, killed = 128, 9
	switch {
	case e.Lost != "":
		return e.Lost
	case e.Code == signalled+killed:
		return fmt.Sprintf("exited with status %d (killed)", e.Code)
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// A PortTakenError is a check's error for a port on which a stranger listens.
type PortTakenError struct {
	Cause, Fix string
	Final      bool // a start need wait no longer
}

func (e *PortTakenError) Error() string { return e.Cause + "; " + e.Fix }

// ErrPaused is the error of a check that failed while the service was frozen, and
// that therefore doesn't count.
var ErrPaused = errors.New("it is frozen")

// ErrStopped is what a wait for a start gets when a stop beats it.
var ErrStopped = errors.New("was stopped")

func (s *state) status() Status {
	status := s.Status
	switch {
	case s.phase == idle && s.failedAt != 0 && !s.cleanExit:
		status.State = Failed
	case s.phase == idle:
		status.State = Stopped
	case !s.wanted:
		status.State = Stopping
	case s.phase == running:
		status.State = Running
	case s.Restarts > 0 || s.Replacing:
		status.State = Restarting
	default:
		status.State = Starting
	}
	return status
}

// answer says whether a wait for stage is over, and how it went. A failure is
// held back until the process is gone, so that its ports are free and its log
// is whole when the caller hears of it.
func (s *state) answer(stage Stage) (over bool, err error) {
	switch {
	case stage == Down:
		return s.phase == idle, nil
	case !s.wanted && s.phase != idle:
		return false, nil
	case s.Finished:
		return true, nil
	case !s.wanted && s.failedAt == 0:
		return true, ErrStopped
	case !s.wanted && stage < s.failedAt:
		return true, nil
	case !s.wanted:
		return true, errors.New(s.LastError)
	case stage == Prepared:
		return s.phase != preStart, nil
	case !s.alive || s.phase == terminating:
		return false, nil
	case stage == Spawned:
		return true, nil
	case s.Health == Unhealthy:
		return true, fmt.Errorf("is running but %s; `devctl restart %s` starts it afresh", s.LastError, s.spec.Name)
	case s.unproven:
		return false, nil
	case stage == Ready:
		return s.phase != starting, nil
	}
	return s.phase == running, nil
}

// saving says what a stop is waiting for, if that may take long.
func (s *state) saving() string {
	if s.DataServer == "" {
		return ""
	}
	return s.spec.Shutdown.Saving(s.DataServer)
}
