package containers

import (
	"context"
	"errors"

	"devctl/containers/internal/api"
)

// Pause freezes all the container's processes.
func (c *Container) Pause(ctx context.Context) error {
	return c.engine.client.Do(ctx, api.Post(c.path("/pause")))
}

// Unpause undoes Pause. A container that isn't paused, or is gone, is no error.
func (c *Container) Unpause(ctx context.Context) error {
	err := c.engine.client.Do(ctx, api.Post(c.path("/unpause")))
	if api.Status(err) == 0 {
		return err
	}
	info, lookErr := c.inspect(ctx)
	if errors.Is(lookErr, errRemoved) || lookErr == nil && info.State.Status != "paused" {
		return nil
	}
	return err
}
