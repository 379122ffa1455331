package supervisor

import (
	"fmt"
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
	var foreign []string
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
		if service.Protocol != client.Version && service.State.Active() {
			foreign = append(foreign, name)
		}
		view.Services[name] = service
	}
	if len(foreign) > 0 {
		slices.Sort(foreign)
		view.Warnings = append(view.Warnings, fmt.Sprintf("started by an older devctl, and so not checked, watched or relaunched: %s; `devctl up` restarts them", prose.List(foreign, 5)))
	}
	return view
}
