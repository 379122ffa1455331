package stack

import (
	"context"
	"fmt"

	"devctl/internal/supervisor/client"
	"devctl/runner"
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

func (h holder) Confirm(ctx context.Context) error {
	needed := h.walk.plan.ServicesBehind(h.task)
	if len(needed) == 0 {
		return nil
	}
	return h.walk.session.client.CheckPorts(ctx, needed)
}

// onServices is a task's runner.Resolver, with the services that it needs in its
// fingerprint, so that a test is never up to date over a changed server.
type onServices struct {
	runner.Resolver
	visitors *visitors
	task     string
}

func (o onServices) Script(ctx context.Context, file string) (*runner.Script, error) {
	script, err := o.Resolver.Script(ctx, file)
	if err != nil {
		return nil, err
	}
	own := script.Settings
	script.Settings = func() (map[string]string, error) {
		settings, err := own()
		if err == nil {
			err = o.addServices(ctx, settings)
		}
		return settings, err
	}
	return script, nil
}

func (o onServices) addServices(ctx context.Context, settings map[string]string) error {
	w := o.visitors.walk
	task, needed := w.plan.Tasks[o.task], w.plan.ServicesBehind(o.task)
	if !task.Builds { // a build more likely holds an address than calls it
		needed = append(needed, w.referred[o.task]...)
	}
	if len(needed) == 0 {
		return nil
	}
	view, err := w.session.client.View(ctx, needed...)
	// Nothing else shows that its effect, such as a table, hasn't gone with the process.
	volatile := !task.Builds && !task.Once && !task.Cache && !task.Group
	for _, name := range needed {
		launch, declared := view.Services[name], w.config.Services[name]
		fingerprint, process := launch.Fingerprint, fmt.Sprint(launch.LaunchedAt.UnixNano(), launch.Process.Keeper)
		if s := o.visitors.services[name]; s != nil && s.preview != nil && (!s.preview.running || len(s.preview.changes) > 0) {
			fingerprint, process = s.preview.now, "a launch to come"
		}
		inferred := declared.Sources == nil && len(declared.Watch.Paths) == 0
		settings["service "+name] = identity(fingerprint, inferred && launch.DataServer != "")
		if volatile {
			settings["the launch of "+name] = process
		}
	}
	return err
}
