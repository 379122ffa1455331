package containers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"devctl/containers/internal/api"
	"devctl/sys/statefile"
)

// Prepare makes all that Start needs: the image, pulled with the credentials
// that env leads to, the stack's network, and the volumes with their seeds.
// It returns the spec for Start, with what it has learnt of the image.
// Services of a stack may call it at once, given the same stateDir for locks.
// progress, which may be nil, is called on the caller's goroutine.
func (e *Engine) Prepare(ctx context.Context, spec Spec, env []string, stateDir string, progress func(string)) (Spec, error) {
	if progress == nil {
		progress = func(string) {}
	}
	for _, m := range spec.Mounts {
		if err := m.CheckSource(); err != nil {
			return spec, err
		}
	}
	network := make(chan error, 1)
	go func() {
		if spec.NoNetwork {
			network <- nil
			return
		}
		network <- e.ensureNetwork(ctx, spec.Owner, stateDir)
	}()
	image, err := e.ensureImage(ctx, spec, env, progress)
	if err == nil {
		err = e.ensureVolumes(ctx, spec, stateDir, progress)
	}
	networkErr := <-network
	if err == nil {
		err = networkErr
	}
	spec.ImageID, spec.ImageContent, spec.OwnInit = image.ID, image.content(), hasOwnInit(spec, image)
	if err == nil && spec.Run != "" {
		err = e.writeAsCaller(ctx, &spec, image)
	}
	return spec, err
}

func lockPath(dir, name string) string {
	return filepath.Join(dir, "container-locks", statefile.Name(name))
}

func (e *Engine) notOurs(kind, name string) error {
	return fmt.Errorf("%s has a %s named %s that this stack did not create; remove it with `%[1]s %[2]s rm %[3]s`, or use another --instance", e.address.Kind, kind, name)
}

type listedContainer struct {
	ID, State string
	Labels    labels
}

// listContainers takes a query of alternating names and values.
func (e *Engine) listContainers(ctx context.Context, query ...string) ([]listedContainer, error) {
	found, err := api.Fetch[[]listedContainer](ctx, e.client, api.Get("/containers/json").With(query...).Natively())
	if err != nil {
		return nil, fmt.Errorf("cannot list containers: %w", err)
	}
	return found, nil
}

// ownContainers returns the stack's containers, running or not, helpers included.
func (e *Engine) ownContainers(ctx context.Context, owner Owner) ([]listedContainer, error) {
	all, err := e.listContainers(ctx, "all", "true", "filters", owner.filter())
	return slices.DeleteFunc(all, func(c listedContainer) bool { return !owner.owns(c.Labels) }), err
}

// Find returns the container of a stack's service, running or not, or nil.
func (e *Engine) Find(ctx context.Context, owner Owner, service string) (*Container, error) {
	all, err := e.ownContainers(ctx, owner)
	for _, c := range all {
		if name, ok := c.Labels[labelService]; ok && name == service {
			return e.Container(c.ID), nil
		}
	}
	return nil, err
}

// RemoveLeftover kills and removes what Find finds.
func (e *Engine) RemoveLeftover(ctx context.Context, owner Owner, service string) error {
	c, err := e.Find(ctx, owner, service)
	if c == nil {
		return err
	}
	return c.Remove(ctx)
}

// RemoveAbandoned removes the containers of the stack's tasks whose Run is not alive,
// and counts the containers that the stack has besides.
func (e *Engine) RemoveAbandoned(ctx context.Context, owner Owner, alive func(run string) bool) (left int, err error) {
	all, err := e.ownContainers(ctx, owner)
	for _, c := range all {
		if run := c.Labels[labelRun]; run == "" || alive(run) {
			left++
		} else {
			err = errors.Join(err, e.Container(c.ID).Remove(ctx))
		}
	}
	return left, err
}

// Down kills and removes a stack's containers and its network, and if volumes
// is set its own volumes, as far as it can. It needs only StackID and Home.
func (e *Engine) Down(ctx context.Context, owner Owner, volumes bool) error {
	all, err := e.ownContainers(ctx, owner)
	if err != nil {
		return err
	}
	var removals errgroup.Group
	for _, c := range all {
		removals.Go(func() error { return e.Container(c.ID).Remove(ctx) })
	}
	err = errors.Join(removals.Wait(), e.removeNetworks(ctx, owner))
	if volumes {
		err = errors.Join(err, e.removeVolumes(ctx, owner))
	}
	return err
}
