package containers

import (
	"context"

	"devctl/containers/internal/api"
)

// Pause freezes all the container's processes.
func (c *Container) Pause(ctx context.Context) error {
	return c.engine.client.Do(ctx, api.Post(c.path("/pause")))
}

// Unpause undoes Pause. A container that isn't paused, or is gone, is no error.
func (c *Container) Unpause(ctx context.Context) error {
	if err := c.engine.client.Do(ctx, api.Post(c.path("/unpause"))); api.Status(err) == 0 {
		return err
	}
	return nil
}
