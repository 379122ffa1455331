package stack

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor"
	"devctl/services"
	"devctl/shell"
	"devctl/sys/proc"
)

// A RestartRequest asks for services to be stopped and started again.
type RestartRequest struct {
	Services []string // none: all that are running
	Only     bool     // not their running dependents
	After    string   // a script that must succeed first
}

// restarting is what makes a walk a restart.
type restarting struct {
	services []string
	reason   string
	since    time.Time // if set, they are replaced as stale ones are

	stopping sync.Once
	stopped  []string
	err      error
}

func (r *restarting) includes(service string) bool {
	return r != nil && slices.Contains(r.services, service)
}

// stop takes them all down, dependents first, when the first is due to start. It
// spares those that it is known could not start again.
func (r *restarting) stop(ctx context.Context, w *walk) error {
	r.stopping.Do(func() {
		if task := w.timer.failedTask(); task != "" {
			r.err = fmt.Errorf("it is left as it was, since %s failed", task)
		} else if r.since.IsZero() {
			blocked := w.blocked()
			r.stopped = slices.DeleteFunc(slices.Clone(r.services), func(name string) bool { return blocked[w.plan.Entry(name)] })
			_, r.err = w.client.Stop(ctx, supervisor.Stopping{Services: r.stopped, Recycle: true}, w.console.stopping)
		}
	})
	return r.err
}

// settle corrects a view for the end of the walk: what it stopped and never got
// to is no longer on its way back.
func (r *restarting) settle(w *walk, view supervisor.View) {
	for _, name := range r.stopped {
		if service := view.Services[name]; !w.launch[name].asked && service.State == services.Restarting {
			service.State = services.Stopped
			view.Services[name] = service
		}
	}
}

// Restart rebuilds, stops and starts services and their running dependents. If it
// has to wait for a command, or the caller would die with one of them, it leaves
// that to the supervisor, and returns those that are scheduled.
func (s *Stack) Restart(ctx context.Context, request RestartRequest, console Console) (outcome Outcome, scheduled []string, err error) {
	resolver, err := s.resolver()
	if err == nil {
		err = s.checkProfile(resolver.Config) // a deferred restart would take the fallback for a choice
	}
	if err != nil {
		return outcome, nil, err
	}
	view, err := s.client().View(ctx)
	if err != nil {
		return outcome, nil, err
	}
	names, err := restartSet(resolver.Config, view, request.Services, request.Only)
	if err != nil {
		return outcome, nil, err
	}
	deferral := supervisor.Deferral{
		Job:    supervisor.Job{Services: names, Profile: resolver.Profile, Reason: "devctl restart"},
		Caller: proc.Self(), Env: s.environ,
	}
	inside := deferral.Caller.Descends(view.Supervisor) // in a hook
	for name, service := range view.Services {
		if deferral.Caller.Descends(service.Process.Keeper) {
			deferral.Inside, inside = name, slices.Contains(names, name)
		}
	}
	if deferral.Drains, err = s.drains(resolver.Config, view, names, request.After); err != nil {
		return outcome, nil, err
	}
	if inside || len(deferral.Drains) > 0 {
		return outcome, names, s.client().Schedule(ctx, deferral)
	}
	outcome, err = s.restart(ctx, resolver, view, deferral.Job, console)
	if err == nil {
		notePassedOver(resolver.Config, view, request, names, console)
	}
	return outcome, nil, err
}

// notePassedOver names what the user may take to have been restarted too.
func notePassedOver(cfg *config.Config, view supervisor.View, request RestartRequest, restarted []string, console Console) {
	dependents := cfg.Graph.Reverse().Reach(restarted, nil)
	for _, name := range config.Keys(view.Services) {
		switch service := view.Services[name]; {
		case slices.Contains(restarted, name):
		case len(request.Services) == 0 && service.State.Active():
			console.note(fmt.Sprintf("%s is no longer in the config, and runs on as it was; `devctl stop %[1]s` ends it", name))
		case service.Pinned && service.State.Idle() && slices.Contains(dependents, name):
			console.note(fmt.Sprintf("%s is still down; `devctl up %[1]s` starts it", name))
		}
	}
}

