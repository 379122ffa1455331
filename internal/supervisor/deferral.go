package supervisor

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/shell"
	"devctl/sys/env"
	"devctl/sys/redact"
)

const (
	drainPause = 500 * time.Millisecond
	drainLimit = 10 * time.Minute

	// callerWait is how long a caller that will die with its service gets to
	// say that the restart is scheduled.
	callerWait = 2 * time.Second
)

// A deferral is a client.Deferral in progress. It lives in memory alone, as its
// environment must. The records say only that a restart is owed.
type deferral struct {
	client.Deferral
	id   string
	mask func(string) string
}

// schedule returns once the deferral is on record.
func (s *supervisor) schedule(request client.Deferral) error {
	// The caller's shell may have put its own secrets in a drain's command.
	d := deferral{request, rand.Text(), s.masker(request.Job.Services, redact.SecretsIn(request.Env)...)}
	ctx, cancel := context.WithCancel(s.life)
	s.mu.Lock()
	s.deferrals[d.id] = cancel
	s.mu.Unlock()
	err := s.ask(context.Background(), machine.Schedule{ID: d.id, Services: d.Job.Services, Awaited: d.awaited()}, nil).Err
	if err != nil {
		s.endDeferral(d, err)
		return err
	}
	if err := s.save(); err != nil { // or it could be lost without a word
		err = fmt.Errorf("cannot record the scheduled restart: %w", err)
		s.endDeferral(d, err)
		return err
	}
	s.flushOrders() // so that the log says so too
	environment := s.launchEnv(request)
	go func() {
		err := s.awaitDrains(ctx, d)
		if err == nil {
			err = s.runJob(ctx, machine.OpenJob{Deferral: d.id}, d.Job, environment)
		}
		s.endDeferral(d, err)
	}()
	return nil
}

func (s *supervisor) endDeferral(d deferral, err error) {
	ended := machine.DeferralEnded{ID: d.id, Cause: firstLine(err, d.mask)}
	s.mu.Lock()
	defer s.mu.Unlock()
	cancelOne(s.deferrals, d.id)
	s.apply(0, ended)
}

func (d deferral) quote(drain client.Drain) string {
	return "`" + redact.MaskArguments(d.mask(drain.Command.String())) + "`"
}

func (d deferral) awaited() string {
	if len(d.Drains) == 0 {
		return "its caller to exit"
	}
	var commands []string
	for _, drain := range d.Drains {
		commands = append(commands, d.quote(drain))
	}
	return strings.Join(commands, " and ") + " to succeed"
}

// launchEnv is the caller's layer for the restart. A caller inside a service has
// that service's variables, which are no other's business: only what its script
// has set since lies over the layer that the service itself was given.
func (s *supervisor) launchEnv(d client.Deferral) env.List {
	spec := s.snapshot(d.Inside).Spec
	if spec == nil {
		return d.Env
	}
	setSince := slices.DeleteFunc(resolve.Inherit(d.Env), func(pair string) bool { return slices.Contains(spec.Env, pair) })
	return overlay(spec.Caller.Env, setSince)
}

func (s *supervisor) awaitDrains(ctx context.Context, d deferral) error {
	brief, cancel := context.WithTimeout(ctx, callerWait)
	defer cancel()
	_ = d.Caller.Wait(brief)
	for _, drain := range d.Drains {
		if err := s.repeatUntilSuccess(ctx, d, drain); err != nil {
			return err
		}
	}
	return nil
}

func (s *supervisor) repeatUntilSuccess(ctx context.Context, d deferral, drain client.Drain) error {
	late := fmt.Errorf("the restart is cancelled, since %s did not succeed within %v", d.quote(drain), drainLimit)
	ctx, cancel := context.WithTimeoutCause(ctx, drainLimit, late)
	defer cancel()
	for {
		status, err := shell.Run(ctx, shell.Job{Name: "drain", Command: drain.Command, Dir: drain.Dir, Env: d.Env})
		if err != nil || status == 0 {
			return err
		}
		s.post(machine.DrainFailed{ID: d.id, Status: status})
		select {
		case <-time.After(drainPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
