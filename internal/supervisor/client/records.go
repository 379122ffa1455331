package client

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"time"

	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// recordsVersion is the format of Records. All earlier ones load as they are.
const recordsVersion = 2

// Records is state.json: what the next supervisor needs, and `status` when there
// is none. It holds no environment.
type Records struct {
	Supervisor proc.ID            `json:"supervisor"`
	Protocol   int                `json:"protocol"` // that supervisor's Version
	Checkout   string             `json:"checkout"` // the stack's CheckoutID in its time
	Profile    string             `json:"profile"`
	Held       bool               `json:"held"` // the slot stays claimed until `down`
	Services   map[string]Record  `json:"services"`
	Sessions   map[string]Session `json:"sessions"`
	Marks      map[string]Mark    `json:"marks"`

	Lost bool `json:"-"` // the file is missing or damaged
}

// A Record is what is stored of one service.
type Record struct {
	services.Status
	Pinned      bool              `json:"pinned"`
	Reason      string            `json:"reason,omitempty"` // why it was last started
	Needs       []string          `json:"needs,omitempty"`
	Ports       map[string]int    `json:"ports,omitempty"`
	Fingerprint fresh.Fingerprint `json:"fingerprint,omitzero"`
	Keeper      proc.ID           `json:"keeper,omitzero"`     // the one that Status is about
	Scheduled   bool              `json:"scheduled,omitempty"` // a deferred restart has yet to start it
	Problem     string            `json:"problem,omitempty"`   // why a restart that was due has not happened

	Lazy        *Lazy  `json:"lazy,omitempty"`         // set while a request may start it
	Awake       bool   `json:"awake,omitempty"`        // a request has asked for it, which holds it as a pin does
	WakeFailure string `json:"wake_failure,omitempty"` // why a request did not start it, or would not

	// Foreign, if set, names the change that has made its keeper's spec useless. Such a
	// launch is only kept until a command needs the service, or stops it.
	Foreign string `json:"foreign,omitempty"`
}

// Lazy is how a service waits for requests. It never changes.
type Lazy struct {
	Idle    time.Duration `json:"idle,omitempty"`    // 0: it never stops for want of requests
	Needs   []string      `json:"needs,omitempty"`   // all the services that start with it
	Session string        `json:"session,omitempty"` // if set, it waits only as long as that lasts
}

// LostWait is the WakeFailure of a lazy service whose environment died with a supervisor.
const LostWait = "it has not been waiting for requests since its supervisor ended; `devctl up` mends that"

// A Session is one command's hold on services. It is stored, so that it outlasts
// the supervisor, and it ends with its client.
type Session struct {
	Client  proc.ID         `json:"client"`
	Command string          `json:"command"`
	Leases  map[string]bool `json:"leases"`
	Pin     bool            `json:"pin,omitempty"`
	Job     bool            `json:"job,omitempty"`    // the supervisor started its client
	Within  map[string]bool `json:"within,omitempty"` // the sessions whose tasks started its client

	// Barred holds the services that were stopped after it began, and that it
	// may therefore not start. Cancelled bars them all.
	Barred    map[string]bool `json:"barred,omitempty"`
	Cancelled bool            `json:"cancelled,omitempty"`

	Due        map[string]bool `json:"due,omitempty"`        // as in its Opening, less those ensured
	Restarting map[string]bool `json:"restarting,omitempty"` // it has stopped them, and has yet to start them
	Replaced   map[string]bool `json:"replaced,omitempty"`   // it has stopped them for Always, once and for all
}

// Clone returns a copy in which every set is its own, and none is nil.
func (s Session) Clone() Session {
	for _, set := range []*map[string]bool{&s.Leases, &s.Within, &s.Barred, &s.Due, &s.Restarting, &s.Replaced} {
		own := make(map[string]bool, len(*set))
		maps.Copy(own, *set)
		*set = own
	}
	return s
}

