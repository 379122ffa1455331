package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"devctl/internal/config"
	"devctl/internal/gateway"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/prose"
)

// Status is a stack at one moment.
type Status struct {
	Instance    Instance        `json:"instance"`
	Supervisor  *Supervisor     `json:"supervisor"` // nil when none runs
	Profile     string          `json:"profile"`
	Proxy       string          `json:"proxy,omitempty"`   // its URL
	Gateway     string          `json:"gateway,omitempty"` // its URL, while it runs
	ConfigError string          `json:"config_error,omitempty"`
	Warnings    []string        `json:"warnings,omitempty"`
	Services    []ServiceStatus `json:"services"`
}

// An Instance says which stack is meant.
type Instance struct {
	Name        string `json:"name"`
	Label       string `json:"label"` // tells it from the project's other stacks, in host names
	ID          string `json:"id"`
	Slot        int    `json:"slot"`
	Root        string `json:"root"`
	Project     string `json:"project,omitempty"`
	Provisional bool   `json:"provisional,omitempty"` // the slot is the one it would get
	SlotReason  string `json:"slot_reason,omitempty"` // why it isn't 0
}

// Supervisor is a stack's running supervisor.
type Supervisor struct {
	PID int `json:"pid"`
}

// Waiting is the State of a stopped service that a request would start, by itself or with another.
const Waiting = client.Waiting

// ServiceStatus is one service of a Status.
type ServiceStatus struct {
	Name            string          `json:"name"`
	State           services.State  `json:"state"`
	Health          services.Health `json:"health"`
	PID             int             `json:"pid"` // 0 unless it has a process
	Ports           map[string]int  `json:"ports"`
	URL             string          `json:"url,omitempty"`
	BrowserURL      string          `json:"browser_url,omitempty"` // at the gateway, else at the proxy, else URL
	DataServer      bool            `json:"data_server,omitempty"` // a database or the like, whose URL may be no web page
	Lazy            bool            `json:"lazy,omitempty"`
	Restarts        int             `json:"restarts"`
	RestartRequired bool            `json:"restart_required"`
	Changed         []string        `json:"changed,omitempty"` // the keys and files that require it
	LastError       string          `json:"last_error"`
	Conflict        *host.Conflict  `json:"conflict,omitempty"`
	Orphan          bool            `json:"orphan,omitempty"` // the config no longer has it
	Disabled        bool            `json:"disabled,omitempty"`
	Pinned          bool            `json:"pinned"`
	LeasedBy        []string        `json:"leased_by,omitempty"`
	Waiting         string          `json:"waiting,omitempty"` // what its start, or a deferred restart, waits for
	Reason          string          `json:"reason,omitempty"`  // why it was last started
	Container       string          `json:"container,omitempty"`
	StartedAt       time.Time       `json:"started_at,omitzero"`
	ReadyAt         time.Time       `json:"ready_at,omitzero"`

	tree       proc.ID
	backingOff bool // Waiting gives LastError as the cause
}

// Usage is the processor time so far, and the memory, of the service's processes.
// The keeper's memory, mostly the binary that all keepers share, counts only if it
// is the only one.
func (s ServiceStatus) Usage() proc.Usage {
	usage := proc.TreeUsage(s.tree)
	if s.Container == "" && usage.Memory > usage.RootMemory {
		usage.Memory -= usage.RootMemory
	}
	return usage
}

// UpSince is when the service was started, or was back after its last crash.
func (s ServiceStatus) UpSince() time.Time {
	if s.Restarts > 0 {
		return s.ReadyAt
	}
	return s.StartedAt
}

// OnlyData reports whether it is a data server with no port for a browser.
func (s ServiceStatus) OnlyData() bool {
	_, web := s.Ports["http"]
	return s.DataServer && !web
}

// Remarks is what a user should know of a service, beyond its state and ports.
func (s ServiceStatus) Remarks() []string {
	remarks := []string{s.LastError, s.Waiting}
	if s.backingOff {
		remarks = remarks[1:]
	}
	if s.Conflict != nil {
		remarks = append(remarks, s.Conflict.Error())
	}
	if s.RestartRequired {
		remarks = append(remarks, "restart required, as "+prose.List(s.Changed, 10)+" changed; `devctl up` does it")
	}
	if s.Orphan {
		remarks = append(remarks, "an orphan: the config no longer has it; `devctl stop "+s.Name+"` ends it")
	}
	// The conflict may be the very one that failed its last start.
	return slices.Compact(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }))
}

