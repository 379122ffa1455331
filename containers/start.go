package containers

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"devctl/containers/internal/api"
)

// Start creates and starts a prepared container, in place of the service's last
// one. On failure it leaves none. Call Follow on the result without delay:
// until then, the program's output backs up. Its HostPorts are relayed by this
// process, until Remove.
func (e *Engine) Start(ctx context.Context, spec Spec) (*Container, error) {
	body, err := e.createBody(spec)
	if err != nil {
		return nil, err
	}
	if err := e.RemoveLeftover(ctx, spec.Owner, spec.Service); err != nil {
		return nil, err
	}
	return e.launch(ctx, spec, spec.Owner.nameOf(spec.Service), body)
}

func (e *Engine) launch(ctx context.Context, spec Spec, name string, body createBody) (*Container, error) {
	link, err := e.linkToHost(ctx, spec)
	if err != nil {
		return nil, fmt.Errorf("cannot relay the host's ports to the container: %w", err)
	}
	if link.address != "" {
		body.HostConfig.ExtraHosts = append(body.HostConfig.ExtraHosts, HostName()+":"+link.address)
	}
	if spec.HostAlias != "" {
		body.HostConfig.ExtraHosts = append(body.HostConfig.ExtraHosts, spec.HostAlias+":"+cmp.Or(link.address, HostGateway))
	}
	c, err := e.createAdapting(ctx, name, body)
	if err != nil {
		_ = link.close(context.WithoutCancel(ctx)) // failing that, its helper removes itself
		if api.Status(err) == http.StatusConflict || mentions(err, "is already in use") {
			return nil, e.notOurs("container", name)
		}
		return nil, fmt.Errorf("cannot create a container from %s: %w", spec.Image, err)
	}
	c.link = link
	var stream api.Stream
	if err = c.handOverVolumes(ctx, spec); err == nil {
		stream, err = c.start(ctx, body.StdinOnce)
	}
	if err != nil {
		_ = c.Remove(context.WithoutCancel(ctx)) // failing that, it is the next start's leftover
		return nil, fmt.Errorf("cannot start a container from %s: %w", spec.Image, err)
	}
	c.attached.Store(&attachment{stream, spec.TTY})
	return c, nil
}

// start returns the container's output and, if asked, its input. The engine's log
// holds back unfinished lines, and Podman is slow to tell of an exit. A stream
// attached before the start has neither fault.
func (c *Container) start(ctx context.Context, input bool) (api.Stream, error) {
	client := c.engine.client
	stream, err := client.Upgrade(ctx, api.Post(c.path("/attach")).
		With("stream", "true", "stdin", strconv.FormatBool(input), "stdout", "true", "stderr", "true", "detachKeys", detachKeys))
	if err != nil {
		return nil, err
	}
	// The engine would start it even if we hung up, possibly after its removal had failed.
	if err := client.Do(context.WithoutCancel(ctx), api.Post(c.path("/start"))); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

// createAdapting is create, making up for what a Podman may lack: its init is a
// separate package, and before 4.7 it knows no HostGateway.
func (e *Engine) createAdapting(ctx context.Context, name string, body createBody) (*Container, error) {
	host := &body.HostConfig
	for i, entry := range host.ExtraHosts {
		name, isGateway := strings.CutSuffix(entry, ":"+HostGateway)
		if !isGateway || !e.client.Podman || slices.Compare(e.client.PodmanVersion[:], []int{4, 7}) >= 0 {
			continue
		}
		gateway, err := e.gatewayOf(ctx, host.NetworkMode)
		if err != nil {
			return nil, err
		}
		host.ExtraHosts[i] = name + ":" + gateway
	}
	c, err := e.create(ctx, name, body)
	if err != nil && host.Init && mentions(err, "container-init", "catatonit") {
		host.Init = false
		c, err = e.create(ctx, name, body)
	}
	return c, err
}

// create ignores the cancellation of ctx, because the engine would finish anyway and
// leave an untracked container.
func (e *Engine) create(ctx context.Context, name string, body createBody) (*Container, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	request := api.PostJSON("/containers/create", body).With("name", name, "platform", body.platform)
	created, err := api.Fetch[struct{ ID string }](context.WithoutCancel(ctx), e.client, request)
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
