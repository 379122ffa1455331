package services

import (
	"context"
	"sync/atomic"
	"time"
)

// A Host is the operating system's edge, for one service.
type Host interface {
	// Launch starts the command. If it returns an error, nothing runs.
	Launch(ctx context.Context, spec *Spec, progress func(string)) (Process, error)
	// RunHook runs a hook to its end, or until ctx's.
	RunHook(ctx context.Context, spec *Spec, name HookName) error
	// Sweep ends whatever the launch's hooks and checks left running.
	Sweep()
	// Note adds a remark to the service's log.
	Note(text string)
}

// A Process is one run of a service's command.
type Process interface {
	// Spec is what it was launched with, and what only the launch could add.
	Spec() *Spec
	// Check makes one health check. It passes only while the process lives.
	Check(ctx context.Context) error
	// CheckPorts is the part of Check that looks for a stranger on its ports, and
	// gives a *PortTakenError. It is quick, and may overlap with Check.
	CheckPorts() error
	// DataServer names the data server that it is known to be, or is "".
	DataServer() string
	// Stop begins a graceful stop that ends in KILL, and returns at once.
	Stop(forGood bool)
	// Wait returns once the whole process tree is gone.
	Wait() Exit
	// Release, after Wait, gives up the last copy of the exit and the spec that
	// would outlive this supervisor. It returns once nothing is left.
	Release()
}

// A Service is the one owner of a service's state: a goroutine that feeds
// events to the transition function and carries out its effects. Its methods
// are safe for concurrent use.
type Service struct {
	host     Host
	changed  func()
	mailbox  chan func()
	closed   chan struct{}
	snapshot atomic.Pointer[Snapshot]

	// The goroutine's own.
	state       state
	process     Process
	activity    string
	waiters     map[*waiter]bool
	cancelStep  context.CancelFunc
	watch       context.Context
	cancelWatch context.CancelFunc
}

// A Snapshot is a Status with what lives in memory alone.
type Snapshot struct {
	Status
	Spec     *Spec  // nil until it has been launched or adopted
	Activity string // what a start is waiting for just now
}

type waiter struct {
	stage    Stage
	answer   chan error
	activity chan string // holds the newest
}

// New returns an idle service that remembers how it last ended. It calls
// changed, which must not block, whenever its Snapshot is a new one.
func New(host Host, earlier Status, changed func()) *Service {
	s := &Service{host: host, changed: changed, mailbox: make(chan func()), closed: make(chan struct{}), waiters: map[*waiter]bool{}}
	s.state.Status, s.state.Health = earlier, Unknown
	if earlier.State == Failed {
		s.state.failedAt = Prepared
	}
	s.watch, s.cancelWatch = context.WithCancel(context.Background())
	s.publish()
	go func() {
		for {
			select {
			case call := <-s.mailbox:
				call()
			case <-s.closed:
				return
			}
		}
	}()
	return s
}

// Close ends the goroutine of a service that is idle.
func (s *Service) Close() { close(s.closed) }

// Snapshot never waits. It reflects every Start and Stop that has returned.
func (s *Service) Snapshot() Snapshot { return *s.snapshot.Load() }

// Start begins a launch if the service is idle, and cuts a backoff short.
// Otherwise it does nothing: the caller joins the launch in progress. To start
// one that is Stopping, await Down first.
func (s *Service) Start(spec *Spec) { s.post(event{kind: startRequested, spec: spec}) }

// Stop begins a stop, which beats any start in progress.
func (s *Service) Stop() { s.post(event{kind: stopRequested}) }

// Adopt gives an idle service a process, running or ended, from an earlier
// supervisor, and carries on with the start, stop or relaunch that was under way.
func (s *Service) Adopt(process Process, earlier Status) {
	s.do(func() {
		effects := s.state.adopt(process.Spec(), earlier)
		s.hold(process)
		s.carryOut(effects)
	})
}

// Await waits for a stage, telling activity (which may be nil) what it is
// waiting on. Cancelling ctx abandons only this wait. A service that is running
// already counts as ready only if no stranger listens on its ports now.
func (s *Service) Await(ctx context.Context, stage Stage, activity func(string)) error {
	if stage == Ready || stage == Complete {
		_, _ = s.CheckPorts() // a stranger shows in the answer
	}
	w := &waiter{stage, make(chan error, 1), make(chan string, 1)}
	s.do(func() {
		s.waiters[w] = true
		w.tell(s.activity)
		s.publish()
	})
	for {
		select {
		case err := <-w.answer:
			return err
		case text := <-w.activity:
			if activity != nil && text != "" {
				activity(text)
			}
		case <-s.closed:
			if stage == Down {
				return nil
			}
			return ErrStopped
		case <-ctx.Done():
			s.do(func() { delete(s.waiters, w) })
			return context.Cause(ctx)
		}
	}
}

// CheckPorts looks for a stranger on the service's ports now, if it has a live process.
// For one that is running, that counts as a failed check.
func (s *Service) CheckPorts() (alive bool, err error) {
	var process Process
	var counts bool
	result := event{kind: probed}
	s.do(func() {
		if s.state.alive {
			process, result.generation, counts = s.process, s.state.generation, s.state.phase == running
		}
	})
	if process == nil {
		return false, nil
	}
	result.err = process.CheckPorts()
	if result.err != nil && counts {
		s.post(result)
	}
	return true, result.err
}

func (w *waiter) tell(activity string) {
	select {
	case <-w.activity:
	default:
	}
	w.activity <- activity
}

// do runs f in the owner's goroutine, and waits for it.
func (s *Service) do(f func()) {
	done := make(chan struct{})
	select {
	case s.mailbox <- func() { f(); close(done) }:
		<-done
	case <-s.closed:
	}
}

func (s *Service) post(e event) { s.do(func() { s.handle(e) }) }

func (s *Service) handle(e event) {
	e.at = time.Now()
	s.carryOut(s.state.apply(e))
}

func (s *Service) carryOut(effects []effect) {
	for _, e := range effects {
		s.perform(e)
	}
	switch s.state.phase {
	case starting:
		s.setActivity(s.state.lastProbe)
	case backingOff:
		s.setActivity(s.state.LastError + "; restarting")
	case terminating:
		s.setActivity(s.state.saving())
	case spawning: // the launch reports its own
	default:
		s.setActivity("")
	}
	s.publish()
}

func (s *Service) setActivity(text string) {
	if text == s.activity {
		return
	}
	s.activity = text
	for w := range s.waiters {
		w.tell(text)
	}
}

func (s *Service) publish() {
	now := Snapshot{s.state.status(), s.state.spec, s.activity}
	if before := s.snapshot.Swap(&now); before != nil && (before.Status != now.Status || before.Spec != now.Spec) {
		s.changed()
	}
	for w := range s.waiters {
		if over, err := s.state.answer(w.stage); over {
			w.answer <- err
			delete(s.waiters, w)
		}
	}
}
