package services

import (
	"context"
	"errors"
	"time"
)

// perform carries out an effect without blocking: whatever takes time runs in
// a goroutine that reports back with the generation that it began in.
func (s *Service) perform(e effect) {
	generation, spec := s.state.generation, s.state.spec
	switch e.kind {
	case note:
		s.host.Note(e.text)
	case runHook:
		s.step(func(ctx context.Context) {
			s.post(event{kind: hookEnded, generation: generation, err: s.host.RunHook(ctx, spec, e.hook)})
		})
	case spawn:
		release := s.takeProcess()
		s.step(func(ctx context.Context) {
			release()
			s.launch(ctx, spec, generation)
		})
	case cleanUp:
		release := s.takeProcess()
		s.step(func(ctx context.Context) {
			var err error
			if e.hook != "" {
				err = s.host.RunHook(ctx, spec, e.hook)
			}
			s.host.Sweep()
			release()
			s.post(event{kind: hookEnded, generation: generation, err: err})
		})
	case cancelStep:
		s.cancelStep()
	case startProbes:
		go s.probe(s.watch, s.process, generation, s.state.phase == running)
	case setTimer:
		timer := time.AfterFunc(e.delay, func() { s.post(event{kind: timerFired, generation: generation}) })
		context.AfterFunc(s.watch, func() { timer.Stop() })
	case cancelWatch:
		s.cancelWatch()
		s.watch, s.cancelWatch = context.WithCancel(context.Background())
	case terminate:
		s.process.Stop(!s.state.wanted)
	}
}

func (s *Service) step(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancelStep = cancel
	go func() {
		defer cancel()
		work(ctx)
	}()
}

// takeProcess returns the function that releases the process that has ended.
// It is kept through a backoff, so that if this supervisor dies meanwhile the
// next one still has the environment to relaunch with.
func (s *Service) takeProcess() (release func()) {
	process := s.process
	s.process = nil
	if process == nil {
		return func() {}
	}
	return process.Release
}

func (s *Service) launch(ctx context.Context, spec *Spec, generation int) {
	process, err := s.host.Launch(ctx, spec, func(text string) {
		s.do(func() {
			s.setActivity(spec.Redact(text))
			s.publish()
		})
	})
	result := event{kind: spawnEnded, generation: generation, err: err}
	if err == nil {
		result.spec, result.dataServer = process.Spec(), process.DataServer()
	}
	s.do(func() {
		if err == nil {
			s.hold(process)
		}
		s.handle(result)
	})
}

func (s *Service) hold(process Process) {
	s.process = process
	generation := s.state.generation
	go func() { s.post(event{kind: exited, generation: generation, exit: process.Wait()}) }()
}

const (
	// settleTime is how long a service with no check must live to be called
	// ready, so that a command that fails at once is a failed start.
	settleTime = 100 * time.Millisecond

	// Until a service is ready, the pause between probes is a twentieth of the
	// time so far, within these bounds.
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond

	// A round of probing that overruns by this much has met a sleep, unless the
	// one before did too: then it is the check that is slow to end.
	sleepSlack = 2 * time.Second
)

// probe checks the process until ctx ends: often until it is ready, and then
// at the interval.
func (s *Service) probe(ctx context.Context, process Process, generation int, ready bool) {
	check := process.Spec().Check
	began := time.Now()
	var pause time.Duration
	if check.IsZero() && !ready {
		pause = min(settleTime, process.Spec().StartupTimeout/2)
	}
	timer := time.NewTimer(pause)
	defer timer.Stop()
	for overranBefore := false; ; {
		// The wall clock, since the monotonic one stands still in a sleep.
		roundBegan := time.Now().Round(0)
		select {
		case <-timer.C:
		case <-ctx.Done():
			return
		}
		checkBegan := time.Now()
		bounded, cancel := context.WithTimeout(ctx, check.Timeout)
		result := event{kind: probed, generation: generation, err: process.Check(bounded)}
		cancel()
		if ctx.Err() != nil {
			return
		}
		if result.err == nil {
			result.dataServer = process.DataServer()
		}
		overran := time.Since(roundBegan) > pause+check.Timeout+sleepSlack
		if result.err != nil && overran && !overranBefore || errors.Is(result.err, ErrPaused) {
			result.kind = woke
		}
		overranBefore = overran
		s.post(result)

		ready = ready || result.err == nil
		if ready {
			pause = steadyPause(check)
		} else {
			// A costly check, or a busy machine, slows the probing down.
			pause = min(max(time.Since(began)/20, time.Since(checkBegan), shortestPause), longestPause, check.Interval)
		}
		timer.Reset(pause)
	}
}

// steadyPause is the pause between probes of a service that is ready: the
// interval, on average. A wake-up costs more than a connection, so checks that
// need only that share a beat. Those that start programs stay spread out.
func steadyPause(check Check) time.Duration {
	if !check.Command.IsZero() || check.External != nil {
		return check.Interval
	}
	now := time.Now()
	return now.Add(check.Interval).Round(check.Interval).Sub(now)
}
