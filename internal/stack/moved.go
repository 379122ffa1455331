package stack

import (
	"context"
	"os"
	"path/filepath"

	"devctl/internal/config"
	"devctl/internal/supervisor/client"
	"devctl/slots"
)

// locate is slots.Identify for a checkout that may have been renamed. Then its stacks
// follow it, and those that are up get a supervisor that knows the new path.
func locate(ctx context.Context, home, root, instance string) (slots.Stack, error) {
	found, err := slots.Identify(home, root, instance)
	if err != nil {
		return found, UsageError{err}
	}
	moved, err := slots.FollowMove(home, found.Root, func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, config.FileName))
		return err == nil
	})
	if err != nil || len(moved) == 0 {
		return found, err
	}
	for _, stack := range moved {
		if err := (client.Client{Stack: stack}).ReplaceSupervisor(ctx); err != nil {
			return found, err
		}
	}
	return slots.Identify(home, root, instance)
}
