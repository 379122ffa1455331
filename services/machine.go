package services

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

const maxBackoff = 30 * time.Second

// state is one service's whole state. Its methods do no I/O.
type state struct {
	Status // all but its State, which status derives

	spec       *Spec
	wanted     bool // what is asked for; the rest is what is observed
	phase      phase
	generation int // one for each attempt to run the command
	alive      bool
	everAlive  bool // in this launch, which then owes a post_stop
	unproven   bool // adopted as running, and yet to pass a probe
	streak     int  // good probes in a row or, below zero, bad ones
	lastProbe  string
	portTaken  bool // lastProbe is about a stranger on its port
	lastExit   Exit
	failedAt   Stage // the first stage that the launch's end has put out of reach
	cleanExit  bool  // and yet it is stopped, not failed
}

// apply is the transition function.
func (s *state) apply(e event) []effect {
	switch {
	case e.kind == startRequested:
		return s.start(e)
	case e.kind == stopRequested:
		return s.stop()
	case e.generation != s.generation:
		return nil // about a process that has been replaced
	case e.kind == hookEnded:
		return s.hookEnded(e)
	case e.kind == spawnEnded:
		return s.spawnEnded(e)
	case e.kind == probed:
		return s.probed(e)
	case e.kind == exited:
		return s.exited(e.exit)
	case e.kind == timerFired:
		return s.timerFired()
	}
	s.streak = max(s.streak, 0)
	return nil
}

func (s *state) start(e event) []effect {
	switch s.phase {
	case idle:
		*s = state{Status: Status{Health: Unknown, LaunchedAt: e.at}, spec: e.spec, wanted: true, generation: s.generation + 1}
		if s.has(PreStart) {
			return s.hook(preStart, PreStart)
		}
		return s.spawn()
	case backingOff:
		s.spec, s.Retries, s.Restarts = e.spec, 0, 0
		return s.spawn()
	}
	return nil // the caller joins the launch in progress, or waits for the stop to end
}

// adopt takes over a process that an earlier supervisor launched, and carries
// on with what that one was doing. The process may have ended meanwhile.
func (s *state) adopt(spec *Spec, earlier Status) []effect {
	if earlier.State.Idle() {
		earlier = Status{} // it is about the launch before this one
	}
	*s = state{Status: earlier, spec: spec, wanted: true, alive: true, everAlive: true, generation: s.generation + 1}
	switch {
	case earlier.State == Stopping:
		s.wanted = false
		return s.shutDown()
	case earlier.Replacing:
		return s.replace(s.LastError)
	case earlier.State == Running:
		s.phase, s.unproven = running, true
		return []effect{{kind: startProbes}}
	}
	s.Health, s.ReadyAt = Unknown, time.Time{}
	return s.awaitReady()
}

// wasReady reports whether this generation's process owes a pre_stop.
func (s *state) wasReady() bool { return !s.ReadyAt.IsZero() }

func (s *state) stop() []effect {
	s.wanted = false
	switch s.phase {
	case idle:
		s.failedAt = 0
	case preStart, spawning, postStart:
		return []effect{{kind: cancelStep}}
	case starting, running, backingOff:
		return s.shutDown()
	}
	return nil // already on its way down
}

func (s *state) has(name HookName) bool {
	_, ok := s.spec.Hooks[name]
	return ok
}

func (s *state) hook(next phase, name HookName) []effect {
	s.phase = next
	return []effect{{kind: runHook, hook: name}}
}

func (s *state) spawn() []effect {
	s.phase, s.Health, s.ReadyAt, s.Replacing = spawning, Unknown, time.Time{}, false
	s.streak, s.lastProbe, s.portTaken, s.unproven, s.Killed, s.Stranger = 0, "", false, false, "", ""
	s.generation++
	return []effect{{kind: cancelWatch}, {kind: spawn}}
}

