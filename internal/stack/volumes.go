package stack

import (
	"context"
	"fmt"
	"slices"

	"devctl/containers"
	"devctl/internal/config"
	"devctl/services/host"
)

// findVolumes looks for the stack's volumes in the engines that its config may use,
// since the record of where they are goes when DEVCTL_HOME does.
func (s *Stack) findVolumes(ctx context.Context) error {
	cfg, err := s.Config()
	if err != nil {
		return nil // the record is all there is to go by
	}
	for _, kind := range enginesWithVolumes(cfg) {
		if err := host.FindVolumes(ctx, s.Stack, kind, s.caller); err != nil && s.hasEngine(kind) {
			return fmt.Errorf("cannot look for the stack's volumes: %w", err)
		}
	}
	return nil
}

func enginesWithVolumes(cfg *config.Config) (asked []string) {
	for _, node := range cfg.Containers() {
		if len(node.Container.Volumes) > 0 {
			asked = append(asked, node.Container.Engine)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(asked)))
}

// hasEngine reports whether an engine of a kind, or with "" of any, is installed.
// One that is not holds no volume.
func (s *Stack) hasEngine(asked string) bool {
	return slices.ContainsFunc([]string{containers.Podman, containers.Docker}, func(kind string) bool {
		_, err := s.environ.LookPath(kind)
		return err == nil && (asked == "" || asked == kind)
	})
}
