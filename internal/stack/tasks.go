package stack

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor"
	"devctl/runner"
	"devctl/services"
)

func (w *walk) mode() resolve.Mode {
	if w.dry {
		return resolve.Preview
	}
	return resolve.Actual
}

// Task implements runner.Stack.
func (w *walk) Task(ctx context.Context, name, file string) (*runner.Task, error) {
	target := w.target(name)
	target.File = file
	resolver, err := w.taskResolver()
	if err != nil {
		return nil, err
	}
	task, err := resolver.Task(ctx, w.mode(), target)
	if err != nil {
		return nil, runner.Contained{Err: err} // a plugin or a recipe
	}
	return task, nil
}

// Files implements runner.Stack.
func (w *walk) Files(name string) ([]string, error) {
	return w.resolver.Files(w.target(name))
}

func (w *walk) findServed() map[string][]string {
	served := map[string][]string{}
	for _, service := range w.plan.Services {
		for _, task := range w.plan.TasksBehind(service) {
			served[task] = append(served[task], service)
		}
	}
	return served
}

// Prepared implements runner.Stack.
func (w *walk) Prepared(ctx context.Context, name string) {
	if node := w.plan.Nodes[name]; w.opened && node.Locked && !node.Sourced {
		_ = w.client.Prepared(ctx, name) // without the mark, it at worst runs again
	}
}

// Covered implements runner.Stack. A task without sources that a service depends
// on is part of that service's start, and doesn't run again while it is up.
func (w *walk) Covered(ctx context.Context, name string) (string, error) {
	if node := w.plan.Nodes[name]; len(w.plan.Services) == 0 || node.Goal || !node.Locked || node.Once {
		return "", nil
	}
	view, err := w.client.View(ctx)
	if err != nil {
		return "", err
	}
	mark := view.Marks[name]
	if mark.Pending && mark.Session != w.client.Session && w.restart == nil && !startedSince(view, w.plan.NearestServices(name), mark.At) {
		return "another devctl has just run it", nil
	}
	if upstream := w.plan.NearestServices(name); len(upstream) > 0 {
		return w.coveredOnServices(name, view, upstream)
	}
	// It works on files, so it is due whenever a service that needs them starts.
	served := w.serves()[name]
	for _, service := range served {
		digest, err := w.resolver.Digest(service)
		running := view.Services[service]
		if err != nil || !running.State.Active() || w.restart.includes(service) || len(digest.Changes(running.Digest)) > 0 {
			return "", err
		}
	}
	if len(served) == 0 {
		return "", nil
	}
	return served[0] + " is already up", nil
}

// coveredOnServices is for a task that works on services, as a seed does. It is
// due only if it has changed, or they have been launched anew since it ran.
func (w *walk) coveredOnServices(name string, view supervisor.View, upstream []string) (string, error) {
	label := services.TaskLabel + w.plan.Targets[name].Name
	for _, service := range config.Keys(view.Services) {
		running := view.Services[service]
		if !running.State.Active() || running.Digest[label] == "" || w.resolver.Config.Services[service] == nil {
			continue
		}
		digest, err := w.resolver.Digest(service)
		if err != nil {
			return "", err
		}
		ran := slices.MaxFunc([]time.Time{running.LaunchedAt, view.Marks[name].At}, time.Time.Compare)
		if digest[label] == running.Digest[label] && !startedSince(view, upstream, ran) {
			if w.restart.includes(service) {
				return "already ran on this start of " + strings.Join(upstream, ", "), nil
			}
			return service + " is already up", nil
		}
	}
	return "", nil
}

// startedSince reports whether any of the services has been launched since a
// time, or has yet to be.
func startedSince(view supervisor.View, names []string, since time.Time) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return !view.Services[name].State.Active() || view.Services[name].LaunchedAt.After(since)
	})
}

// Use implements runner.Stack.
func (w *walk) Use(ctx context.Context, name string, lost func(error)) (release func(), err error) {
	needed := w.plan.ServicesBehind(name)
	if len(needed) == 0 {
		return func() {}, nil
	}
	using := supervisor.Using{Task: fmt.Sprintf("%s of %s", name, w.command), Stages: map[string]services.Stage{}}
	for _, service := range needed {
		using.Stages[service] = w.launch[service].reached()
	}
	// Not ctx, since the task's cleanup needs the services too.
	held, release := context.WithCancel(context.Background())
	begun, ended := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		err := w.client.Use(held, using, func(p supervisor.Progress) {
			if p.Done && len(begun) == 0 {
				begun <- struct{}{}
			}
		})
		if ended <- err; held.Err() == nil {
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
