package stack

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"devctl/internal/plan"
	"devctl/internal/supervisor/client"
	"devctl/services"
)

// foregroundPoll is how often a foreground `up` looks whether anything is left.
const foregroundPoll = 500 * time.Millisecond

// An UpRequest asks for services to be up.
type UpRequest struct {
	Services  []string          // none: the profile's, else every enabled one; the lazy ones wait
	Overrides map[string]string // for those services, not their dependencies
	Yes       bool              // to the questions of the tasks before them
	From      string            // a stack to copy the data of, first

	// Foreground, if set, is called once they are ready, with the names of the
	// plan's services. When it returns, those that nobody else holds stop. Its
	// context also ends when none of them is left running.
	Foreground func(ctx context.Context, outcome Outcome, services []string) error
}

// Up starts services and what they need, and returns when they are ready. A
// failure blocks only what needs it; the error is then a *runner.Report.
func (s *Stack) Up(ctx context.Context, request UpRequest, console Console) (Outcome, error) {
	resolver, err := s.Resolver()
	if err != nil {
		return Outcome{}, err
	}
	goals, err := serviceGoals(resolver, request.Services)
	if err != nil {
		return Outcome{}, err
	}
	if len(goals) == 0 {
		return Outcome{}, Usagef("there is no enabled service to start; `devctl list` shows what there is")
	}
	p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}})
	if err != nil {
		return Outcome{}, err
	}
	overrides := map[string]map[string]string{}
	for _, goal := range goals {
		overrides[goal.Name] = request.Overrides
	}
	if request.From != "" {
		if err := s.copyFrom(ctx, resolver, request.From, console); err != nil {
			return Outcome{}, err
		}
	}
	w := s.newWalk(resolver, p, walkOptions{command: "devctl up", yes: request.Yes, up: true, lazy: len(request.Services) == 0, pin: request.Foreground == nil, keepGoing: true, serviceOverrides: overrides}, console)
	outcome, err := w.run(ctx)
	warnUnreachable(resolver.Config(), outcome.Status, console)
	if err == nil && request.Foreground != nil {
		err = s.stayInForeground(ctx, outcome, request, p.ServiceNames())
	}
	err = w.finish(err)
	if ctx.Err() != nil && w.pin && w.session.opened {
		s.noteLeftUp(context.WithoutCancel(ctx), console)
	}
	return outcome, err
}

// noteLeftUp is for an interrupted `up`, which has given up only its wait.
func (s *Stack) noteLeftUp(ctx context.Context, console Console) {
	view, _ := s.client().View(ctx)
	if active := activeIn(view); len(active) > 0 {
		console.note("still up or starting: " + strings.Join(active, ", ") + " (`devctl down` stops them)")
	}
}

func (s *Stack) stayInForeground(ctx context.Context, outcome Outcome, request UpRequest, names []string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopped := errors.New("all stopped")
	go func() {
		for ticks := time.Tick(foregroundPoll); ctx.Err() == nil; <-ticks {
			view, err := s.client().View(ctx, names...)
			if err != nil || slices.ContainsFunc(names, func(name string) bool { return mayRun(view.Services[name]) }) {
				continue
			}
			for name, service := range view.Services {
				if service.State == services.Failed {
					cancel(errors.New(name + " " + service.LastError))
				}
			}
			cancel(stopped)
		}
	}()
	if err := request.Foreground(ctx, outcome, names); err != nil || errors.Is(context.Cause(ctx), stopped) {
		return err
	}
	return context.Cause(ctx)
}

func mayRun(service client.Service) bool {
	return !service.State.Idle() || service.Watched || service.Lazy != nil
}
