package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"devctl/internal/config"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/services"
	"devctl/sys/proc"
)

// open begins a session, claims the stack's ports, and brings the supervisor's own
// listeners in line with them.
func (s *supervisor) open(ctx context.Context, session string, opening client.Opening, progress func(client.Progress)) (client.Opened, error) {
	event := machine.Open{Session: session, Opening: opening, Within: s.enclosingSessions(opening.Client)}
	if err := s.ask(ctx, event, nil).Err; err != nil {
		return client.Opened{}, err
	}
	claim, err := s.settings.claim(opening)
	if err != nil {
		return client.Opened{}, err
	}
	if port := claim.Ports[config.ProxyName]["http"]; port != 0 {
		if err := s.ask(ctx, machine.FreePort{Session: session, Taker: "the proxy", Port: port}, progress).Err; err != nil {
			return client.Opened{}, err
		}
	}
	applied := s.settings.reloadFor(claim)
	if s.closing() {
		return client.Opened{}, client.ErrTakenDown
	}
	if err := s.save(); err != nil {
		return client.Opened{}, fmt.Errorf("cannot record the stack's state: %w", err)
	}
	if applied.proxyErr != nil && !s.isJob(session) { // a job has nobody to tell, and `status` warns
		return client.Opened{}, fmt.Errorf("the proxy cannot start: %w", applied.proxyErr)
	}
	return client.Opened{Claim: claim, Warnings: applied.warnings}, nil
}

// enclosingSessions lists the sessions that have a task which started a process.
func (s *supervisor) enclosingSessions(process proc.ID) (ids []string) {
	for id, other := range read(s, (*machine.State).Clients) {
		if other != process && process.Descends(other) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s *supervisor) ensure(ctx context.Context, session string, ensure client.Ensure, progress func(client.Progress)) (client.Arrival, error) {
	answer := s.ask(ctx, machine.Ensure{Session: session, Ensure: ensure}, progress)
	if answer.Err != nil {
		return answer.Arrival, answer.Err
	}
	name := ensure.Spec.Name
	_, err := s.awaitStage(ctx, session, name, ensure.Stage, func(text string) { progress(client.Progress{Service: name, Text: text}) })
	if now := s.snapshot(name); now.Spec != nil {
		answer.Arrival.Fingerprint, answer.Arrival.Status = now.Spec.Fingerprint, now.Status
	}
	if _, failed := errors.AsType[launchError](err); failed {
		err = fmt.Errorf("%w%s", err, s.lastLines(name))
	}
	return answer.Arrival, err
}

// A launchError is a service's own failure to reach a stage.
type launchError struct{ error }

func (e launchError) Unwrap() error { return e.error }

// awaitStage waits for a service's stage, through any restart that another client
// makes, and returns the launch that reached it. session may be "", and activity nil.
func (s *supervisor) awaitStage(ctx context.Context, session, name string, stage services.Stage, activity func(string)) (launch int, err error) {
	for {
		joined := s.ask(ctx, machine.Join{Session: session, Service: name, Past: launch}, nil)
		m := s.findMember(name)
		if joined.Err != nil || m == nil {
			return 0, cmp.Or(joined.Err, client.ErrStopped)
		}
		launch = joined.Launch
		switch err := m.Await(ctx, stage, activity); {
		case err == nil || ctx.Err() != nil:
			return launch, err
		case !errors.Is(err, services.ErrStopped):
			return launch, launchError{err}
		case joined.Ended:
			return launch, client.ErrStopped
		}
	}
}

// use waits until a task's services are all there at one moment, and holds them
// until one is lost or ctx ends.
func (s *supervisor) use(ctx context.Context, session string, using client.Using, progress func(client.Progress)) error {
	for {
		launches := map[string]int{}
		for _, name := range slices.Sorted(maps.Keys(using.Stages)) {
			launch, err := s.awaitForTask(ctx, session, name, using.Stages[name], progress)
			if err != nil {
				return err
			}
			launches[name] = launch
		}
		answer := s.ask(ctx, machine.Use{Session: session, Task: using.Task, Launches: launches}, progress)
		if lost, ok := errors.AsType[client.LostError](answer.Err); ok && answer.Ended {
			lost.LastLines = s.lastLines(lost.Service)
			return lost
		}
		if !answer.Retry {
			return answer.Err
		}
	}
}

func (s *supervisor) checkPorts(names []string) error {
	for _, name := range names {
		m := s.findMember(name)
		if m == nil {
			continue
		}
		alive, err := m.CheckPorts()
		if now := m.Snapshot(); !alive && now.State == services.Restarting {
			err = m.host.FindStranger(now.Spec)
		}
		if err != nil {
			return client.LostPort(name, err.Error())
		}
	}
	return nil
}

func (s *supervisor) awaitForTask(ctx context.Context, session, name string, stage services.Stage, progress func(client.Progress)) (launch int, err error) {
	if stage == 0 {
		return 0, nil
	}
	launch, err = s.awaitStage(ctx, session, name, stage, func(string) { progress(client.Progress{Text: "waiting for " + name}) })
	if errors.Is(err, client.ErrStopped) {
		return 0, client.LostError{Service: name, Cause: services.ErrStopped.Error()}
	}
	if _, failed := errors.AsType[launchError](err); failed {
		return 0, client.LostError{Service: name, Cause: err.Error(), LastLines: s.lastLines(name)}
	}
	return launch, err
}
