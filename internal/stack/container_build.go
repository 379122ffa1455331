package stack

import (
	"context"
	"fmt"
	"os"

	"devctl/containers"
	"devctl/containers/builds"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/shell"
)

// An imageBuilder is the runner.Resolver and runner.Executor of a container.build.
type imageBuilder struct {
	runner.Resolver
	visitors *visitors
	target   resolve.Target
	step     builds.Step
	engine   string           // the kind that the container asks for
	build    containers.Build // known once it is resolved
}

// Script makes the build stale when its image is missing.
func (b *imageBuilder) Script(ctx context.Context, _ string) (*runner.Script, error) {
	w := b.visitors.walk
	script, build, err := b.visitors.resolver.BuildTask(ctx, b.visitors.mode, b.target)
	if err != nil {
		return nil, err
	}
	b.build = build
	demand, err := b.step.Demand(ctx, func() *containers.Engine { return w.engines.quietly(ctx, b.engine) }, w.dry)
	addSetting(script, "its image", demand)
	return script, err
}

func addSetting(script *runner.Script, name, value string) {
	others := script.Settings
	script.Settings = func() (map[string]string, error) {
		settings, err := others()
		if err == nil {
			settings[name] = value
		}
		return settings, err
	}
}

func (b *imageBuilder) Execute(ctx context.Context, job shell.Job, signals *runner.Signals) error {
	engine, err := b.visitors.walk.engines.find(ctx, b.engine)
	if err != nil {
		return err
	}
	if _, err := os.Stat(b.build.Dockerfile); err != nil {
		return fmt.Errorf("there is no %s; create it, or set container.build.dockerfile", b.visitors.walk.config.Display(b.build.Dockerfile))
	}
	if job.Command.Argv, job.Env, err = engine.BuildCommand(ctx, b.build, b.step.Name(), job.Env); err != nil {
		return err
	}
	if err := (runner.Host{Ledger: b.visitors.ledger}).Execute(ctx, job, signals); err != nil {
		return err
	}
	return b.step.Built(ctx, engine)
}
