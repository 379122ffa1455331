package containers

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"devctl/containers/mounts"
)

type createBody struct {
	Image                     string
	Cmd                       []string `json:",omitempty"`
	Entrypoint                []string `json:",omitempty"`
	Env                       []string
	Hostname                  string
	User, WorkingDir          string
	Tty, OpenStdin, StdinOnce bool
	Labels                    labels
	ExposedPorts              map[string]struct{}
	HostConfig                hostConfig
	NetworkingConfig          struct{ EndpointsConfig map[string]endpoint }

	platform string
}

type hostConfig struct {
	Init, AutoRemove           bool
	Privileged, ReadonlyRootfs bool
	Memory, NanoCpus, ShmSize  int64
	NetworkMode, UsernsMode    string
	PortBindings               map[string][]portBinding
	Binds, ExtraHosts          []string
	CapAdd, CapDrop            []string
	SecurityOpt                []string
	Tmpfs, Sysctls             map[string]string
	Ulimits                    []Ulimit
	Devices                    []deviceMapping
	Mounts                     []bindMount
	LogConfig                  logConfig
	ConsoleSize                [2]int
}

type (
	endpoint      struct{ Aliases []string }
	deviceMapping struct{ PathOnHost, PathInContainer, CgroupPermissions string }
	portBinding   struct {
		HostIP   string `json:"HostIp"`
		HostPort string
	}
	bindMount struct {
		Type, Source, Target string
		ReadOnly             bool
	}
	logConfig struct {
		Type   string
		Config map[string]string
	}
)

func (e *Engine) createBody(spec Spec) (body createBody, err error) {
	if err := checkEnv(spec.Env); err != nil {
		return body, err
	}
	if err := checkText(slices.Concat(spec.Entrypoint, spec.Command, []string{spec.Workdir})); err != nil {
		return body, err
	}
	if !(spec.CPUs >= 0 && spec.CPUs < 1e6) {
		return body, fmt.Errorf("%v is not a number of CPUs", spec.CPUs)
	}
	body = createBody{
		Image: spec.source(), Cmd: spec.Command, Entrypoint: spec.Entrypoint, Env: spec.Env, platform: spec.Platform,
		User: spec.User, WorkingDir: spec.Workdir, Tty: spec.TTY, Labels: spec.labels(),
		OpenStdin: spec.Run == "", // and silent, since some servers quit at the end of their input
		HostConfig: hostConfig{
			Init: !spec.OwnInit, Memory: spec.Memory, NanoCpus: int64(math.Round(spec.CPUs * 1e9)), ShmSize: spec.ShmSize,
			Privileged: spec.Privileged, ReadonlyRootfs: spec.ReadOnly, CapAdd: spec.CapAdd, CapDrop: spec.CapDrop,
			Tmpfs: spec.Tmpfs, Sysctls: spec.Sysctls, Ulimits: spec.Ulimits, LogConfig: e.logConfig(),
		},
	}
	body.connect(spec)
	for _, device := range spec.Devices {
		body.HostConfig.Devices = append(body.HostConfig.Devices, deviceMapping{device.Source, device.Target, device.Access})
	}
	if body.HostConfig.SecurityOpt, err = e.securityOptions(spec.SecurityOpt); err != nil {
		return body, err
	}
	for _, m := range spec.Mounts {
		if err := e.mount(&body.HostConfig, spec.Owner, m); err != nil {
			return body, err
		}
	}
	return body, nil
}

func (s Spec) labels() labels {
	all := labels{}
	maps.Copy(all, s.Labels)
	maps.Copy(all, s.Owner.labels())
	if s.Run != "" {
		return all.with(labelTask, s.Service).with(labelRun, s.Run)
	}
	return all.with(labelService, s.Service)
}

