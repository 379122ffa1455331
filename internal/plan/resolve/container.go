package resolve

import (
	"cmp"
	"slices"
	"strings"

	"devctl/containers"
	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/services"
)

// Owner is whose the stack's containers and volumes are.
func (r *Resolver) Owner() containers.Owner {
	project := cmp.Or(r.in.Stack.FirstProject(), r.Project())
	return containers.Owner{Project: project, Instance: r.in.Stack.Instance, StackID: r.in.Stack.ID, Home: r.in.Stack.Home}
}

func (e *evaluation) fillContainer(spec *services.Spec) (err error) {
	declared := e.service.Container
	if declared == nil {
		return nil
	}
	container := &services.Container{Engine: declared.Engine, PortName: map[string]containers.Port{}, Spec: containers.Spec{
		Owner: e.Owner(), Service: spec.Name, Image: declared.Image, Pull: declared.Pull,
		User: string(declared.User), Workdir: declared.Workdir, CPUs: declared.CPUs, TTY: spec.TTY,
	}}
	spec.Container = container
	if container.Options, err = e.containerOptions(declared); err != nil {
		return err
	}
	if declared.Memory != "" {
		if container.Memory, err = config.ParseMemory(string(declared.Memory)); err != nil {
			return err
		}
	}
	for _, name := range config.Keys(spec.Ports) {
		port := containers.Port{Host: spec.Ports[name], Inner: cmp.Or(e.service.InnerPort(name), spec.Ports[name]), UDP: e.service.Ports[name].IsUDP()}
		container.PortName[name], container.Ports = port, append(container.Ports, port)
	}
	if container.Mounts, err = e.mounts(declared); err != nil {
		return err
	}

	e.inside = true
	defer func() { e.inside = false }()
	environment, err := e.environment(nil)
	if err != nil {
		return err
	}
	container.Env = environment.Pairs
	if container.Command, err = e.argv(e.service.Command, environment); err != nil {
		return err
	}
	if container.Entrypoint, err = e.argv(declared.Entrypoint, environment); err != nil {
		return err
	}
	spec.Check.Command.Argv, err = e.argv(e.service.Health.Command, environment)
	return err
}

func (e *evaluation) argv(declared config.Command, environment *Environment) ([]string, error) {
	command, err := e.command(declared)
	if err != nil || command.IsZero() {
		return nil, err
	}
	if e.mode == Preview && len(e.node.EnvFrom) > 0 { // a plugin may set what is missing
		return command.Expand(environment.Pairs)
	}
	return command.ExpandForContainer(environment.Pairs)
}

func (e *evaluation) mounts(declared *config.Container) ([]mounts.Mount, error) {
	var list []mounts.Mount
	for i, text := range slices.Concat(declared.Volumes, declared.SharedVolumes) {
		filled, err := e.fill(text)
		if err != nil {
			return nil, err
		}
		shared := i >= len(declared.Volumes)
		mount, err := mounts.Parse(filled, e.scope.Dir, shared)
		if err == nil && mount.Kind == mounts.Volume {
			err = e.placeVolume(&mount)
		}
		if err != nil {
			return nil, err
		}
		list = append(list, mount)
	}
	return list, nil
}

// placeVolume gives a volume the seed that any service declares for it, since
// whichever mounts it first creates it. An include's volumes are its own, so it
// puts their names, as a source and as a seed, in the include's namespace.
func (e *evaluation) placeVolume(mount *mounts.Mount) error {
	var siblings []config.Text
	for _, name := range config.Keys(e.config.Services) {
		other := e.config.Services[name]
		if other.Container == nil || other.Place.Scope != e.scope {
			continue
		}
		siblings = append(siblings, other.Container.Volumes...)
		if seed := other.Container.Seed[mount.Source]; seed != "" {
			if err := mount.SetSeed(seed, e.scope.Dir); err != nil {
				return err
			}
		}
	}
	namespace := strings.ReplaceAll(e.scope.Prefix, ":", ".")
	mountsSeed := func(text config.Text) bool { return strings.HasPrefix(text.Raw, mount.SeedVolume+":") }
	// A seed of the volume's own name can only be another's.
	if mount.SeedVolume != mount.Source && slices.ContainsFunc(siblings, mountsSeed) {
		mount.SeedVolume = namespace + mount.SeedVolume
	}
	mount.Source = namespace + mount.Source
	return nil
}

// sharesEngine reports whether another container is on the network of the one
// that is evaluated. One whose engine isn't known gets the benefit of the doubt.
func (e *evaluation) sharesEngine(other *config.Service) bool {
	here, there := e.service.Container.Engine, other.Container.Engine
	if here != there && e.in.Engine != nil {
		here, there = e.in.Engine(e.ctx, here), e.in.Engine(e.ctx, there)
	}
	return here == there || here == "" || there == ""
}
