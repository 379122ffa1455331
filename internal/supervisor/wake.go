package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/services"
	"devctl/services/logs"
	"devctl/sys/prose"
	"devctl/sys/redact"
)

// waking is what it takes to quote a lazy service's log since a request asked for it.
type waking struct {
	since   time.Time
	secrets []string // the caller's
}

// startWake carries out a machine.StartWake. It needs mu.
func (s *supervisor) startWake(e machine.StartWake) {
	ctx, cancel := context.WithCancel(s.life)
	s.wakes[e.Service] = cancel
	began := waking{time.Now(), redact.SecretsIn(e.Caller.Env)}
	s.member(e.Service).woken = began
	go func() {
		job := client.Job{Profile: e.Caller.Profile, Overrides: e.Caller.Overrides, Replace: client.Keep}
		err := s.runJob(ctx, machine.OpenJob{Woken: e.Service}, job, e.Caller.Env)
		ended := machine.WakeEnded{Service: e.Service}
		if err != nil {
			mask := s.masker([]string{e.Service}, began.secrets...)
			text := mask(err.Error())
			if s.snapshot(e.Service).LaunchedAt.Before(began.since) { // else the error has its last lines
				text += s.logSince(e.Service, began)
			}
			ended.Cause, ended.Err = firstLine(err, mask), fmt.Errorf("%s did not start: %s", e.Service, text)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		cancelOne(s.wakes, e.Service)
		s.apply(0, ended)
	}()
}

// logSince includes the output of the tasks before a service, which their job puts in its log.
func (s *supervisor) logSince(service string, began waking) string {
	return s.quoteLog(logs.Query{Services: []string{service}, Since: began.since}, s.masker([]string{service}, began.secrets...))
}

// setAlarm needs mu.
func (s *supervisor) setAlarm(at time.Time) {
	if s.alarm != nil {
		s.alarm.Stop()
	}
	s.alarm = time.AfterFunc(time.Until(at), func() { s.post(machine.Alarm{}) })
}

// count applies the start or the end of a request. Unlike apply it prompts no save.
func (s *supervisor) count(event machine.Event) (asleep bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, effect := range s.state.Apply(time.Now(), 0, event) {
		if answer, ok := effect.(machine.Answer); ok && answer.Asleep {
			asleep = true
		}
		s.perform(effect)
	}
	return asleep
}

func (b backends) Visit(service string) (asleep bool, leave func()) {
	return b.s.count(machine.Visit{Service: service}), func() { b.s.count(machine.VisitEnded{Service: service}) }
}

func (b backends) Wake(ctx context.Context, service string, start bool) error {
	err := b.s.ask(ctx, machine.Wake{Service: service, Start: start}, nil).Err
	if err == nil {
		_, err = b.s.awaitStage(ctx, "", service, services.Ready, nil)
	}
	if _, failed := errors.AsType[launchError](err); failed {
		// Its job ends first, so that the next request gets a start of its own.
		b.s.ask(ctx, machine.Wake{Service: service}, nil)
		return fmt.Errorf("%s did not start: it %w%s", service, err, b.s.lastLines(service))
	}
	if errors.Is(err, client.ErrStopped) {
		return fmt.Errorf("%s %s%s", service, cmp.Or(b.s.snapshot(service).LastError, services.ErrStopped.Error()), b.s.lastLines(service))
	}
	return err
}

func (b backends) Progress(service string) string {
	view := b.s.view(nil)
	own := view.Services[service]
	var starting []string
	if own.Lazy != nil {
		for _, name := range own.Lazy.Needs {
			if view.Services[name].State == services.Starting {
				starting = append(starting, name)
			}
		}
	}
	activity := cmp.Or(own.Activity, string(own.State))
	if len(starting) > 0 {
		activity = "waiting for " + prose.List(starting, 5)
	}
	b.s.mu.Lock()
	began := b.s.member(service).woken
	b.s.mu.Unlock()
	if began.since.IsZero() {
		return service + ": " + activity + b.s.lastLines(service)
	}
	return service + ": " + activity + b.s.logSince(service, began)
}

// waitsWith names the lazy services with which a service that is not lazy itself would start.
func (s *supervisor) waitsWith(service string) []string {
	return read(s, func(state *machine.State) []string { return state.WaitingOn(service) })
}
