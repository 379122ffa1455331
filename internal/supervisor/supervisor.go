// Package supervisor is the one daemon of a stack. It owns the services' state
// machines, the stack's slot, and the listeners that outlive a command. It never
// runs a task: where one is due, it starts a client with a Job.
//
// Package machine makes every decision about who holds, starts and stops what. This
// package turns requests and observations into its events, and carries out its
// effects. Package client is the other side of the socket.
package supervisor

import (
	"context"
	"net"
	"sync"
	"time"

	"devctl/internal/credentials/recipes"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/runner/runs"
	"devctl/slots"
	"devctl/sys/proc"
)

type supervisor struct {
	stack  slots.Stack
	self   proc.ID
	broker *recipes.Broker
	life   context.Context // ends once it has done its last work
	exit   context.CancelFunc

	// mu is held only to compute: never across a wait, or any I/O.
	mu          sync.Mutex
	state       *machine.State
	members     map[string]*member
	callers     map[machine.Request]*caller
	lastRequest machine.Request
	tracked     map[string]context.CancelFunc // by session
	deferrals   map[string]context.CancelFunc // by id
	wakes       map[string]context.CancelFunc // by service
	alarm       *time.Timer                   // nil until one is set

	settings *settings
	saves    queue         // writes state.json
	changed  chan struct{} // holds a signal while that may be behind

	socket      queue // owns the listener
	listener    net.Listener
	connections sync.WaitGroup
}

// A caller is a request that is waiting for the machine's answer.
type caller struct {
	id       machine.Request
	progress func(client.Progress) // must not block
	answer   chan machine.Answer
	stopping map[string]context.CancelFunc // each ends a followStop
}

func newSupervisor(stack slots.Stack) *supervisor {
	s := &supervisor{
		stack: stack, self: proc.Self(), broker: recipes.NewBroker(),
		state: machine.New(), members: map[string]*member{}, callers: map[machine.Request]*caller{},
		tracked: map[string]context.CancelFunc{}, deferrals: map[string]context.CancelFunc{},
		wakes: map[string]context.CancelFunc{}, changed: make(chan struct{}, 1),
	}
	s.life, s.exit = context.WithCancel(context.Background())
	s.settings = newSettings(s)
	return s
}

// read returns something that the machine knows.
func read[T any](s *supervisor, get func(*machine.State) T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return get(s.state)
}

func (s *supervisor) closing() bool { return read(s, (*machine.State).Closing) }

// post applies an event whose answer, if any, nobody wants.
func (s *supervisor) post(event machine.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.apply(0, event)
}

// ask applies an event, and waits for its answer. If ctx ends first, the request is
// abandoned, and the answer has the cause. progress may be nil.
func (s *supervisor) ask(ctx context.Context, event machine.Event, progress func(client.Progress)) machine.Answer {
	return s.wait(ctx, s.begin(event, progress))
}

// begin is the first half of ask.
func (s *supervisor) begin(event machine.Event, progress func(client.Progress)) *caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastRequest++
	c := &caller{s.lastRequest, progress, make(chan machine.Answer, 1), map[string]context.CancelFunc{}}
	s.callers[c.id] = c
	s.apply(c.id, event)
	return c
}

// wait is the second half of ask.
func (s *supervisor) wait(ctx context.Context, c *caller) machine.Answer {
	select {
	case answer := <-c.answer:
		return answer
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reply(machine.Answer{Request: c.id, Err: context.Cause(ctx)})
	s.apply(0, machine.Abandon{Request: c.id})
	return <-c.answer
}

// apply needs mu, as does all that it calls.
func (s *supervisor) apply(request machine.Request, event machine.Event) {
	for _, effect := range s.state.Apply(time.Now(), request, event) {
		s.perform(effect)
	}
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// perform only begins an effect: whatever takes time goes to a queue or a goroutine.
func (s *supervisor) perform(effect machine.Effect) {
	switch e := effect.(type) {
	case machine.Answer:
		s.reply(e)
	case machine.Tell:
		s.tell(e)
	case machine.StartService:
		m := s.member(e.Service)
		s.order(m, func() { m.Start(e.Spec) })
	case machine.StopService:
		m := s.member(e.Service)
		s.order(m, m.Stop)
	case machine.Note:
		s.member(e.Service).note(e.Text)
	case machine.Watch:
		s.watch(s.member(e.Service), e)
	case machine.Track:
		s.track(e.Session, e.Client)
	case machine.Untrack:
		cancelOne(s.tracked, e.Session)
	case machine.ReapJob:
		go reapJob(e.Client)
	case machine.CancelDeferral:
		cancelOne(s.deferrals, e.ID)
	case machine.StartWake:
		s.startWake(e)
	case machine.CancelWake:
		cancelOne(s.wakes, e.Service)
	case machine.SetAlarm:
		s.setAlarm(e.At)
	case machine.Save:
		s.saves.add(func() { _ = s.writeRecords() }) // a full disk must not keep anything running
	case machine.Leave:
		go s.leave(e.Vacate)
	}
}

func cancelOne(cancels map[string]context.CancelFunc, key string) {
	if cancel := cancels[key]; cancel != nil {
		cancel()
		delete(cancels, key)
	}
}

func (s *supervisor) reply(answer machine.Answer) {
	c := s.callers[answer.Request]
	if c == nil {
		return
	}
	delete(s.callers, c.id)
	for _, cancel := range c.stopping {
		cancel()
	}
	c.answer <- answer
}

func (s *supervisor) tell(news machine.Tell) {
	c := s.callers[news.Request]
	if c == nil || c.progress == nil {
		return
	}
	c.progress(news.Progress)
	switch {
	case news.Stop && news.Done:
		cancelOne(c.stopping, news.Service)
	case news.Stop:
		ctx, cancel := context.WithCancel(s.life)
		c.stopping[news.Service] = cancel
		go s.followStop(ctx, s.member(news.Service), c.progress)
	}
}

// track closes a session when its client dies. First it ends the tasks that the client
// has left, which would go on against whatever took their services' ports.
func (s *supervisor) track(session string, process proc.ID) {
	ctx, cancel := context.WithCancel(s.life)
	s.tracked[session] = cancel
	go func() {
		if process.Wait(ctx) == nil {
			_, _ = runs.EndAbandoned(s.life, s.stack.Dir()) // `down` tries again, and reports
			s.post(machine.Close{Session: session})
		}
	}()
}
