package containers

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"devctl/containers/internal/api"
	"devctl/containers/relay"
)

// helperWait is how long a relay's helper may take to call, once it has started.
const helperWait = 30 * time.Second

// HostName returns the name at which a container reaches its HostPorts.
func HostName() string {
	if runtime.GOOS == "linux" {
		return "host.devctl.internal"
	}
	return "host.docker.internal" // which Podman's machine and Lima's answer to as well
}

// A machine is where an engine runs its containers.
type machine struct {
	shared   bool // it is this one, and no VM
	rootless bool
}

func (e *Engine) machine(ctx context.Context) (machine, error) {
	if e.distant {
		return machine{}, nil
	}
	info, err := api.Fetch[struct {
		KernelVersion, OperatingSystem string
		SecurityOptions                []string
		Rootless                       bool // Podman's way to say it
	}](ctx, e.client, api.Get("/info"))
	if err != nil {
		return machine{}, err
	}
	kernel, err := os.ReadFile("/proc/sys/kernel/osrelease")
	return machine{
		// Under WSL, a desktop's VM has the same kernel.
		shared:   info.KernelVersion == strings.TrimSpace(string(kernel)) && !strings.Contains(info.OperatingSystem, "Desktop"),
		rootless: info.Rootless || slices.Contains(info.SecurityOptions, "name=rootless"),
	}, err
}

// A hostLink is one container's way to the host's loopback.
type hostLink struct {
	address string // for HostName; "" if the engine knows that name
	relay   *relay.Relay
	helper  *Container
}

// linkToHost returns a link that lasts until its close, or this process's end.
func (e *Engine) linkToHost(ctx context.Context, spec Spec) (*hostLink, error) {
	if len(spec.HostPorts) == 0 || runtime.GOOS != "linux" {
		return &hostLink{}, nil
	}
	if m, err := e.machine(ctx); err != nil || !m.shared {
		return &hostLink{address: HostGateway}, err
	}
	listening, err := relay.Listen(filepath.Join(spec.Owner.Home, "run"))
	if err != nil {
		return nil, err
	}
	link := &hostLink{relay: listening}
	if err := e.startHelper(ctx, link, spec); err != nil {
		_ = link.close(context.WithoutCancel(ctx)) // failing that, it removes itself
		return nil, err
	}
	return link, nil
}

func (e *Engine) startHelper(ctx context.Context, link *hostLink, spec Spec) error {
	argv, mounted, err := link.relay.Helper(spec.HostPorts)
	if err == nil {
		err = e.ensureEmptyImage(ctx)
	}
	if err != nil {
		return err
	}
	network := spec.Owner.name()
	body := createBody{Image: emptyImage, Cmd: argv, Labels: spec.Owner.labels().with(labelRun, spec.Run), Env: []string{"GOMAXPROCS=1"}}
	body.HostConfig = hostConfig{
		NetworkMode: network, AutoRemove: true, UsernsMode: "host", LogConfig: e.logConfig(),
		CapDrop: []string{"ALL"}, CapAdd: []string{"DAC_OVERRIDE", "NET_BIND_SERVICE"},
		SecurityOpt: []string{"label=disable", "no-new-privileges"}, // SELinux would keep it from the host's socket
	}
	for _, target := range slices.Sorted(maps.Keys(mounted)) {
		body.HostConfig.Mounts = append(body.HostConfig.Mounts, bindMount{"bind", mounted[target], target, true})
	}
	if link.helper, err = e.create(ctx, spec.Owner.nameOf(spec.Service)+".relay-"+randomSuffix(), body); err != nil {
		return err
	}
	stream, err := link.helper.start(ctx, false)
	if err != nil {
		return err
	}
	defer stream.Close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	defer time.AfterFunc(helperWait, func() { fail(fmt.Errorf("its helper did not answer in %v", helperWait)) }).Stop()
	go func() {
		var said bytes.Buffer
		_ = api.Split(stream, false, &said, &said) // however it ends, the helper has
		fail(fmt.Errorf("its helper ended: %s", strings.TrimSpace(said.String())))
	}()
	info, err := link.helper.inspect(ctx)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	joined := info.NetworkSettings.Networks[network]
	own, ownErr := netip.ParseAddr(joined.IPAddress)
	gateway, gatewayErr := netip.ParseAddr(joined.Gateway)
	if ownErr != nil || gatewayErr != nil {
		return cmp.Or(context.Cause(ctx), errors.New("its helper has no address on the stack's network"))
	}
	link.address = own.String()
	return link.relay.Serve(ctx, spec.HostPorts, relay.Network{Subnet: netip.PrefixFrom(own, joined.IPPrefixLen), Gateway: gateway})
}

// close may be called on nil, and more than once.
func (l *hostLink) close(ctx context.Context) (err error) {
	if l == nil || l.relay == nil {
		return nil
	}
	if l.helper != nil {
		err = l.helper.Remove(ctx)
	}
	l.relay.Close()
	return err
}

func randomSuffix() string { return strings.ToLower(rand.Text()[:8]) }
