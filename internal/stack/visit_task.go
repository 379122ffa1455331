package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/services"
)

// A holder is the runner.Holder of one task.
type holder struct {
	*visitors
	task string
}

func (h holder) Hold(ctx context.Context, lost func(error)) (release func(), err error) {
	needed := h.walk.plan.ServicesBehind(h.task)
	if len(needed) == 0 {
		return func() {}, nil
	}
	using := client.Using{Task: fmt.Sprintf("%s of %s", h.task, h.walk.command), Stages: map[string]services.Stage{}}
	for _, service := range needed {
		using.Stages[service] = services.Stage(h.services[service].reached.Load())
	}
	// Not ctx, since the task's cleanup needs the services too.
	held, release := context.WithCancel(context.Background())
	begun, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		err := h.walk.session.client.Use(held, using, func(p client.Progress) {
			if p.Done && len(begun) == 0 {
				begun <- struct{}{}
			}
		})
		ended <- err
		if held.Err() == nil {
			lost(err)
		}
	}()
	select {
	case <-begun:
		return release, nil
	case err = <-ended:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	release()
	return nil, err
}

// A preparation is the runner.Preparation of a task without sources that a
// service depends on. It is part of that service's start, and doesn't run again
// while the service is up and current.
type preparation struct {
	*visitors
	task   string
	served []*serviceVisitor // the plan's services right after it
}

func (p preparation) Done(ctx context.Context) {
	if session := p.walk.session; session.opened {
		_ = session.client.Prepared(ctx, p.task) // without the mark, it at worst runs again
	}
}

func (p preparation) Covered(ctx context.Context, turn runner.Turn) (string, error) {
	own := p.walk.session.client
	view, err := own.View(ctx)
	if err != nil {
		return "", err
	}
	mark, upstream := view.Marks[p.task], p.walk.plan.NearestServices(p.task)
	if mark.Pending && mark.Session != own.Session && p.walk.restart == nil && !startedSince(view, upstream, mark.At) {
		return "another devctl has just run it", nil
	}
	if len(upstream) > 0 {
		return p.coveredOnServices(view, upstream)
	}
	return p.coveredOnFiles(ctx, turn, view)
}

// coveredOnFiles is for a task that is due whenever a service that needs it starts.
func (p preparation) coveredOnFiles(ctx context.Context, turn runner.Turn, view client.View) (string, error) {
	for _, service := range p.served {
		launch := view.Services[service.Name]
		if !launch.State.Active() || service.restarted() {
			return "", nil
		}
		compared, err := service.compare(ctx, turn.Commands(), launch, service.unknownResults())
		if err != nil || len(compared.changes) > 0 {
			return "", err
		}
	}
	if len(p.served) == 0 {
		return "", nil
	}
	return p.served[0].Name + " is already up", nil
}

// coveredOnServices is for a task that works on services, as a seed does. It is
// due only if it has changed, or they have been launched anew since it ran.
func (p preparation) coveredOnServices(view client.View, upstream []string) (string, error) {
	setting := resolve.TaskSetting(p.walk.plan.Tasks[p.task].Name)
	for _, name := range config.Keys(view.Services) {
		launch := view.Services[name]
		_, after := fresh.Find(launch.Fingerprint.Settings, setting)
		if !launch.State.Active() || !after || p.walk.config.Services[name] == nil {
			continue
		}
		settings, err := p.resolver.Settings(name)
		if err != nil {
			return "", err
		}
		changed := slices.Contains(fresh.Compare(launch.Fingerprint, fresh.Fingerprint{Settings: settings}).In(fresh.Settings).Names(), setting)
		ran := slices.MaxFunc([]time.Time{launch.LaunchedAt, view.Marks[p.task].At}, time.Time.Compare)
		switch service := p.services[name]; {
		case changed || startedSince(view, upstream, ran):
		case service != nil && service.restarted():
			return "already ran on this start of " + strings.Join(upstream, ", "), nil
		default:
			return name + " is already up", nil
		}
	}
	return "", nil
}

// restarted reports whether the walk is a restart of this service.
func (s *serviceVisitor) restarted() bool {
	return s.visitors.walk.restart != nil && s.policy != client.Keep
}

// startedSince reports whether any of the services has been launched since a
// time, or has yet to be.
func startedSince(view client.View, names []string, since time.Time) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return !view.Services[name].State.Active() || view.Services[name].LaunchedAt.After(since)
	})
}
