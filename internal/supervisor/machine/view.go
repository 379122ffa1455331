package machine

import (
	"fmt"
	"maps"
	"slices"

	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/sys/proc"
)

// Profile is the one that the stack keeps.
func (s *State) Profile() string { return s.profile }

// Problem says why a restart of a service that was due has not happened, or is "".
func (s *State) Problem(service string) string {
	if svc := s.services[service]; svc != nil {
		return svc.Problem
	}
	return ""
}

// IsJob reports whether the supervisor started a session's client.
func (s *State) IsJob(session string) bool {
	c := s.sessions[session]
	return c != nil && c.Job
}

// Clients returns each session's client.
func (s *State) Clients() map[string]proc.ID {
	clients := make(map[string]proc.ID, len(s.sessions))
	for id, c := range s.sessions {
		clients[id] = c.Client
	}
	return clients
}

// Records returns a copy of what a successor needs, less the processes.
func (s *State) Records() client.Records {
	records := client.Records{
		Profile: s.profile, Held: s.held, Marks: maps.Clone(s.marks),
		Services: make(map[string]client.Record, len(s.services)), Sessions: map[string]client.Session{},
	}
	for name, svc := range s.services {
		records.Services[name] = svc.record()
	}
	for id, c := range s.sessions {
		if c.Client.PID != 0 { // else nothing would ever close it
			records.Sessions[id] = c.Clone()
		}
	}
	return records
}

func (svc *service) record() client.Record {
	record := svc.Record
	if svc.stops > 0 && svc.State.Active() {
		record.State = services.Stopping // it is only waiting for its dependents
	}
	return record
}

// View returns a copy of the named services, or all, less what only their
// processes and the config can tell.
func (s *State) View(names []string) client.View {
	view := client.View{Profile: s.profile, Services: map[string]client.Service{}, Marks: map[string]client.Mark{}}
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(s.services))
	}
	for _, name := range names {
		if svc := s.services[name]; svc != nil {
			view.Services[name] = s.describe(svc)
		}
	}
	for task, mark := range s.marks {
		marker := s.sessions[mark.Session]
		mark.Pending = marker != nil && len(marker.ensured) < len(marker.Leases)
		view.Marks[task] = mark
	}
	return view
}

func (s *State) describe(svc *service) client.Service {
	described := client.Service{Record: svc.record(), Watched: svc.watch != nil}
	if svc.spec != nil {
		described.Overrides, described.Secrets = svc.spec.Caller.Overrides, svc.spec.Secrets
	}
	if !described.State.Active() && s.restarter(svc.name) != nil {
		described.State = services.Restarting
	}
	s.describeLazy(svc, &described)
	if svc.deferral.waits() {
		described.Deferred = svc.deferral.String()
	}
	for _, c := range s.sessions {
		if c.Leases[svc.name] {
			described.Holders = append(described.Holders, fmt.Sprintf("%s (pid %d)", c.Command, c.Client.PID))
		}
	}
	slices.Sort(described.Holders)
	return described
}
