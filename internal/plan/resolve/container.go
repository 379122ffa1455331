package resolve

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"devctl/containers"
	"devctl/containers/mounts"
	"devctl/containers/relay"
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
	container := &services.Container{Engine: declared.Engine, Origin: declared.Origin(), PortName: map[string]containers.Port{}}
	spec.Container = container
	if container.Spec, err = e.containerSpec(); err != nil {
		return err
	}
	container.TTY = spec.TTY
	for _, name := range config.Keys(spec.Ports) {
		port := containers.Port{Host: spec.Ports[name], Inner: cmp.Or(e.service.InnerPort(name), spec.Ports[name]), UDP: spec.IsUDP(name)}
		container.PortName[name], container.Ports = port, append(container.Ports, port)
	}

	e.inside = true
	defer func() { e.inside = false }()
	environment, err := e.environment(nil)
	if err != nil {
		return err
	}
	if container.Command, err = e.fillInside(&container.Spec, environment); err != nil {
		return err
	}
	spec.Check.Command.Argv, err = e.argv(e.service.Health.Command, environment)
	container.HostPorts, container.HostAlias = e.hostPorts, e.proxyHost
	return err
}

// containerSpec gives the part of the node's container that is seen from the host.
func (e *evaluation) containerSpec() (spec containers.Spec, err error) {
	declared := e.node.Container
	spec = containers.Spec{
		Owner: e.Owner(), Service: e.node.Name, Image: declared.Image, Pull: declared.Pull,
		User: string(declared.User), Workdir: declared.Workdir, CPUs: declared.CPUs,
	}
	if declared.Build != nil {
		spec.Image = declared.Build.Task
	}
	if spec.Options, err = e.containerOptions(declared); err != nil {
		return spec, err
	}
	if declared.Memory != "" {
		if spec.Memory, err = config.ParseMemory(string(declared.Memory)); err != nil {
			return spec, err
		}
	}
	spec.Mounts, err = e.mounts(declared)
	return spec, err
}

// fillInside gives a container its variables and entrypoint, and returns its command.
func (e *evaluation) fillInside(spec *containers.Spec, environment *Environment) (command []string, err error) {
	spec.Env = environment.Pairs
	if spec.Entrypoint, err = e.argv(e.node.Container.Entrypoint, environment); err != nil {
		return nil, err
	}
	return e.argv(e.node.Command, environment)
}

// reachHost notes that the container refers to a port of a service on the host. The
// host alone stands for the main port.
func (e *evaluation) reachHost(service *config.Service, name string) error {
	name = cmp.Or(name, service.MainPort())
	if name == "" {
		return nil
	}
	number, err := e.port(service, name)
	if err == nil {
		e.relay(relay.Port{Number: number, UDP: service.Ports[name].IsUDP()})
	}
	return err
}

func (e *evaluation) relay(port relay.Port) {
	if !slices.Contains(e.hostPorts, port) {
		e.hostPorts = append(e.hostPorts, port)
	}
}

func (e *evaluation) argv(declared config.Command, environment *Environment) ([]string, error) {
	command, err := e.command(declared)
	if err != nil || command.IsZero() {
		return nil, err
	}
	task := e.config.Tasks[e.node.Name]
	beforeFiles := task != nil && task.Each != "" && e.target.File == ""
	if beforeFiles || e.mode == Preview && len(e.node.EnvFrom) > 0 { // a file or a plugin may set what is missing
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
		if mount.DefaultOnly && !e.in.Stack.IsMain() {
			mount = e.volumeInPlaceOf(mount)
		}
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

func (e *evaluation) volumeInPlaceOf(bind mounts.Mount) mounts.Mount {
	bind.Kind, bind.Source, bind.Create = mounts.Volume, mounts.NameFor(e.node.Name, bind.Target), false
	return bind
}

// A DataFolder is a bind mount that is default-only.
type DataFolder struct {
	Node, Engine string
	Folder       string // as this checkout has it
	Volume       string // what stands in for it
}

// DataFolders lists those of all the containers.
func (r *Resolver) DataFolders(ctx context.Context) (folders []DataFolder, err error) {
	for _, node := range r.config.Containers() {
		e := r.begin(ctx, Preview, Target{Name: node.Name})
		for _, text := range node.Container.Volumes {
			if !strings.Contains(text.Raw, mounts.DefaultOnlyOption) {
				continue
			}
			filled, err := e.fill(text)
			if err != nil {
				return nil, err
			}
			bind, err := mounts.Parse(filled, e.scope.Dir, false)
			volume := e.volumeInPlaceOf(bind)
			if err := cmp.Or(err, e.placeVolume(&volume)); err != nil {
				return nil, err
			}
			if bind.DefaultOnly {
				folders = append(folders, DataFolder{node.Name, node.Container.Engine, bind.Source, volume.Source})
			}
		}
	}
	return folders, nil
}

// placeVolume gives a volume the seed that any container declares for it, since
// whichever mounts it first creates it. An include's volumes are its own, so it
// puts their names, as a source and as a seed, in the include's namespace.
func (e *evaluation) placeVolume(mount *mounts.Mount) error {
	var siblings []config.Text
	for _, other := range e.config.Containers() {
		if other.Place.Scope != e.scope {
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
	here, there := e.node.Container.Engine, other.Container.Engine
	if here != there && e.in.Engine != nil {
		here, there = e.in.Engine(e.ctx, here), e.in.Engine(e.ctx, there)
	}
	return here == there || here == "" || there == ""
}
