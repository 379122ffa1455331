package supervisor

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"devctl/internal/config"
	"devctl/internal/credentials/plugins"
	"devctl/internal/credentials/recipes"
	"devctl/services"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/proc"
)

// firstCallWait is how long a new supervisor with nothing to do waits for the
// client that started it.
const firstCallWait = 5 * time.Second

// A supervisor is the daemon's state. Each service has a goroutine of its own;
// what lies between services is guarded by mu, which is never held during a
// wait. Methods that don't take mu themselves need it held.
type supervisor struct {
	stack   slots.Stack
	self    proc.ID
	broker  *recipes.Broker
	life    context.Context // ends when it has left
	exit    context.CancelFunc
	changes atomic.Pointer[chan struct{}] // closed at the next change

	conversations sync.WaitGroup

	mu       sync.Mutex
	listener net.Listener
	members  map[string]*member // down empties it, so a name may be gone after a wait
	sessions map[string]*session
	marks    map[string]Mark
	profile  string
	held     bool // the slot stays claimed until `down`
	settings settings
	calls    int  // requests in progress, other than views
	awaited  bool // the client that started it has yet to call
	closing  bool
}

// A member is a service that the stack knows of, running or not.
type member struct {
	*services.Service
	name    string
	host    *host.Host
	earlier Record // for what an idle service that was never adopted can't tell

	// Service and Record say what most of these mean.
	pinned   bool
	reason   string
	stops    int // stops that have it on their list
	changes  []string
	orphan   bool
	problem  string
	watch    *watching
	deferral *deferred
}

func newSupervisor(stack slots.Stack) *supervisor {
	s := &supervisor{
		stack: stack, self: proc.Self(), broker: recipes.NewBroker(), awaited: true,
		members: map[string]*member{}, sessions: map[string]*session{}, marks: map[string]Mark{},
		settings: settings{piped: config.Piped{}},
	}
	s.life, s.exit = context.WithCancel(context.Background())
	s.changes.Store(new(make(chan struct{})))
	return s
}

// changed wakes all who wait for the next change. It needs no lock.
func (s *supervisor) changed() { close(*s.changes.Swap(new(make(chan struct{})))) }

// until calls done, with mu held, after each change until it returns true.
func (s *supervisor) until(ctx context.Context, done func() bool) error {
	for {
		next := *s.changes.Load()
		s.mu.Lock()
		over := done()
		s.mu.Unlock()
		if over {
			return nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *supervisor) member(name string) *member {
	if s.members[name] == nil {
		s.addMember(name, s.newHost(name), Record{})
	}
	return s.members[name]
}

func (s *supervisor) newHost(name string) *host.Host {
	return host.New(s.stack, name, host.Options{Probe: plugins.CheckHealth, Secrets: s.broker.Issued})
}

func (s *supervisor) addMember(name string, h *host.Host, earlier Record) *member {
	m := &member{Service: services.New(h, earlier.Status, s.changed), name: name, host: h, earlier: earlier, pinned: earlier.Pinned, reason: earlier.Reason}
	s.members[name] = m
	return m
}

func (m *member) state() services.State { return m.Snapshot().State }

func (m *member) record() Record {
	now, record := m.Snapshot(), m.earlier
	record.Status, record.Pinned, record.Reason, record.Keeper = now.Status, m.pinned, m.reason, m.host.Record().Keeper
	record.Scheduled = m.deferral.waits()
	if now.Spec != nil {
		record.Needs, record.Ports, record.Fingerprint = now.Spec.Needs, now.Spec.Ports, now.Spec.Fingerprint
	}
	if m.stops > 0 && now.State.Active() {
		record.State = services.Stopping // it is only waiting for its dependents
	}
	return record
}

func (s *supervisor) view(names []string) View {
	view := View{
		Supervisor: s.self, Profile: s.profile, Services: map[string]Service{}, Marks: map[string]Mark{},
		Warnings: s.settings.warnings,
	}
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(s.members))
	}
	for _, name := range names {
		if m := s.members[name]; m != nil {
			view.Services[name] = s.describe(m)
		}
	}
	for task, mark := range s.marks {
		marker := s.sessions[mark.Session]
		mark.Pending = marker != nil && len(marker.brought) < len(marker.Leases)
		view.Marks[task] = mark
	}
	return view
}

func (s *supervisor) describe(m *member) Service {
	now := m.Snapshot()
	service := Service{Record: m.record(), Activity: now.Activity, Problem: m.problem, Watched: m.watch != nil}
	if now.Spec != nil {
		service.Overrides, service.Secrets = now.Spec.Caller.Overrides, now.Spec.Secrets
	}
	if process := m.host.Record(); !service.State.Idle() && process.Exit == nil {
		service.Process = process
	}
	if !service.State.Idle() {
		service.Changes, service.Orphan = m.changes, m.orphan
	}
	if !service.State.Active() && s.recycler(m.name) != nil {
		service.State = services.Restarting
	}
	if m.deferral.waits() {
		service.Deferred = m.deferral.String()
	}
	for _, session := range s.sessions {
		if session.Leases[m.name] {
			service.Holders = append(service.Holders, fmt.Sprintf("%s (pid %d)", session.Command, session.Client.PID))
		}
	}
	slices.Sort(service.Holders)
	return service
}

// keepHouse saves the records after each change, and leaves once idle.
func (s *supervisor) keepHouse() {
	time.AfterFunc(firstCallWait, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.awaited = false
		s.changed()
	})
	for s.life.Err() == nil {
		next := *s.changes.Load()
		s.mu.Lock()
		began := time.Now()
		if s.idle() {
			s.leave()
		} else if !s.closing {
			_ = s.save() // whoever needs it on disk saves for themselves, and hears of a failure
		}
		s.mu.Unlock()
		// A big stack changes often and is slow to save: that gets a tenth of the time.
		time.Sleep(max(10*time.Since(began), 10*time.Millisecond))
		select {
		case <-next:
		case <-s.life.Done():
		}
	}
}

// idle reports whether nothing runs, nothing is due to, and no client is attached.
func (s *supervisor) idle() bool {
	if s.calls > 0 || s.awaited {
		return false
	}
	for _, session := range s.sessions {
		if !session.Cancelled {
			return false
		}
	}
	for _, m := range s.members {
		if !m.state().Idle() || m.watch != nil {
			return false
		}
	}
	return true
}

// leave puts the stack's affairs in order, and has the process exit.
func (s *supervisor) leave() {
	if s.life.Err() != nil {
		return
	}
	s.closing = true
	s.settings.close()
	if _, claimed := s.stack.Held(); claimed && !s.held {
		// Nobody is left to tell of a failure, and `down` will try again.
		_ = s.vacate(false)
	}
	_ = s.save()
	s.exit()
}
