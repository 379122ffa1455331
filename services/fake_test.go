package services

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// A run is how one launch of the command behaves.
type run struct {
	spawnError error
	lives      time.Duration // 0: until it is stopped
	code       int           // however it ends
	lingers    time.Duration // from Stop, or from its own end, until its tree is gone
	killed     string
	dataServer string
	// takenAt is the age from which a stranger has its port; 0 for never.
	takenAt time.Duration
	// check is given the process's age. Nil passes.
	check func(ctx context.Context, age time.Duration) error
}

// failsBetween is a check that fails from one age until another.
func failsBetween(from, until time.Duration) func(context.Context, time.Duration) error {
	return func(_ context.Context, age time.Duration) error {
		if from <= age && age < until {
			return errBad
		}
		return nil
	}
}

// A fakeHost stands in for the operating system, and records what it is asked.
type fakeHost struct {
	t          *testing.T
	began      time.Time
	runs       []run // the last one repeats
	spawnTakes time.Duration
	hookTakes  time.Duration
	badHook    HookName

	mu       sync.Mutex
	calls    []string
	notes    []string
	launches int
	held     int // processes that haven't been released
}

// simulate runs a test on a clock of its own, and checks that a stop leaves nothing.
func simulate(t *testing.T, host *fakeHost, test func(*testing.T, *Service)) {
	synctest.Test(t, func(t *testing.T) {
		host.t, host.began = t, time.Now()
		s := New(host, Status{}, func() {})
		defer s.Close()
		test(t, s)
		s.Stop()
		if err := s.Await(t.Context(), Down, nil); err != nil || host.held != 0 {
			t.Errorf("the last stop gave %v, and left %d processes", err, host.held)
		}
		time.Sleep(time.Minute) // for checks that are slow to end
	})
}

func (h *fakeHost) record(call string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, fmt.Sprint(call, "@", time.Since(h.began)))
}

// want checks the calls since it was last called.
func (h *fakeHost) want(calls string) {
	h.t.Helper()
	synctest.Wait()
	h.mu.Lock()
	defer h.mu.Unlock()
	if got := strings.Join(h.calls, " "); got != calls {
		h.t.Errorf("the host saw\n%s\nwant\n%s\nthe log has %q", got, calls, h.notes)
	}
	h.calls = nil
}

func (h *fakeHost) Launch(_ context.Context, spec *Spec, progress func(string)) (Process, error) {
	h.record("spawn")
	if h.spawnTakes > 0 {
		progress("pulling")
		time.Sleep(h.spawnTakes)
	}
	h.mu.Lock()
	r := h.runs[min(h.launches, len(h.runs)-1)]
	h.launches++
	h.mu.Unlock()
	if r.spawnError != nil {
		return nil, r.spawnError
	}
	return h.process(spec, r), nil
}

func (h *fakeHost) process(spec *Spec, r run) *fakeProcess {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.held++; h.held > 1 {
		h.t.Error("two processes at once")
	}
	p := &fakeProcess{run: r, host: h, spec: spec, born: time.Now()}
	p.life, p.end = context.WithCancel(context.Background())
	if r.lives > 0 {
		time.AfterFunc(r.lives, p.end)
	}
	return p
}

func (h *fakeHost) RunHook(ctx context.Context, _ *Spec, name HookName) error {
	h.record(string(name))
	select {
	case <-ctx.Done():
		h.record("cancelled")
		return ctx.Err()
	case <-time.After(h.hookTakes):
	}
	if name == h.badHook {
		return fmt.Errorf("%s failed", name)
	}
	return nil
}

func (h *fakeHost) Sweep() { h.record("sweep") }

func (h *fakeHost) Note(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notes = append(h.notes, text)
}

type fakeProcess struct {
	run
	host *fakeHost
	spec *Spec
	born time.Time
	life context.Context
	end  context.CancelFunc
}

func (p *fakeProcess) Spec() *Spec { return p.spec }

func (p *fakeProcess) Check(ctx context.Context) error {
	if err := p.CheckPorts(); err != nil {
		return err
	}
	if p.life.Err() != nil || p.check == nil {
		return p.life.Err()
	}
	return p.check(ctx, time.Since(p.born))
}

func (p *fakeProcess) CheckPorts() error {
	if age := time.Since(p.born); p.takenAt > 0 && age >= p.takenAt {
		return &PortTakenError{Cause: "taken", Fix: "free it", Final: age >= p.takenAt+5*time.Second}
	}
	return nil
}

func (p *fakeProcess) DataServer() string { return p.dataServer }

func (p *fakeProcess) Stop(forGood bool) {
	p.host.record(map[bool]string{true: "stop", false: "replace"}[forGood])
	p.end()
}

func (p *fakeProcess) Wait() Exit {
	<-p.life.Done()
	time.Sleep(p.lingers)
	return Exit{Code: p.code, Killed: p.killed}
}

func (p *fakeProcess) Release() {
	p.host.mu.Lock()
	defer p.host.mu.Unlock()
	p.host.held--
}
