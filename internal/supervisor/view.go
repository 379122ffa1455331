package supervisor

import (
	"fmt"
	"maps"
	"slices"

	"devctl/internal/supervisor/client"
	"devctl/sys/prose"
)

// view describes the named services, or all. It reads only memory, and waits for nothing.
func (s *supervisor) view(names []string) client.View {
	applied := s.settings.applied.Load()
	var secrets []string
	if len(names) == 0 {
		secrets = s.broker.Issued()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	view := s.state.View(names)
	view.Supervisor, view.Secrets = s.self, secrets
	view.Warnings, view.ProxyPort = slices.Clone(applied.warnings), applied.proxyPort
	foreign := map[string][]string{} // by what changed
	for name, service := range view.Services {
		m := s.members[name]
		if m == nil || service.State.Idle() {
			continue
		}
		now := m.Snapshot()
		service.Activity = now.Activity
		if process := m.process(); process.Exit == nil {
			service.Process = process
		}
		if drift := applied.drift[name]; drift.launchedAt.Equal(service.LaunchedAt) {
			service.Changes = drift.changes
		}
		service.Orphan = applied.config != nil && applied.config.Services[name] == nil
		if service.Foreign != "" && service.State.Active() {
			foreign[service.Foreign] = append(foreign[service.Foreign], name)
		}
		view.Services[name] = service
	}
	for _, change := range slices.Sorted(maps.Keys(foreign)) {
		names := prose.List(slices.Sorted(slices.Values(foreign[change])), 5)
		view.Warnings = append(view.Warnings, fmt.Sprintf("%s: not checked, watched or relaunched until `devctl up`, as %s changed", names, change))
	}
	return view
}
