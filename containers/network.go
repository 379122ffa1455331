package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"devctl/containers/internal/api"
	"devctl/sys/fault"
	"devctl/sys/statefile"
)

// To pick a subnet, Podman lists the host's interfaces and then their addresses. If
// any container brings a new one in between, it refuses with these words, having
// made nothing.
const (
	interfacesChanged = "route ip+net: no such network interface"
	networkAttempts   = 8
)

const poolsFix = "take down a stack that `devctl instances` lists, run `docker network prune`, or make room for 256 with " +
	`"default-address-pools": [{"base": "10.200.0.0/16", "size": 24}] in Docker's daemon.json`

type networkInfo struct {
	ID, Name string
	Labels   labels
}

func (e *Engine) ensureNetwork(ctx context.Context, owner Owner, stateDir string) error {
	// Docker would make two networks of one name.
	unlock, err := statefile.Lock(ctx, lockPath(stateDir, "network"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	name := owner.name()
	found, err := api.Fetch[networkInfo](ctx, e.client, api.Get("/networks/"+name).Natively())
	if api.NotFound(err) {
		err = e.createNetwork(ctx, owner)
	} else if err == nil && !owner.owns(found.Labels) {
		return e.notOurs("network", name)
	}
	if err != nil && mentions(err, "non-overlapping ipv4 address pool", "address pools have been fully subnetted") {
		return fault.New(poolsFix, "Docker has no subnet left for this stack's network: each takes one, and by default it has about 30")
	}
	if err != nil {
		return fmt.Errorf("cannot create network %s: %w", name, err)
	}
	return nil
}

func (e *Engine) createNetwork(ctx context.Context, owner Owner) error {
	for attempt := 1; ; attempt++ {
		// The engine finishes even if we hang up, possibly after Down has looked for networks.
		err := e.client.Do(context.WithoutCancel(ctx), api.PostJSON("/networks/create", struct {
			Name, Driver   string
			CheckDuplicate bool
			Labels         labels
		}{owner.name(), "bridge", true, owner.labels()}))
		if err == nil || !mentions(err, interfacesChanged) || attempt == networkAttempts {
			return err
		}
		if err := pause(ctx, time.Duration(attempt)*10*time.Millisecond); err != nil {
			return err
		}
	}
}

// gatewayOf returns the address that the engine's machine has on a stack's network.
func (e *Engine) gatewayOf(ctx context.Context, network string) (string, error) {
	info, err := api.Fetch[struct {
		IPAM struct{ Config []struct{ Gateway string } }
	}](ctx, e.client, api.Get("/networks/"+network))
	if err != nil || len(info.IPAM.Config) == 0 {
		return "", cmp.Or(err, errors.New("the network has no gateway"))
	}
	return info.IPAM.Config[0].Gateway, nil
}

func (e *Engine) removeNetworks(ctx context.Context, owner Owner) error {
	path := "/networks"
	if e.client.Podman {
		path += "/json"
	}
	all, err := api.Fetch[[]networkInfo](ctx, e.client, api.Get(path).With("filters", owner.filter()).Natively())
	if err != nil {
		return fmt.Errorf("cannot list networks: %w", err)
	}
	for _, network := range all {
		if !owner.owns(network.Labels) {
			continue
		}
		key := network.ID
		if e.client.Podman { // given the id, it overlooks the containers that use it
			key = network.Name
		}
		if err := e.client.Do(ctx, api.Delete("/networks/"+key)); err != nil && !api.NotFound(err) {
			return fmt.Errorf("cannot remove network %s: %w", network.Name, err)
		}
	}
	return nil
}
