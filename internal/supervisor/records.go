package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"devctl/runner/fresh"
	"devctl/services"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const recordsVersion = 1

// records is state.json: what a successor needs, and `status` when there is
// none. It holds no environment.
type records struct {
	Supervisor proc.ID             `json:"supervisor"`
	Profile    string              `json:"profile"`
	Held       bool                `json:"held"`
	Services   map[string]Record   `json:"services"`
	Sessions   map[string]*session `json:"sessions"`
	Marks      map[string]Mark     `json:"marks"`

	lost bool // the file is missing or damaged
}

// A Record is what is stored of one service.
type Record struct {
	services.Status
	Pinned      bool              `json:"pinned"`
	Reason      string            `json:"reason,omitempty"` // why it was last started
	Needs       []string          `json:"needs,omitempty"`
	Ports       map[string]int    `json:"ports,omitempty"`
	Fingerprint fresh.Fingerprint `json:"fingerprint,omitzero"`
	Keeper      proc.ID           `json:"keeper,omitzero"` // the one that Status is about

	Scheduled bool `json:"scheduled,omitempty"` // a deferred restart is waiting
}

func recordsPath(stack slots.Stack) string { return filepath.Join(stack.Dir(), "state.json") }

func loadRecords(stack slots.Stack) (records, error) {
	saved, err := statefile.Load[records](recordsPath(stack), recordsVersion)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, statefile.ErrDamaged) {
		saved.lost, err = true, nil
	}
	if saved.Services == nil {
		saved.Services = map[string]Record{}
	}
	return saved, err
}

// Profile returns the profile that a stack keeps, if it has been started.
func Profile(stack slots.Stack) (profile string, started bool) {
	saved, _ := loadRecords(stack)
	return saved.Profile, saved.Held || len(saved.Sessions) > 0
}

// Known reports whether a supervisor has ever run for the stack.
func Known(stack slots.Stack) bool {
	_, err := os.Stat(lockPath(stack))
	return err == nil
}

func (s *supervisor) save() error {
	saved := records{Supervisor: s.self, Profile: s.profile, Held: s.held, Services: map[string]Record{}, Sessions: s.sessions, Marks: s.marks}
	for name, m := range s.members {
		saved.Services[name] = m.record()
	}
	return statefile.Save(recordsPath(s.stack), recordsVersion, saved)
}

// reconcile corrects the records by what the keepers' own show, which are never
// behind. It returns the latter.
func (saved *records) reconcile(stack slots.Stack) map[string]keeper.Record {
	processes := map[string]keeper.Record{}
	for _, process := range keeper.Records(stack) {
		processes[process.Service] = process
		record := saved.Services[process.Service]
		if record.Keeper != process.Keeper {
			// With the file lost, assume what does least: that it is wanted, and
			// that its hooks have run.
			record.Complete = saved.lost || record.State.Active() && record.Complete
			record.Pinned = saved.lost || record.Pinned
			record.State, record.Keeper = services.Starting, process.Keeper
		}
		saved.Services[process.Service] = record
	}
	return processes
}

// bereave is for a service whose keeper is gone, and the environment with it.
func (r *Record) bereave(name string, process keeper.Record) {
	wasActive := r.State.Active()
	if r.Health = services.Unknown; r.State == services.Failed {
		return
	}
	if r.State = services.Stopped; !wasActive || process.Exit != nil && process.Exit.Ordered {
		return
	}
	ending := "ended along with its keeper"
	if process.Exit != nil {
		ending = process.Exit.String()
	}
	r.State = services.Failed
	r.LastError = fmt.Sprintf("%s while no supervisor ran, and its environment is gone; `devctl restart %s` starts it again", ending, name)
}

// inspect describes a stack that has no supervisor. It changes nothing.
func inspect(stack slots.Stack) (View, error) {
	saved, err := loadRecords(stack)
	view := View{Profile: saved.Profile, Services: map[string]Service{}}
	processes := saved.reconcile(stack)
	for name, record := range saved.Services {
		service, process := Service{Record: record}, processes[name]
		service.Health = services.Unknown
		switch exit := process.Exit; {
		case !process.Keeper.Alive():
			service.bereave(name, process)
			if survivor, ok := (keeper.Site{Stack: stack, Service: name}).Survivor(); ok {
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
		if record.Scheduled && service.State.Active() {
			service.Problem = lostDeferral(name)
		}
		view.Services[name] = service
	}
	return view, err
}

// recover takes over from the last supervisor, however that ended.
func (s *supervisor) recover() error {
	saved, err := loadRecords(s.stack)
	if err != nil {
		return err
	}
	processes := saved.reconcile(s.stack)
	if saved.lost { // a keeper's record may have gone the same way, and yet it answers
		logged, _ := keeper.Logs(s.stack).Services()
		for _, name := range logged {
			if _, known := saved.Services[name]; !known && (keeper.Site{Stack: s.stack, Service: name}).Answers() {
				saved.Services[name] = Record{Status: services.Status{State: services.Starting, Complete: true}, Pinned: true}
			}
		}
	}
	var adoptions sync.WaitGroup
	for name, record := range saved.Services {
		adoptions.Go(func() { s.adopt(name, record, processes[name]) })
	}
	adoptions.Wait()

	s.mu.Lock()
	defer s.mu.Unlock()
	s.profile, s.held = saved.Profile, saved.Held || saved.lost && len(saved.Services) > 0
	if saved.Marks != nil {
		s.marks = saved.Marks
	}
	for id, stored := range saved.Sessions {
		s.track(id, *stored)
	}
	running := false
	for _, m := range s.members {
		if spec := m.Snapshot().Spec; spec != nil {
			running, s.settings.env = true, spec.Caller.Env
			s.watch(m, spec)
		}
	}
	if running {
		s.reload()
		go s.release(func(Progress) {})
	}
	_ = s.save() // the first session will say if the disk is full
	return nil
}

func (s *supervisor) adopt(name string, record Record, last keeper.Record) {
	h := s.newHost(name)
	var process services.Process
	if !record.State.Idle() || last.Service != "" {
		process = h.Adopt(record.State == services.Running)
	}
	if process == nil {
		record.bereave(name, last)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	m := s.addMember(name, h, record)
	if process == nil {
		return
	}
	h.Note("a new supervisor has taken it over")
	if record.Scheduled {
		m.problem = lostDeferral(name)
		h.Note(m.problem)
	}
	m.Adopt(process, record.Status)
	if !record.Pinned && record.State == services.Stopping {
		m.Stop()
	}
}