// connect gives the container its names, its network and its ports.
func (b *createBody) connect(spec Spec) {
	host := &b.HostConfig
	b.Hostname = spec.Hostname
	if b.Hostname == "" {
		b.Hostname = Hostname(spec.Service)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.ExtraHosts)) {
		host.ExtraHosts = append(host.ExtraHosts, name+":"+spec.ExtraHosts[name])
	}
	if spec.NoNetwork {
		host.NetworkMode = "none"
		return
	}
	aliases := spec.Aliases
	if spec.Run == "" {
		aliases = append([]string{Hostname(spec.Service)}, aliases...)
	}
	if spec.Hostname != "" {
		aliases = append(slices.Clip(aliases), spec.Hostname)
	}
	host.NetworkMode = spec.Owner.name()
	b.NetworkingConfig.EndpointsConfig = map[string]endpoint{host.NetworkMode: {Aliases: aliases}}
	b.ExposedPorts, host.PortBindings = map[string]struct{}{}, map[string][]portBinding{}
	for _, port := range spec.Ports {
		inner := strconv.Itoa(port.Inner) + "/" + port.protocol()
		b.ExposedPorts[inner] = struct{}{}
		host.PortBindings[inner] = append(host.PortBindings[inner], portBinding{"127.0.0.1", strconv.Itoa(port.Host)})
	}
}

// securityOptions does what Docker's own command would, which sends a seccomp
// profile's text where Podman takes its path.
func (e *Engine) securityOptions(options []string) ([]string, error) {
	options = slices.Clone(options)
	for i, option := range options {
		if path, ok := strings.CutPrefix(option, "seccomp="); ok && path != "unconfined" && !e.client.Podman {
			profile, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("cannot read the seccomp profile: %w", err)
			}
			options[i] = "seccomp=" + string(profile)
		}
	}
	return options, nil
}

func (e *Engine) mount(host *hostConfig, owner Owner, m mounts.Mount) (err error) {
	if err := m.CheckSource(); err != nil {
		return err
	}
	source, options := owner.sourceOf(m), m.Options
	if !e.client.Podman && m.Chowns() {
		if m.Kind == mounts.Bind {
			return fmt.Errorf("Docker has no mount option U, which would give %s to the container's user; remove it, and set container.user to the folder's owner", m.Source)
		}
		options = slices.DeleteFunc(slices.Clone(options), func(option string) bool { return option == "U" }) // handOver stands in for it
	}
	// Binds alone take options, but can't hold the colon of a checkout's path.
	if strings.Contains(source, ":") && !mounts.HasDrive(source) {
		if len(options) == 0 {
			host.Mounts = append(host.Mounts, bindMount{"bind", source, m.Target, m.ReadOnly})
			return nil
		}
		if source, err = owner.withoutColon(source); err != nil {
			return err
		}
	}
	access := "rw"
	if m.ReadOnly {
		access = "ro"
	}
	host.Binds = append(host.Binds, source+":"+m.Target+":"+strings.Join(append([]string{access}, options...), ","))
	return nil
}

// withoutColon returns another path to a file, through a link to the last folder
// whose name has a colon.
func (o Owner) withoutColon(path string) (string, error) {
	cut := strings.LastIndex(path, ":")
	name, rest, _ := strings.Cut(path[cut:], "/")
	target := path[:cut] + name
	link := filepath.Join(o.Home, "run", "mount-"+digest(target)[:16])
	if strings.Contains(link, ":") {
		return "", fmt.Errorf("cannot mount %s with options, since both it and DEVCTL_HOME have a colon in their paths; move one of them", path)
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return "", err
	}
	if err := os.Symlink(target, link); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return filepath.Join(link, rest), nil
}

// logConfig picks a log that keeps every byte, whatever the engine's default:
// Follow resumes by counting them. Docker's json-file alters what isn't UTF-8.
func (e *Engine) logConfig() logConfig {
	if e.client.Podman {
		return logConfig{"k8s-file", map[string]string{"max-size": strconv.Itoa(e.logCap)}}
	}
	return logConfig{"local", map[string]string{"max-size": strconv.Itoa(e.logCap / 2), "max-file": "2", "compress": "false"}}
}

// checkEnv refuses a bare name, for which Podman would pass on its own value.
func checkEnv(env []string) error {
	for _, entry := range env {
		if name, _, ok := strings.Cut(entry, "="); !ok || name == "" {
			return fmt.Errorf("a container's variable needs a name and a value, which %q lacks", name)
		}
		if name, _, _ := strings.Cut(entry, "="); !utf8.ValidString(entry) {
			return fmt.Errorf("the variable %q is not UTF-8, and an engine would alter it; encode it, or mount it as a file", name)
		}
	}
	return nil
}

// checkText refuses what an engine's API, which is JSON, can't carry.
func checkText(words []string) error {
	if slices.ContainsFunc(words, func(word string) bool { return !utf8.ValidString(word) }) {
		return errors.New("its command is not UTF-8, and an engine would alter it; put that part in a file")
	}
	return nil
}