// Status starts nothing and claims nothing. A broken config is part of the
// status, not an error.
func (s *Stack) Status(ctx context.Context) (*Status, error) {
	view, err := s.client().View(ctx)
	if err != nil {
		return nil, err
	}
	resolver, broken := s.Resolver()
	switch {
	case broken == nil:
		return s.examineStack(ctx, resolver, view), nil
	case len(config.ProblemsIn(broken)) == 0:
		return nil, broken
	}
	status := s.describeStack(nil, view)
	status.ConfigError = broken.Error()
	return status, nil
}

// BriefStatus is Status without the search for what is stale or in the way, so it
// runs none of the project's commands.
func (s *Stack) BriefStatus(ctx context.Context) (*Status, error) {
	view, err := s.client().View(ctx)
	if err != nil {
		return nil, err
	}
	resolver, broken := s.Resolver()
	status := s.describeStack(resolver, view)
	if broken != nil {
		status.ConfigError = broken.Error()
	}
	return status, nil
}

// Reload has the supervisor read the config now, and returns the status after.
func (s *Stack) Reload(ctx context.Context) (*Status, error) {
	view, err := s.client().View(ctx)
	if err != nil {
		return nil, err
	}
	resolver, broken := s.Resolver()
	if view.Supervisor.PID != 0 || len(activeIn(view)) > 0 {
		var piped config.Piped
		if broken == nil {
			for _, name := range activeIn(view) {
				if resolver.Config().Services[name] != nil {
					_, _ = resolver.Settings(name) // for the files that it reads; the status has its error
				}
			}
			piped = resolver.Config().Piped()
		}
		if err = s.client().Reload(ctx, piped); err == nil {
			view, err = s.client().View(ctx)
		}
	}
	if err = cmp.Or(err, broken); err != nil {
		return nil, err
	}
	return s.examineStack(ctx, resolver, view), nil
}

// describeStack puts a view together with the config. resolver is nil if that is broken.
func (s *Stack) describeStack(resolver *resolve.Resolver, view client.View) *Status {
	claim, _ := s.Held()
	return s.describeWithClaim(resolver, view, claim)
}

func (s *Stack) describeWithClaim(resolver *resolve.Resolver, view client.View, claim slots.Claim) *Status {
	_, held := s.Held()
	status := &Status{
		Instance: Instance{Name: s.Instance, ID: s.ID, Slot: claim.Slot, Root: s.Root, Provisional: !held, SlotReason: claim.Reason},
		Profile:  view.Profile, Warnings: view.Warnings, Services: []ServiceStatus{},
	}
	var declared map[string]*config.Service
	if resolver != nil {
		declared, status.Profile, status.Instance.Project = resolver.Config().Services, resolver.Profile(), resolver.Project()
	} else {
		status.Instance.Project = cmp.Or(s.Project(), slots.Inspect(s.Root).Name)
	}
	if view.Supervisor.PID != 0 {
		status.Supervisor = &Supervisor{view.Supervisor.PID}
		if port := view.ProxyPort; port != 0 {
			status.Proxy = fmt.Sprintf("http://localhost:%d", port)
		}
	}
	entrances := s.describeEntrances(status, view)
	names := slices.Concat(config.Keys(declared), config.Keys(view.Services))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		service := describe(name, view.Services[name], declared[name], claim)
		if resolver != nil && declared[name] == nil {
			if service.State.Idle() {
				continue
			}
			service.Orphan, service.Changed = true, nil
		}
		service.DataServer = view.Services[name].DataServer != "" || declared[name] != nil && resolve.IsDataServer(declared[name])
		service.BrowserURL = service.URL
		if resolver != nil && view.Services[name].DataServer == "" {
			service.BrowserURL = cmp.Or(entrances.URL(resolver.Config(), name), service.URL)
		}
		service.RestartRequired = len(service.Changed) > 0
		status.Services = append(status.Services, service)
	}
	return status
}

