package stack

import (
	"context"
	"fmt"
	"os"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/shell"
	"devctl/sys/proc"
)

// A RestartRequest asks for services to be stopped and started again.
type RestartRequest struct {
	Services []string // none: all that are running
	Only     bool     // not their running dependents
	Yes      bool     // to the questions of the tasks before them
	After    string   // a script that must succeed first
}

// Restart rebuilds, stops and starts services and their running dependents. If it
// has to wait for a command, or the caller would die with one of them, it leaves
// that to the supervisor, and returns those that are scheduled.
func (s *Stack) Restart(ctx context.Context, request RestartRequest, console Console) (outcome Outcome, scheduled []string, err error) {
	resolver, err := s.Resolver()
	if err == nil {
		err = s.CheckProfile(resolver.Config()) // a deferred restart would take the fallback for a choice
	}
	if err != nil {
		return outcome, nil, err
	}
	view, err := s.client().View(ctx)
	if err != nil {
		return outcome, nil, err
	}
	names, err := restartSet(resolver.Config(), view, request.Services, request.Only)
	if err != nil {
		return outcome, nil, err
	}
	if !request.Yes {
		if err := confirmRestart(ctx, resolver, names, console); err != nil {
			return outcome, nil, err
		}
	}
	deferral := client.Deferral{
		Job:    client.Job{Services: names, Profile: resolver.Profile(), Reason: "devctl restart", Replace: client.Always},
		Caller: proc.Self(), Env: s.environ,
	}
	inside := deferral.Caller.Descends(view.Supervisor) // in a hook
	for name, service := range view.Services {
		if deferral.Caller.Descends(service.Process.Keeper) {
			deferral.Inside, inside = name, slices.Contains(names, name)
		}
	}
	if deferral.Drains, err = drains(withRunningPorts(resolver, view), view, names, request.After); err != nil {
		return outcome, nil, err
	}
	if inside || len(deferral.Drains) > 0 {
		return outcome, names, s.client().Schedule(ctx, deferral)
	}
	outcome, err = s.restart(ctx, resolver, view, deferral.Job, console)
	if err == nil {
		notePassedOver(resolver.Config(), view, request, names, console)
	}
	return outcome, nil, err
}

// notePassedOver names what the user may take to have been restarted too.
func notePassedOver(cfg *config.Config, view client.View, request RestartRequest, restarted []string, console Console) {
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
func restartSet(cfg *config.Config, view client.View, words []string, only bool) ([]string, error) {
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
func drains(resolver *resolve.Resolver, view client.View, names []string, after string) ([]client.Drain, error) {
	if after != "" {
		command := shell.Command{Script: after}
		if err := command.Check(); err != nil {
			return nil, Usagef("--after: %w", err)
		}
		dir, err := os.Getwd()
		return []client.Drain{{Command: command, Dir: dir}}, err
	}
	var found []client.Drain
	for _, name := range names {
		service := resolver.Config().Services[name]
		if service.Restart.Drain.IsZero() || !view.Services[name].State.Active() {
			continue
		}
		command, err := resolver.Command(name, service.Restart.Drain)
		if err != nil {
			return nil, err
		}
		found = append(found, client.Drain{Command: command, Dir: service.WorkDir()})
	}
	return found, nil
}

func (s *Stack) restart(ctx context.Context, resolver *resolve.Resolver, view client.View, job client.Job, console Console) (Outcome, error) {
	var goals []plan.Goal
	command, pin, overrides := "devctl restart", false, map[string]map[string]string{}
	for _, name := range job.Services {
		if _, err := serviceNamed(resolver.Config(), name, "restart"); err != nil && resolver.Config().Services[name] == nil {
			return Outcome{}, err
		}
		service := view.Services[name]
		goals, overrides[name] = append(goals, plan.Goal{Name: name}), service.Overrides
		if job.Replace == client.Keep {
			command, overrides[name] = "a request", job.Overrides
		}
		pin = pin || job.Replace == client.Always && !service.Pinned && service.State.Idle()
	}
	p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}, BuildFirst: job.Services})
	if err != nil {
		return Outcome{}, err
	}
	w := s.newWalk(resolver, p, walkOptions{
		command: command, session: job.Session, restart: &job, pin: pin, yes: true, serviceOverrides: overrides,
		keepGoing: len(job.Services) > 1, // one that fails must not leave the others stopped
	}, console)
	outcome, err := w.run(ctx)
	err = w.finish(err)
	if outcome.Status != nil && !pin {
		// What no `up` has pinned may have stopped with the session.
		if view, err := s.client().View(ctx); err == nil {
			outcome.Status = s.describeStack(resolver, view)
		}
	}
	return outcome, err
}