// LoadRecords reads a stack's records. A file that is missing or damaged is no error.
func LoadRecords(stack slots.Stack) (Records, error) {
	saved, err := statefile.Load[Records](recordsPath(stack), recordsVersion)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, statefile.ErrDamaged) {
		saved, err = Records{Lost: true, Protocol: Version, Checkout: stack.CheckoutID()}, nil
	}
	if saved.Services == nil {
		saved.Services = map[string]Record{}
	}
	return saved, err
}

// Save writes the records. Only the stack's supervisor may.
func (r Records) Save(stack slots.Stack) error {
	return statefile.Save(recordsPath(stack), recordsVersion, r)
}

// Profile returns the profile that a stack keeps, if it has been started.
func Profile(stack slots.Stack) (profile string, started bool) {
	saved, _ := LoadRecords(stack)
	return saved.Profile, saved.Held || len(saved.Sessions) > 0
}

// Reconcile corrects the records by the keepers' own, which are never behind. It
// returns those, by service.
func (r Records) Reconcile(stack slots.Stack) map[string]keeper.Record {
	processes := map[string]keeper.Record{}
	for _, process := range keeper.Records(stack) {
		processes[process.Service] = process
		record := r.Services[process.Service]
		if record.Keeper != process.Keeper {
			// With the file lost, assume what does least: that it is wanted, and
			// that its hooks have run.
			record.Complete = r.Lost || record.State.Active() && record.Complete
			record.Pinned = r.Lost || record.Pinned
			record.State, record.Keeper, record.Foreign = services.Starting, process.Keeper, ""
		}
		switch {
		case r.Protocol != Version:
			record.Foreign = "devctl's version"
		case r.Checkout != stack.CheckoutID():
			record.Foreign = "its checkout's path"
		}
		r.Services[process.Service] = record
	}
	return processes
}

// WithoutKeeper returns the record of a service whose keeper is gone, and its
// environment with it. last is that keeper's record, if it left one.
func (r Record) WithoutKeeper(name string, last keeper.Record) Record {
	r.Health = services.Unknown
	switch {
	case r.State == services.Failed:
	case !r.State.Active() || last.Exit != nil && last.Exit.Ordered:
		r.State = services.Stopped
	default:
		ending := "ended along with its keeper"
		if last.Exit != nil {
			ending = last.Exit.String()
		}
		r.State = services.Failed
		r.LastError = fmt.Sprintf("%s while no supervisor ran, and its environment is gone; `devctl restart %s` starts it again", ending, name)
	}
	return r
}

// LostRestart is the Problem of a service whose deferred restart died with a supervisor.
func LostRestart(service string) string {
	return "not restarted: the supervisor died while its restart was scheduled; `devctl restart " + service + "` does it"
}

// inspect describes a stack from its records alone. It changes nothing.
func inspect(stack slots.Stack) (View, error) {
	saved, err := LoadRecords(stack)
	view := View{Profile: saved.Profile, Services: map[string]Service{}}
	processes := saved.Reconcile(stack)
	for name, record := range saved.Services {
		service := inspectService(keeper.Site{Stack: stack, Service: name}, record, processes[name])
		if record.Scheduled && !saved.Supervisor.Alive() {
			service.Problem = LostRestart(name)
		}
		if service.State.Idle() && (record.Lazy != nil || record.WakeFailure == LostWait) {
			service.Lazy, service.Problem = nil, LostWait
		}
		view.Services[name] = service
	}
	return view, err
}

func inspectService(site keeper.Site, record Record, process keeper.Record) Service {
	service := Service{Record: record}
	service.Health = services.Unknown
	switch exit := process.Exit; {
	case !process.Keeper.Alive():
		service.Record = record.WithoutKeeper(site.Service, process)
		if survivor, ok := site.Survivor(); ok {
			service.State, service.Process.Program = services.Stopping, survivor
			service.LastError = "it has lost its keeper, and is no longer logged; `devctl up` replaces it, and `devctl down` ends it"
		}
	case exit == nil:
		service.Process = process
		if service.State != services.Stopping && service.Complete {
			service.State = services.Running
		}
	case exit.Failure() && !exit.Ordered:
		service.State, service.LastError = services.Failed, exit.String()
	default:
		service.State = services.Stopped
	}
	return service
}
