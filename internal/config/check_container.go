package config

import (
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"devctl/containers/mounts"
	"devctl/sys/prose"
)

func (l *loader) checkServiceContainer(s *Service) {
	at := s.Place.Key("container")
	l.checkContainer(&s.Node)
	l.checkRunsInside(s.Health.Command)
	for name, inner := range s.Container.Ports {
		if problem, fix := s.choosePort(&name); problem != "" {
			l.fail(at.Key("ports", name), at.String()+".ports"+problem, fix)
		} else if inner > maxPort {
			l.fail(at.Key("ports", name), fmt.Sprintf("%s.ports.%s must be at most %d", at, name, maxPort), "")
		}
	}
	if s.Container.Network == "none" && len(s.Ports) > 0 {
		l.fail(at.Key("network"), fmt.Sprintf(`%s has ports, which nothing could reach with network = "none"`, s.Place), "remove one or the other")
	}
}

func (l *loader) checkTaskContainer(task *Task) {
	l.checkContainer(&task.Node)
	l.checkRunsInside(task.Cleanup)
	for _, action := range slices.Concat(task.Steps...) {
		l.checkRunsInside(action.Command)
	}
	// Outside single quotes, that is, where it would be this shell's to expand.
	for i, piece := range strings.Split(strings.TrimSuffix(strings.TrimSpace(task.Command.Script.Raw), `"$@"`), "'") {
		if i%2 == 0 && (strings.Contains(piece, "$@") || strings.Contains(piece, "$*")) {
			l.fail(task.Command.Place, fmt.Sprintf("%s runs inside the container, where arguments go at its end", task.Command.Place), `to have them elsewhere, write ["sh", "-c", '... "$@" ...', "sh"]`)
			break
		}
	}
	if len(task.Container.Ports) > 0 {
		l.failKey(task.Place.Key("container", "ports"), fmt.Sprintf("%s is a task, so it has no ports", task.Place), "remove them, or make it a service")
	}
}

func (l *loader) checkContainer(node *Node) {
	at, container := node.Place.Key("container"), node.Container
	l.require(at, "image", container.Image != "" || container.Build != nil || l.isRejected(at.Key("build")), "has no image")
	if container.Image != "" && container.Build != nil {
		l.fail(at.Key("image"), at.String()+" has both an image and a build", `keep one; a build has a name of the checkout's own (to drop an image that another file sets, set it to "")`)
	}
	if strings.Contains(container.Image, "$") {
		l.fail(at.Key("image"), at.String()+".image can't have a variable", "to use another image on this machine, set it in devctl.local.toml")
	}
	if parts := strings.Split(container.Platform, "/"); container.Platform != "" && (len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "")) {
		l.fail(at.Key("platform"), fmt.Sprintf("%s.platform must be like linux/amd64 or linux/arm/v7, not %q", at, container.Platform), "")
	}
	l.checkRunsInside(node.Command)
	l.checkRunsInside(container.Entrypoint)
	l.checkNetworking(at, container)
	l.checkResources(at, container)
	l.checkMounts(container.SharedVolumes, true)
	own := l.checkMounts(container.Volumes, false)
	for volume := range container.Seed {
		if !own[volume] {
			l.failKey(at.Key("seed", volume), fmt.Sprintf("%s.seed names %q, which is not in its volumes", at, volume), prose.Suggest(volume, maps.Keys(own)))
		}
	}
	for name := range container.Labels {
		if name == "" || strings.HasPrefix(name, "devctl.") {
			l.failKey(at.Key("labels", name), fmt.Sprintf("%q can't be a label; those that begin with devctl. say whose a container is", name), "")
		}
	}
}

func (l *loader) checkRunsInside(command Command) {
	if shape := command.Shape(); !command.IsZero() && shape.Check() == nil {
		if _, err := shape.Expand(nil); err != nil {
			l.fail(command.Place, fmt.Sprintf("%s runs inside the container: %v", command.Place, err), "")
		}
	}
}

func (l *loader) checkNetworking(at Place, container *Container) {
	if container.Hostname != "" {
		l.checkHostname(at.Key("hostname"), container.Hostname, 64)
	}
	for i, alias := range container.Aliases {
		l.checkHostname(at.Key("aliases").Index(i), alias, 253)
	}
	if container.Network == "none" && len(container.Aliases) > 0 {
		l.fail(at.Key("aliases"), fmt.Sprintf(`%s has aliases, which nothing could reach with network = "none"`, at), "remove one or the other")
	}
	for name, address := range container.ExtraHosts {
		l.checkHostname(at.Key("extra_hosts", name), name, 253)
		if _, err := netip.ParseAddr(address); err != nil && address != "host-gateway" {
			l.fail(at.Key("extra_hosts", name), fmt.Sprintf("%s must be an IP address or host-gateway, not %q", at.Key("extra_hosts", name), address), "")
		} else if err != nil && container.Network == "none" {
			l.fail(at.Key("extra_hosts", name), fmt.Sprintf(`%s has no gateway with network = "none"`, at), "remove one or the other")
		}
	}
}

