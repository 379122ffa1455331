package host

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	"devctl/containers"
	"devctl/services"
)

// prepareContainer returns the spec with its engine and image settled.
func (h *Host) prepareContainer(ctx context.Context, spec *services.Spec, progress func(string)) (*services.Spec, error) {
	container := *spec.Container
	engine, err := containers.Dial(ctx, container.Address)
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	if err := join(ctx, h.site.Stack, userName(servicesUser), container.Address, container.Engine == ""); err != nil {
		return nil, err
	}
	if container.Spec, err = engine.Prepare(ctx, container.Spec, spec.Caller.Env, VolumeState(h.site.Stack), progress); err != nil {
		return nil, err
	}
	prepared := *spec
	prepared.Container = &container
	if spec.Check.FromImage != nil {
		check, err := engine.Healthcheck(ctx, container.Spec)
		if err != nil {
			return nil, err
		}
		adoptHealthcheck(&prepared, check)
	}
	return &prepared, nil
}

// Wait implements services.Process.
func (p *process) Wait() services.Exit {
	exit := p.Handle.Wait()
	if p.Spec().Container != nil {
		for _, port := range p.Spec().Ports {
			p.host.site.Stack.NoteReleased(port)
		}
	}
	return exit
}

// container keeps one handle, so that a port's check needs the engine only the
// first time: a container is no less healthy for its engine being away.
func (p *process) container(ctx context.Context) (*containers.Container, error) {
	if p.inside == nil {
		engine, err := containers.Dial(ctx, p.Spec().Container.Address)
		if err != nil {
			return nil, err
		}
		p.inside = engine.Container(p.Record().ContainerID)
	}
	return p.inside, nil
}

func (p *process) probeContainer(ctx context.Context, check services.Check) error {
	container, err := p.container(ctx)
	if err != nil {
		return err
	}
	if check.Port != "" {
		return container.Listening(ctx, p.Spec().Container.PortName[check.Port])
	}
	output := p.newTail()
	status, err := container.Exec(ctx, containers.ExecOptions{Argv: check.Command.Argv, Stdout: output, Stderr: output})
	return commandResult(output, status, err)
}

// getFromContainer is get, but where a forwarder would only hang up it says why:
// most often, the program listens on the container's own loopback.
func (p *process) getFromContainer(ctx context.Context, target string) error {
	failure := get(ctx, target)
	parsed, err := url.Parse(target)
	if failure == nil || err != nil {
		return failure
	}
	for name, port := range p.Spec().Container.PortName {
		if parsed.Host != "localhost:"+strconv.Itoa(port.Host) {
			continue
		}
		if deaf, ok := errors.AsType[containers.NotListening](p.probeContainer(ctx, services.Check{Port: name})); ok {
			return deaf
		}
	}
	return failure
}

// containerEnded asks the engine about a container with no process to look at:
// one in a VM, or one that had ended by the time its keeper looked.
func (p *process) containerEnded(ctx context.Context) bool {
	container, err := p.container(ctx)
	if err != nil {
		return false
	}
	running, err := container.Running(ctx)
	return !running && err == nil
}
