package containers

import (
	"context"
	"fmt"
	"time"

	"devctl/containers/internal/api"
	"devctl/sys/statefile"
)

// To pick a subnet, Podman lists the host's interfaces and then their addresses. If
// any container brings a new one in between, it refuses with these words, having
// made nothing.
const (
	interfacesChanged = "route ip+net: no such network interface"
	networkAttempts   = 8
)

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
