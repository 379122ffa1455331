package containers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"devctl/containers/internal/api"
	"devctl/containers/mounts"
)

type createBody struct {
	Image            string
	Cmd              []string `json:",omitempty"`
	Entrypoint       []string `json:",omitempty"`
	Env              []string
	User, WorkingDir string
	Tty, OpenStdin   bool
	Labels           labels
	ExposedPorts     map[string]struct{}
	HostConfig       hostConfig
	NetworkingConfig struct{ EndpointsConfig map[string]endpoint }
}

type hostConfig struct {
	Init             bool
	Memory, NanoCpus int64
	NetworkMode      string
	PortBindings     map[string][]portBinding
	Binds            []string
	Mounts           []bindMount
	LogConfig        logConfig
}

type (
	endpoint    struct{ Aliases []string }
	portBinding struct {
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

// Start creates and starts a prepared container, in place of the service's last
// one. On failure it leaves none. Call Follow on the result without delay:
// until then, the program's output backs up.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	body, err := e.createBody(spec)
	if err != nil {
		return nil, err
	}
	if err := e.RemoveLeftover(ctx, spec.Owner, spec.Service); err != nil {
		return nil, err
	}

	name := spec.Owner.nameOf(spec.Service)
	c, err := e.create(ctx, name, body)
	if err != nil && body.HostConfig.Init && mentions(err, "container-init", "catatonit") {
		body.HostConfig.Init = false // Podman's is a separate package
		c, err = e.create(ctx, name, body)
	}
	switch {
	case err == nil:
	case api.Status(err) == http.StatusConflict || mentions(err, "is already in use"):
		return nil, e.notOurs("container", name)
	default:
		return nil, fmt.Errorf("cannot create a container from %s: %w", spec.Image, err)
	}

	// The engine's log holds back unfinished lines, and Podman is slow to tell
	// of an exit. A stream attached before the start has neither fault.
	output, err := e.client.Upgrade(ctx, api.Post(c.path("/attach")).With("stream", "true", "stdout", "true", "stderr", "true"))
	if err == nil {
		if err = e.client.Do(ctx, api.Post(c.path("/start"))); err != nil {
			output.Close()
		}
	}
	if err != nil {
		_ = c.Remove(context.WithoutCancel(ctx)) // failing that, it is the next start's leftover
		return nil, fmt.Errorf("cannot start a container from %s: %w", spec.Image, err)
	}
	c.attached.Store(&attachment{output, spec.TTY})
	return c, nil
}

// create ignores the cancellation of ctx, because the engine would finish anyway and
// leave an untracked container.
func (e *Engine) create(ctx context.Context, name string, body createBody) (*Container, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	created, err := api.Fetch[struct{ ID string }](context.WithoutCancel(ctx), e.client, api.PostJSON("/containers/create", body).With("name", name))
	if err != nil {
		return nil, err
	}
	return e.Container(created.ID), nil
}

// hasOwnInit reports whether the program is itself an init, which must be process 1.
func hasOwnInit(spec Spec, image imageInfo) bool {
	argv := spec.Entrypoint
	if len(argv) == 0 {
		argv = slices.Concat(image.Config.Entrypoint, spec.Command, image.Config.Cmd)
	}
	return len(argv) > 0 && slices.Contains([]string{"init", "systemd", "s6-svscan", "tini", "tini-static", "dumb-init", "catatonit"}, path.Base(argv[0]))
}

func (e *Engine) createBody(spec Spec) (createBody, error) {
	if err := checkEnv(spec.Env); err != nil {
		return createBody{}, err
	}
	if err := checkText(slices.Concat(spec.Entrypoint, spec.Command, []string{spec.Workdir})); err != nil {
		return createBody{}, err
	}
	if !(spec.CPUs >= 0 && spec.CPUs < 1e6) {
		return createBody{}, fmt.Errorf("%v is not a number of CPUs", spec.CPUs)
	}
	network := spec.Owner.name()
	body := createBody{
		Image: spec.source(), Cmd: spec.Command, Entrypoint: spec.Entrypoint, Env: spec.Env,
		User: spec.User, WorkingDir: spec.Workdir, Tty: spec.TTY,
		OpenStdin:    true, // and silent, since some programs quit at the end of their input
		Labels:       spec.Owner.labels().with(labelService, spec.Service),
		ExposedPorts: map[string]struct{}{},
		HostConfig: hostConfig{
			Init: !spec.OwnInit, Memory: spec.Memory, NanoCpus: int64(math.Round(spec.CPUs * 1e9)),
			NetworkMode: network, PortBindings: map[string][]portBinding{}, LogConfig: e.logConfig(),
		},
	}
	body.NetworkingConfig.EndpointsConfig = map[string]endpoint{network: {Aliases: []string{Hostname(spec.Service)}}}
	host := &body.HostConfig
	for _, port := range spec.Ports {
		inner := strconv.Itoa(port.Inner) + "/tcp"
		body.ExposedPorts[inner] = struct{}{}
		host.PortBindings[inner] = append(host.PortBindings[inner], portBinding{"127.0.0.1", strconv.Itoa(port.Host)})
	}
	for _, m := range spec.Mounts {
		if err := m.CheckSource(); err != nil {
			return createBody{}, err
		}
		source := spec.Owner.sourceOf(m)
		// Binds alone take options, but can't hold the colon of a checkout's path.
		if strings.Contains(source, ":") && !mounts.HasDrive(source) {
			host.Mounts = append(host.Mounts, bindMount{"bind", source, m.Target, m.ReadOnly})
			continue
		}
		access := "rw"
		if m.ReadOnly {
			access = "ro"
		}
		host.Binds = append(host.Binds, source+":"+m.Target+":"+strings.Join(append([]string{access}, m.Options...), ","))
	}
	return body, nil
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
