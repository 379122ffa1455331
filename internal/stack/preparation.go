package stack

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/services"
)

// A preparation is the runner.Preparation of a task without sources that a
// service depends on. It is part of that service's start, and doesn't run again
// while the service is up and current.
type preparation struct {
	*visitors
	task   string
	served []*serviceVisitor // the plan's services right after it

	skipped  atomic.Bool // since those were up and seemed current
	due      atomic.Bool // one of them has proved stale after all
	catching sync.Once
	failure  error // of catching up
}

func (p *preparation) Done(ctx context.Context) {
	if session := p.walk.session; session.opened {
		_ = session.client.Prepared(ctx, p.task) // without the mark, it at worst runs again
	}
}

func (p *preparation) Covered(ctx context.Context, turn runner.Turn) (string, error) {
	if p.due.Load() {
		return "", nil
	}
	client := p.walk.session.client
	view, err := client.View(ctx)
	if err != nil {
		return "", err
	}
	mark, upstream := view.Marks[p.task], p.walk.plan.NearestServices(p.task)
	if mark.Pending && mark.Session != client.Session && p.walk.restart == nil && !startedSince(view, upstream, mark.At) {
		return "another devctl has just run it", nil
	}
	if len(upstream) > 0 {
		return p.coveredOnServices(ctx, turn, view, upstream)
	}
	if p.walk.plan.Tasks[p.task].Builds { // only running it tells whether its outputs change
		return "", nil
	}
	reason, err := p.coveredOnFiles(ctx, turn, view)
	p.skipped.Store(reason != "")
	return reason, err
}

// catchUp runs the tasks that were skipped because the service seemed current,
// before what another task built made it stale. It says whether there were any.
func (s *serviceVisitor) catchUp(ctx context.Context, turn runner.Turn) (ran bool, err error) {
	for _, task := range s.visitors.walk.plan.Graph.Names() { // dependencies first
		p := s.visitors.preparations[task]
		if p == nil || !p.skipped.Load() || !slices.Contains(s.tasks, task) {
			continue
		}
		p.catching.Do(func() {
			p.due.Store(true)
			p.failure = turn.Revisit(ctx, task)
		})
		if p.failure != nil {
			return true, p.failure
		}
		ran = true
	}
	return ran, nil
}

// coveredOnFiles is for a task that is due whenever a service that needs it starts.
func (p *preparation) coveredOnFiles(ctx context.Context, turn runner.Turn, view client.View) (string, error) {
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
func (p *preparation) coveredOnServices(ctx context.Context, turn runner.Turn, view client.View, upstream []string) (string, error) {
	setting := resolve.TaskSetting(p.walk.plan.Tasks[p.task].Name)
	for _, name := range config.Keys(view.Services) {
		launch := view.Services[name]
		_, after := fresh.Find(launch.Fingerprint.Settings, setting)
		// One that has failed counts, or each attempt to mend it would seed again.
		if !launch.State.Active() && launch.State != services.Failed || !after || p.walk.config.Services[name] == nil {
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
		case launch.State == services.Failed || service != nil && service.restarted():
			return "already ran on this start of " + strings.Join(upstream, ", "), nil
		case service != nil && service.edited(ctx, turn, launch):
			return "already ran on this start of " + strings.Join(upstream, ", ") + "; with `sources`, it would run again when those change", nil
		default:
			return name + " is already up", nil
		}
	}
	return "", nil
}

// edited reports whether a launch runs other files than today's.
func (s *serviceVisitor) edited(ctx context.Context, turn runner.Turn, launch client.Service) bool {
	compared, _ := s.compare(ctx, turn.Commands(), launch, s.unknownResults()) // its own turn reports a fault
	return len(compared.changes.In(fresh.Sources)) > 0
}

// restarted reports whether the walk is `devctl restart` of this service.
func (s *serviceVisitor) restarted() bool {
	return s.policy == client.Always
}

// startedSince reports whether any of the services has been launched since a
// time, or has yet to be.
func startedSince(view client.View, names []string, since time.Time) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return !view.Services[name].State.Active() || view.Services[name].LaunchedAt.After(since)
	})
}
