package machine

import (
	"time"

	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/sys/proc"
	"devctl/sys/watch"
)

// An Effect is work for the supervisor to do outside the transition function.
type Effect interface{ effect() }

// Answer ends a request. Which fields it sets depends on the event.
type Answer struct {
	Request Request
	Err     error

	Arrival  client.Arrival // Ensure
	Launch   int            // Join: which one to wait on
	Ended    bool           // Join and Use: the launch is over, and no other is due
	Retry    bool           // Use: a service has been replaced since it was joined
	Stopped  client.Stopped // Stop and Down
	Services []string       // OpenJob: those that are still to be restarted
	Asleep   bool           // Visit: the service is lazy, and has yet to be ready
	Leaving  bool           // Detach: the supervisor is about to exit
}

// Tell gives a request news of its progress.
type Tell struct {
	Request Request
	client.Progress
}

// StartService has a service start. Like StopService it is an order: a service
// carries its orders out in turn, and each is followed by an Obeyed event.
type StartService struct {
	Service string
	Spec    *services.Spec
}

// StopService has a service begin to stop.
type StopService struct{ Service string }

// Note adds a remark to a service's log, in turn with its orders.
type Note struct{ Service, Text string }

// Watch replaces the watching of a service's files. A nil Spec ends it, along
// with any job that it is running.
type Watch struct {
	Service string
	Spec    *watch.Spec
	Since   time.Time // from when the launch may have missed a save
}

// Track asks for a Close of the session once its client has died.
type Track struct {
	Session string
	Client  proc.ID
}

// Untrack ends a Track.
type Untrack struct{ Session string }

// ReapJob kills a job's client, unless it exits within its grace.
type ReapJob struct{ Client proc.ID }

// CancelDeferral ends the drains and the job of a deferred restart.
type CancelDeferral struct{ ID string }

// StartWake runs the job that starts a lazy service. WakeEnded must follow.
type StartWake struct {
	Service string
	Caller  services.Caller
}

// CancelWake ends that job.
type CancelWake struct{ Service string }

// SetAlarm asks for an Alarm, in place of any that is still due.
type SetAlarm struct{ At time.Time }

// Save asks for the records to be written without delay.
type Save struct{}

// Leave has the supervisor exit, and with Vacate free the stack's slot first.
type Leave struct{ Vacate bool }

func (Answer) effect()         {}
func (Tell) effect()           {}
func (StartService) effect()   {}
func (StopService) effect()    {}
func (Note) effect()           {}
func (Watch) effect()          {}
func (Track) effect()          {}
func (Untrack) effect()        {}
func (ReapJob) effect()        {}
func (CancelDeferral) effect() {}
func (StartWake) effect()      {}
func (CancelWake) effect()     {}
func (SetAlarm) effect()       {}
func (Save) effect()           {}
func (Leave) effect()          {}
