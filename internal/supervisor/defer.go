package supervisor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/shell"
	"devctl/sys/proc"
	"devctl/sys/redact"
)

const (
	drainPause = 500 * time.Millisecond
	drainLimit = 10 * time.Minute

	// callerWait is how long a caller that will die with its service gets to
	// say that the restart is scheduled.
	callerWait = 2 * time.Second
)

// A Deferral is a restart that happens without its caller.
type Deferral struct {
	Job    Job
	Caller proc.ID
	Env    []string // the caller's, whole
	Inside string   // the service whose tree the caller is in, if any
	Drains []Drain
}

// A Drain is a command that must succeed before a restart.
type Drain struct {
	Command shell.Command
	Dir     string
}

// deferred is a Deferral in progress. It lives in memory alone, as the
// environment does.
type deferred struct {
	awaited string
	status  int // of the drain's last attempt
	begun   bool
	cancel  context.CancelFunc
}

// lostDeferral is the problem of a service whose deferral died with a supervisor.
func lostDeferral(service string) string {
	return "not restarted: the supervisor died while its restart was scheduled; `devctl restart " + service + "` does it"
}

// waits reports whether there is a deferral whose job has yet to begin.
func (d *deferred) waits() bool { return d != nil && !d.begun }

func (d *deferred) String() string {
	if d.status == 0 {
		return d.awaited
	}
	return fmt.Sprintf("%s (last exit status: %d)", d.awaited, d.status)
}

// withdraw takes a member out of its deferral, which goes on for any others.
func (s *supervisor) withdraw(m *member) {
	left := m.deferral
	m.deferral = nil
	for _, other := range s.members {
		if other.deferral == left {
			return
		}
	}
	left.cancel()
}

// schedule takes the services out of any deferral that is still waiting.
func (s *supervisor) schedule(d Deferral) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithCancel(s.life)
	waiting := &deferred{awaited: "its caller to exit", cancel: cancel}
	var commands []string
	for _, drain := range d.Drains {
		commands = append(commands, s.quote(drain))
	}
	if len(commands) > 0 {
		waiting.awaited = strings.Join(commands, " and ") + " to succeed"
	}
	var members []*member
	for _, name := range d.Job.Services {
		m := s.member(name)
		if m.deferral.waits() {
			s.withdraw(m)
		}
		m.deferral, members = waiting, append(members, m)
		m.host.Note("a restart is scheduled, and waits for " + waiting.awaited)
	}
	_ = s.save() // so that a successor can say that it is lost
	s.calls++    // it keeps the supervisor alive, as a request does
	go s.carryOut(ctx, d, s.launchEnv(d), waiting, members)
}

func (s *supervisor) carryOut(ctx context.Context, d Deferral, env []string, waiting *deferred, members []*member) {
	err := s.awaitDrains(ctx, d, waiting)
	s.mu.Lock()
	waiting.begun = true
	members = slices.DeleteFunc(members, func(m *member) bool { return m.deferral != waiting })
	d.Job.Services = slices.DeleteFunc(d.Job.Services, func(name string) bool { return !slices.Contains(members, s.members[name]) })
	s.changed()
	s.mu.Unlock()
	if err == nil {
		err = s.runJob(ctx, d.Job, env)
	}
	for _, m := range members {
		if ctx.Err() == nil {
			s.report(m, err)
		}
	}
	waiting.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range members {
		if m.deferral == waiting {
			m.deferral = nil
		}
	}
	s.calls--
	s.changed()
}

// launchEnv is the caller's layer for the restart. A caller inside a service has
// that service's variables, which are no other's business: only what its script
// has set since lies over the layer that the service itself was given.
func (s *supervisor) launchEnv(d Deferral) []string {
	m := s.members[d.Inside]
	if m == nil || m.Snapshot().Spec == nil {
		return d.Env
	}
	spec := m.Snapshot().Spec
	given := setOf(spec.Env)
	return slices.Concat(spec.Caller.Env, slices.DeleteFunc(resolve.Inherit(d.Env), func(pair string) bool { return given[pair] }))
}

// quote gives a drain's command without the values of the recipes that it refers to.
func (s *supervisor) quote(drain Drain) string {
	return "`" + redact.NewRedactor(s.broker.Issued()...).Redact(drain.Command.String()) + "`"
}

func (s *supervisor) awaitDrains(ctx context.Context, d Deferral, waiting *deferred) error {
	brief, cancel := context.WithTimeout(ctx, callerWait)
	defer cancel()
	_ = d.Caller.Wait(brief)

	for _, drain := range d.Drains {
		late := fmt.Errorf("the restart is cancelled, since %s did not succeed within %v", s.quote(drain), drainLimit)
		job := shell.Job{Name: "drain", Command: drain.Command, Dir: drain.Dir, Env: d.Env}
		if err := s.repeatUntilSuccess(ctx, job, waiting, late); err != nil {
			return err
		}
	}
	return nil
}

func (s *supervisor) repeatUntilSuccess(ctx context.Context, job shell.Job, waiting *deferred, late error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, drainLimit, late)
	defer cancel()
	for {
		status, err := shell.Run(ctx, job)
		if err != nil || status == 0 {
			return err
		}
		s.mu.Lock()
		waiting.status = status
		s.mu.Unlock()
		select {
		case <-time.After(drainPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