// describeEntrances adds to a status its label and the gateway, and returns the ways in that work now.
func (s *Stack) describeEntrances(status *Status, view client.View) resolve.Entrances {
	name, err := s.PeekName(status.Instance.Project)
	if err != nil {
		return resolve.Entrances{}
	}
	status.Instance.Label = name.Label
	entrances := resolve.Entrances{Name: name, Proxy: view.ProxyPort}
	switch shared, _ := gateway.Look(s.Home); { // `up` warns of a record that can't be read
	case shared.Running:
		status.Gateway, entrances.Gateway = shared.URL, shared.Port
	case shared.Enabled && status.Supervisor != nil:
		status.Warnings = append(status.Warnings, "the gateway is not running; `devctl gateway start` or the next `up` brings it back")
	}
	return entrances
}

// examineStack is describeStack with a closer look: at which running services are
// stale, and at what is in the way of the others.
func (s *Stack) examineStack(ctx context.Context, resolver *resolve.Resolver, view client.View) *Status {
	claim, warnings := s.peek(resolver)
	if err := s.CheckProfile(resolver.Config()); err != nil {
		warnings = append(warnings, err.Error())
	}
	status := s.describeWithClaim(resolver, view, claim)
	status.Warnings = slices.Concat(status.Warnings, warnings)
	changes, err := s.staleness(ctx, resolver, view, activeIn(view))
	if err != nil {
		status.ConfigError = err.Error()
	}
	for i := range status.Services {
		service := &status.Services[i]
		if changed, compared := changes[service.Name]; compared {
			service.Changed, service.RestartRequired = changed[:min(len(changed), mostChanges)].Names(), len(changed) > 0
		} else if declared := resolver.Config().Services[service.Name]; declared != nil && service.State.Idle() {
			service.Conflict = host.FindConflict(s.Stack, service.Ports, declared.Singleton, declared.UDPPorts()...)
		}
	}
	return status
}

// mostChanges bounds a service's Changed, which after a branch switch may be every file.
const mostChanges = 100

// peek gives the ports that the config has today, and warns of those it can't have.
func (s *Stack) peek(resolver *resolve.Resolver) (claim slots.Claim, warnings []string) {
	claim, err := s.Peek(resolver.Want(nil))
	if err != nil {
		claim, _ = s.Held()
		return claim, []string{err.Error()}
	}
	for _, conflict := range claim.Conflicts {
		warnings = append(warnings, conflict.Service+": "+conflict.Reason)
	}
	return claim, warnings
}

// describe takes a nil declared for a service that the config doesn't give.
func describe(name string, known client.Service, declared *config.Service, claim slots.Claim) ServiceStatus {
	service := ServiceStatus{
		Name: name, State: cmp.Or(known.State, services.Stopped), Health: cmp.Or(known.Health, services.Unknown),
		PID: known.Process.PID(), Ports: claim.Ports[name], Restarts: known.Restarts, Changed: known.Changes,
		LastError: cmp.Or(known.Problem, known.LastError), Orphan: known.Orphan, Disabled: declared != nil && !declared.Enabled,
		Lazy: declared != nil && declared.Lazy, Pinned: known.Pinned, LeasedBy: known.Holders, Waiting: known.Activity, Reason: known.Reason,
		Container: known.Process.ContainerID, StartedAt: known.LaunchedAt, ReadyAt: known.ReadyAt, tree: known.Process.Keeper,
	}
	if known.Deferred != "" {
		service.Waiting = "a restart waits for " + known.Deferred
	}
	service.backingOff = known.State == services.Restarting && known.Replacing && service.PID == 0 &&
		known.Activity != "" && known.Deferred == "" && known.Problem == ""
	if service.Container != "" {
		service.tree, _ = proc.Identify(known.Process.Program.PID)
	}
	if !known.State.Idle() && known.Ports != nil {
		service.Ports = known.Ports // the config may have moved on
	}
	if service.Ports == nil {
		service.Ports = map[string]int{}
	}
	service.URL = urlOf(service.Ports)
	return service
}

// urlOf gives the address of the main port, if there is one.
func urlOf(ports map[string]int) string {
	if name := resolve.MainPort(ports); name != "" {
		return fmt.Sprintf("http://localhost:%d", ports[name])
	}
	return ""
}

func activeIn(view client.View) []string {
	return slices.DeleteFunc(config.Keys(view.Services), func(name string) bool { return !view.Services[name].State.Active() })
}