// restartSet gives the services named, with their running dependents.
func restartSet(cfg *config.Config, view supervisor.View, words []string, only bool) ([]string, error) {
	running := slices.DeleteFunc(config.Keys(view.Services), func(name string) bool {
		service := view.Services[name]
		return cfg.Services[name] == nil || !service.State.Active() && !service.Pinned
	})
	if len(words) == 0 && len(running) == 0 {
		return nil, Usagef("nothing is running to restart; `devctl up` starts the stack")
	} else if len(words) == 0 {
		return running, nil
	}
	var names []string
	for _, word := range words {
		name, err := serviceNamed(cfg, word, "restart")
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	if !only {
		for _, name := range restartEdges(cfg).Reverse().Reach(names, nil) {
			if cfg.Services[name] != nil && view.Services[name].State.Active() {
				names = append(names, name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

// restartEdges links the nodes by the dependencies that a restart passes along.
func restartEdges(cfg *config.Config) *graph.Graph {
	var g graph.Graph
	for _, name := range cfg.Graph.Names() {
		if node := cfg.Node(name); node != nil {
			g.Add(name)
			for _, dependency := range node.Dependencies {
				if dependency.Restart {
					g.Add(name, graph.Edge{To: dependency.Name})
				}
			}
		}
	}
	return &g
}

// drains gives the commands to wait for: after, or else those of the services
// that are running.
func (s *Stack) drains(cfg *config.Config, view supervisor.View, names []string, after string) ([]supervisor.Drain, error) {
	if after != "" {
		command := shell.Command{Script: after}
		if err := command.Check(); err != nil {
			return nil, Usagef("--after: %w", err)
		}
		dir, err := os.Getwd()
		return []supervisor.Drain{{Command: command, Dir: dir}}, err
	}
	resolver, err := s.resolverFor(cfg) // the restart's own has to give the new ports
	if err != nil {
		return nil, err
	}
	useRunningPorts(resolver, viewOf(view), nil)
	var found []supervisor.Drain
	for _, name := range names {
		service := cfg.Services[name]
		if service.Restart.Drain.IsZero() || !view.Services[name].State.Active() {
			continue
		}
		command, err := resolver.Command(name, service.Restart.Drain)
		if err != nil {
			return nil, err
		}
		found = append(found, supervisor.Drain{Command: command, Dir: service.WorkDir()})
	}
	return found, nil
}

func (s *Stack) restart(ctx context.Context, resolver *resolve.Resolver, view supervisor.View, job supervisor.Job, console Console) (Outcome, error) {
	var goals []plan.Goal
	pin, overrides := false, map[string]map[string]string{}
	for _, name := range job.Services {
		if _, err := serviceNamed(resolver.Config, name, "restart"); err != nil {
			return Outcome{}, err
		}
		service := view.Services[name]
		goals, overrides[name] = append(goals, plan.Goal{Name: name}), service.Overrides
		pin = pin || job.Since.IsZero() && !service.Pinned && service.State.Idle()
	}
	w, err := s.newWalk(resolver, [][]plan.Goal{goals}, "devctl restart", console)
	if err != nil {
		return Outcome{}, err
	}
	w.client.Session, w.pin, w.overrides = job.Session, pin, overrides
	w.restart = &restarting{services: job.Services, reason: job.Reason, since: job.Since}
	w.keepGoing = len(job.Services) > 1 // one that fails must not leave the others stopped
	w.plan.BuildBefore(job.Services)
	outcome, err := w.run(ctx)
	if err = w.finish(err); outcome.Status != nil && !pin {
		// What no `up` has pinned may have stopped with the session.
		if view, err := s.client().View(ctx); err == nil {
			outcome.Status = s.status(resolver, nil, view, false)
		}
	}
	return outcome, err
}