func (l *loader) checkHostname(at Place, name string, longest int) {
	if len(name) > longest || slices.Contains(strings.Split(name, "."), "") || strings.ContainsFunc(name, func(r rune) bool { return !mounts.IsNameRune(r) }) {
		l.fail(at, fmt.Sprintf("%s: %q can't be a host's name", at, name), fmt.Sprintf("use up to %d letters, digits, hyphens and dots", longest))
	}
}

func (l *loader) checkResources(at Place, container *Container) {
	if container.Memory != "" {
		if _, err := ParseMemory(string(container.Memory)); err != nil {
			l.fail(at.Key("memory"), fmt.Sprintf("%s.memory: %v", at, err), "")
		}
	}
	if container.ShmSize != "" {
		if _, err := ParseSize(string(container.ShmSize)); err != nil {
			l.fail(at.Key("shm_size"), fmt.Sprintf("%s.shm_size: %v", at, err), "")
		}
	}
	for i, text := range container.Tmpfs {
		if folder, _, _ := strings.Cut(text, ":"); !path.IsAbs(folder) || path.Clean(folder) == "/" {
			l.fail(at.Key("tmpfs").Index(i), fmt.Sprintf("%s.tmpfs needs an absolute path other than /, not %q", at, folder), "")
		}
	}
	for i, text := range container.Devices {
		if _, err := mounts.ParseDevice(text); err != nil {
			l.fail(at.Key("devices").Index(i), fmt.Sprintf("%s.devices: %v", at, err), "")
		}
	}
	for name, limit := range container.Ulimits {
		l.checkUlimit(at.Key("ulimits", name), name, limit)
	}
}

func (l *loader) checkUlimit(at Place, name string, limit *Ulimit) {
	resources := strings.Fields("core cpu data fsize locks memlock msgqueue nice nofile nproc rss rtprio rttime sigpending stack")
	if !slices.Contains(resources, name) {
		l.failKey(at, fmt.Sprintf("%q is no resource that a container can be limited in", name), "use "+joinOr(resources))
	}
	if limit.Both == nil && (limit.Soft == nil || limit.Hard == nil) {
		l.failKey(at, at.String()+" needs both soft and hard, or one number for both", "")
	} else if soft, hard := limit.Range(); hard >= 0 && (soft > hard || soft < 0) {
		l.fail(at, at.String()+" has a soft limit above its hard one", "")
	}
}

// Range gives the soft and the hard limit.
func (u *Ulimit) Range() (soft, hard int) {
	if u.Both != nil {
		return *u.Both, *u.Both
	}
	return *u.Soft, *u.Hard
}

// checkSeedsAgree refuses two seeds for one volume, since whichever container came
// first would decide.
func (l *loader) checkSeedsAgree() {
	type volume struct {
		scope *Scope
		name  string
	}
	first := map[volume]*Node{}
	for _, node := range l.Containers() {
		for _, name := range Keys(node.Container.Seed) {
			key, seed := volume{node.Place.Scope, name}, node.Container.Seed[name]
			if other := first[key]; other == nil {
				first[key] = node
			} else if earlier := other.Container.Seed[name]; earlier != seed && (path.Clean(earlier) != path.Clean(seed) || mounts.IsPath(earlier) != mounts.IsPath(seed)) {
				l.fail(node.Place.Key("container", "seed", name), fmt.Sprintf("%s seeds the volume %s from %q, and %s from %q", node.Name, name, seed, other.Name, earlier), "keep one; it holds for all that mount the volume")
			}
		}
	}
}

// Origin is the image that the container runs, or that its build starts from.
func (c *Container) Origin() string {
	if c.Build != nil {
		return c.Build.Base
	}
	return c.Image
}

// Containers lists the tasks and services that run in one, by name.
func (c *Config) Containers() []*Node {
	var nodes []*Node
	for _, service := range c.Services {
		if service.Container != nil {
			nodes = append(nodes, &service.Node)
		}
	}
	for _, task := range c.Tasks {
		if task.Container != nil && task.Owner == nil {
			nodes = append(nodes, &task.Node)
		}
	}
	slices.SortFunc(nodes, func(a, b *Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

// checkMounts returns the names of the stack's own volumes among declared.
func (l *loader) checkMounts(declared []Text, shared bool) map[string]bool {
	own := map[string]bool{}
	for _, text := range declared {
		if text.Place.Scope == nil {
			continue
		}
		filled := text.fill(func(ref *Ref) string {
			if ref.Field == "data_dir" {
				return l.Root
			}
			return "x"
		})
		mount, err := mounts.Parse(filled, l.Root, shared)
		if err != nil {
			l.fail(text.Place, fmt.Sprintf("%s: %v", text.Place, err), "")
		} else if mount.Kind == mounts.Volume {
			own[mount.Source] = true
		}
	}
	return own
}