func (s *state) hookEnded(e event) []effect {
	switch s.phase {
	case preStart:
		switch {
		case !s.wanted:
			return s.shutDown()
		case e.err != nil:
			return s.fail(Prepared, s.mask(e.err))
		}
		return s.spawn()
	case postStart:
		switch {
		case !s.wanted:
			return s.shutDown()
		case !s.alive:
			return s.ended(s.lastExit)
		case e.err != nil:
			return s.fail(Complete, s.mask(e.err))
		}
		s.phase, s.Complete = running, true
	case preStop:
		s.ReadyAt = time.Time{}
		return append(s.hookFailure(e.err), s.shutDown()...)
	case cleaningUp:
		s.phase, s.Health, s.Replacing = idle, Unknown, false
		if s.failedAt == 0 {
			return append(s.hookFailure(e.err), noting("stopped"))
		}
		return s.hookFailure(e.err)
	}
	return nil
}

// mask gives the text of an error from outside, which may quote a value or a
// program's output, in the form in which it can be stored and shown.
func (s *state) mask(err error) string { return s.spec.Redact(err.Error()) }

func (s *state) hookFailure(err error) []effect {
	if err == nil {
		return nil
	}
	return []effect{noting(s.mask(err))}
}

func (s *state) spawnEnded(e event) []effect {
	if s.phase != spawning {
		return nil
	}
	s.alive = e.err == nil
	s.everAlive = s.everAlive || s.alive
	if e.spec != nil {
		s.spec, s.DataServer = e.spec, cmp.Or(e.dataServer, s.DataServer)
	}
	switch {
	case !s.wanted:
		return s.shutDown()
	case e.err != nil && s.everAlive:
		return s.retry(s.mask(e.err))
	case e.err != nil:
		return s.fail(Spawned, s.mask(e.err))
	}
	return s.awaitReady()
}

func (s *state) awaitReady() []effect {
	s.phase = starting
	return []effect{{kind: startProbes}, {kind: setTimer, delay: s.spec.StartupTimeout}}
}

func (s *state) probed(e event) []effect {
	if e.err == nil && (s.phase == starting || s.phase == running) {
		s.DataServer = cmp.Or(e.dataServer, s.DataServer)
	}
	switch {
	case s.phase == starting && e.err != nil:
		taken, ok := errors.AsType[*PortTakenError](e.err)
		s.lastProbe, s.portTaken = s.mask(e.err), ok
		if ok && taken.Final {
			return s.abandonStart(s.lastProbe)
		}
	case s.phase == starting:
		s.ReadyAt, s.Health = e.at, s.passing()
		if !s.Complete && s.has(PostStart) {
			return append([]effect{noting("ready")}, s.hook(postStart, PostStart)...)
		}
		s.phase, s.Complete = running, true
		return []effect{noting("ready")}
	case s.phase == running && e.err != nil:
		return s.probeFailed(e.err)
	case s.phase == running:
		s.unproven, s.Stranger = false, ""
		s.streak = max(s.streak, 0) + 1
		if s.streak >= s.spec.Check.ResetAfter {
			s.Retries = 0
		}
		if s.Health == Unhealthy {
			s.Health, s.LastError = s.passing(), ""
			return []effect{noting("healthy again")}
		}
	}
	return nil
}

// passing is the health that a good probe shows.
func (s *state) passing() Health {
	if s.spec.Check.IsZero() {
		return Unknown
	}
	return Healthy
}

func (s *state) probeFailed(err error) []effect {
	_, taken := errors.AsType[*PortTakenError](err)
	if s.spec.Check.IsZero() && !taken {
		return nil // the process is ending, and its exit says how
	}
	s.streak, s.Stranger = min(s.streak, 0)-1, ""
	if taken {
		s.Stranger = s.mask(err)
	}
	reason := "unhealthy: " + s.mask(err)
	switch {
	case taken && reason != s.LastError: // no passing fault, so it needs no streak
	case s.Health == Unhealthy || !taken && -s.streak < s.spec.Check.UnhealthyAfter:
		return nil
	}
	s.Health, s.LastError = Unhealthy, reason
	if s.spec.Restart.relaunches(true) {
		return s.replace(s.LastError)
	}
	return []effect{noting(s.LastError)}
}

func (s *state) timerFired() []effect {
	switch s.phase {
	case starting:
		reason := fmt.Sprintf("was not ready within %v (startup.timeout_seconds)", s.spec.StartupTimeout)
		if s.lastProbe != "" {
			reason += ": " + s.lastProbe
		}
		return s.abandonStart(reason)
	case backingOff:
		// Spent only here, so that a backoff that is adopted isn't paid for twice.
		s.Restarts++
		s.Retries++
		return s.spawn()
	}
	return nil
}

// abandonStart ends a process that will not be ready.
func (s *state) abandonStart(reason string) []effect {
	if s.Complete && s.spec.Restart.relaunches(true) {
		return s.replace(reason)
	}
	return s.fail(Spawned, reason) // a first start has someone waiting: don't make them wait again
}

func (s *state) exited(exit Exit) []effect {
	if !s.alive {
		return nil
	}
	exit.Lost = s.spec.Redact(exit.Lost)
	s.alive, s.lastExit, s.Killed = false, exit, exit.Killed
	if exit.Killed != "" && s.failedAt == 0 && !s.Replacing {
		s.LastError = exit.Killed
	}
	switch s.phase {
	case starting, running:
		return s.ended(exit)
	case postStart:
		return []effect{{kind: cancelStep}}
	case terminating:
		s.wanted = s.wanted && !exit.Ordered
		if s.wanted {
			return s.retry(s.LastError)
		}
		return s.shutDown()
	}
	return nil // pre_stop is still running, and its end carries on from here
}

// ended handles an exit that this state machine didn't ask for.
func (s *state) ended(exit Exit) []effect {
	reason := exit.String()
	if s.phase == starting && exit.Lost == "" {
		reason += " before it was ready"
	}
	if s.phase == starting && s.portTaken {
		reason += ": " + s.lastProbe
	}
	switch {
	case exit.Ordered:
		s.wanted = false
		return s.shutDown()
	case s.spec.Restart.relaunches(exit.Failure()):
		return s.retry(reason)
	case s.spec.MayFinish && !exit.Failure():
		s.wanted, s.Finished, s.LastError = false, true, ""
		return append([]effect{noting("finished")}, s.shutDown()...)
	}
	s.cleanExit = !exit.Failure()
	if s.cleanExit && !s.Complete {
		reason += "; a service must stay in the foreground, and a command that ends belongs in [tasks]"
	}
	return s.fail(Spawned, reason)
}

// replace ends a live process that is no good, so as to relaunch it.
func (s *state) replace(reason string) []effect {
	if s.budgetSpent() {
		return s.giveUp(reason)
	}
	s.phase, s.LastError, s.Replacing = terminating, reason, true
	return []effect{{kind: cancelWatch}, {kind: terminate}}
}

// retry draws on the restart budget.
func (s *state) retry(reason string) []effect {
	if s.budgetSpent() {
		return s.giveUp(reason)
	}
	policy := s.spec.Restart
	delay := min(policy.Backoff, maxBackoff)
	for range min(s.Retries, 64) {
		delay = min(2*delay, maxBackoff)
	}
	s.phase, s.Health, s.LastError, s.Replacing = backingOff, Unknown, reason, true
	s.generation++ // so that the startup timer can't pass for this one
	text := fmt.Sprintf("%s; restarting in %v (%d of %d)", reason, delay, s.Retries+1, policy.MaxRetries)
	if policy.MaxRetries < 0 {
		text = fmt.Sprintf("%s; restarting in %v (retry %d)", reason, delay, s.Retries+1)
	}
	return []effect{noting(text), {kind: cancelWatch}, {kind: setTimer, delay: delay}}
}

func (s *state) budgetSpent() bool {
	limit := s.spec.Restart.MaxRetries
	return limit >= 0 && s.Retries >= limit
}

func (s *state) giveUp(reason string) []effect {
	return s.fail(Spawned, fmt.Sprintf("%s; gave up after %d restarts (restart.max_retries)", reason, s.Retries))
}

func (s *state) fail(at Stage, reason string) []effect {
	s.wanted, s.failedAt, s.LastError = false, at, reason
	return append([]effect{noting(reason)}, s.shutDown()...)
}

// shutDown takes the next step toward idle.
func (s *state) shutDown() []effect {
	effects := []effect{{kind: cancelWatch}}
	switch {
	case s.alive && s.wasReady() && s.has(PreStop):
		return append(effects, s.hook(preStop, PreStop)...)
	case s.alive:
		s.phase = terminating
		return append(effects, effect{kind: terminate})
	}
	s.phase = cleaningUp
	if s.everAlive && s.has(PostStop) {
		return append(effects, effect{kind: cleanUp, hook: PostStop})
	}
	return append(effects, effect{kind: cleanUp})
}
