package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/internal/doctor"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/watch"
)

// An examination is one look at a stack whose config loads.
type examination struct {
	*doctor.Report
	stack    *Stack
	resolver *resolve.Resolver
	view     client.View
	nodes    []string // the enabled tasks, and the services that a bare `up` starts
	services []string
}

// Doctor looks for what would keep a stack from running. It needs no supervisor,
// claims nothing and runs none of the config's commands. Without a config that
// loads, it still checks the machine.
func Doctor(ctx context.Context, o Options) (*doctor.Report, error) {
	home, err := slots.Home()
	if err != nil {
		return nil, err
	}
	report := &doctor.Report{}
	report.CheckHome(home)
	s, err := Open(ctx, o)
	if errors.Is(err, config.ErrNotFound) {
		report.Explain(doctor.Config, doctor.Error, err.Error(), "")
	} else if err != nil {
		return nil, err
	} else if err := s.examine(ctx, report); err != nil {
		return nil, err
	}
	if proc, ok := os.DirFS("/proc").(fs.ReadLinkFS); ok && runtime.GOOS == "linux" {
		report.CheckInotify(proc, os.Getuid())
	}
	if !report.Failed(doctor.State) {
		checkStaleStacks(ctx, report)
	}
	return report, context.Cause(ctx)
}

func (s *Stack) examine(ctx context.Context, report *doctor.Report) error {
	validation, err := s.Validate(false)
	if err != nil {
		return err
	}
	for _, problem := range validation.Errors {
		report.Explain(doctor.Config, doctor.Error, problem.Error(), "correct it there")
	}
	for _, problem := range validation.Warnings {
		report.Explain(doctor.Config, doctor.Warning, problem.Error(), "correct it there")
	}
	report.Pass(doctor.Config, filepath.Join(s.Root, config.FileName)+" is valid")
	e := &examination{Report: report, stack: s}
	if e.resolver, _ = s.resolver(); e.resolver == nil { // Validate has said why
		return nil
	}
	cfg := e.resolver.Config()
	if err := s.checkProfile(cfg); err != nil {
		report.Explain(doctor.Config, doctor.Error, err.Error(), "")
	}
	e.services = slices.DeleteFunc(config.Keys(cfg.Services), func(name string) bool { return !e.resolver.InProfile(name) || !cfg.Services[name].Enabled })
	e.nodes = append(slices.DeleteFunc(config.Keys(cfg.Tasks), func(name string) bool { return !cfg.Tasks[name].Enabled }), e.services...)
	claiming := e.resolver
	e.resolver = withAnyPorts(claiming)
	e.checkPrograms(ctx)
	e.checkRequirements(ctx)
	e.resolver = claiming
	if report.Failed(doctor.State) { // the rest would only repeat that
		return nil
	}
	var unreachable error
	e.view, unreachable = s.client().View(ctx)
	e.checkPorts()
	e.checkEngines(ctx)
	e.checkServices(ctx, unreachable)
	e.checkWatches(ctx)
	return nil
}

func (e *examination) checkPorts() {
	if len(e.services) == 0 {
		return
	}
	claim, err := e.resolver.Claim()
	if err != nil {
		e.Explain(doctor.Ports, doctor.Error, err.Error(), "see what holds the slots with `devctl instances`")
		return
	}
	contested, fine := map[string]bool{}, []string{}
	for _, conflict := range claim.Conflicts {
		if contested[conflict.Service] = true; slices.Contains(e.services, conflict.Service) || conflict.Service == config.ProxyName {
			e.Explain(doctor.Ports, doctor.Error, strings.Trim(conflict.Service, "()")+": "+conflict.Reason, "change the port in devctl.local.toml")
		}
	}
	look := func(name string, ports map[string]int, singleton string) {
		if conflict := host.FindConflict(e.stack.Stack, ports, singleton); conflict != nil {
			explanation := conflict.Explain(e.stack.Stack)
			cut := strings.LastIndex(explanation, "; ") // the holder's command line may have one too
			e.Add(doctor.Ports, doctor.Error, strings.Trim(name, "()")+": "+explanation[:cut], explanation[cut+2:])
		}
	}
	for _, name := range append(slices.Clip(e.services), config.ProxyName) {
		service := e.resolver.Config().Services[name]
		vacant := !contested[name] && (service != nil && e.view.Services[name].State.Idle() || service == nil && e.view.ProxyPort == 0)
		for _, port := range slices.Sorted(maps.Values(claim.Ports[name])) {
			if fine = append(fine, fmt.Sprint(port)); vacant {
				look(name, map[string]int{"": port}, "")
			}
		}
		if vacant && service != nil {
			look(name, nil, service.Singleton)
		}
	}
	if slot := fmt.Sprint("slot ", claim.Slot); len(fine) > 0 {
		if claim.Reason != "" {
			slot += " (" + claim.Reason + ")"
		}
		e.Pass(doctor.Ports, slot+": nothing else holds "+few(fine))
	}
}

func (e *examination) checkEngines(ctx context.Context) {
	users := map[string][]string{}
	for _, name := range e.services {
		if container := e.resolver.Config().Services[name].Container; container != nil {
			users[container.Engine] = append(users[container.Engine], name)
		}
	}
	reached := &engines{stack: e.stack}
	defer reached.close()
	for _, kind := range config.Keys(users) {
		if engine, err := reached.find(ctx, kind); err != nil {
			e.Explain(doctor.Engine, doctor.Error, few(users[kind])+": "+err.Error(), "start Podman or Docker")
		} else {
			e.Pass(doctor.Engine, engine.Address().Kind+" answers, for "+few(users[kind]))
		}
	}
}

func (e *examination) checkServices(ctx context.Context, unreachable error) {
	if unreachable != nil {
		e.Explain(doctor.Services, doctor.Error, unreachable.Error(), "run `devctl down`, then `devctl up`")
		return
	}
	var running []string
	for _, service := range e.stack.examineStack(ctx, e.resolver, e.view).Services {
		switch name := service.Name; {
		case service.State == services.Failed:
			cause, _, _ := strings.Cut(service.LastError, "\n")
			e.Add(doctor.Services, doctor.Warning, name+" failed: "+cmp.Or(cause, "no cause is recorded"), "see `devctl logs "+name+"`, then `devctl up "+name+"`")
		case !service.State.Active():
		case service.Orphan:
			e.Add(doctor.Services, doctor.Warning, name+" runs, but the config no longer has it", "run `devctl stop "+name+"`")
		case service.Health == services.Unhealthy:
			e.Add(doctor.Services, doctor.Warning, name+" is unhealthy", "see `devctl logs "+name+"`, then `devctl restart "+name+"`")
		case service.RestartRequired:
			e.Add(doctor.Services, doctor.Warning, name+" runs with an older config: "+few(service.Changed)+" changed", "run `devctl up "+name+"`")
		default:
			running = append(running, name)
		}
	}
	if len(running) > 0 && e.view.Supervisor.PID == 0 {
		e.Add(doctor.Services, doctor.Warning, "the supervisor is gone, so nothing checks or restarts "+few(running), "run `devctl up`, which takes them over")
	} else if len(running) > 0 {
		e.Pass(doctor.Services, "running: "+few(running))
	}
}

// checkWatches sets up, for a moment, all that `up` would add: nothing else tells
// whether the limits leave room for it.
func (e *examination) checkWatches(ctx context.Context) {
	for _, name := range e.services {
		if !e.resolver.Config().Services[name].Watch.Enabled || !e.view.Services[name].State.Idle() {
			continue
		}
		spec, _ := e.resolver.Service(ctx, resolve.Preview, resolve.Target{Name: name})
		if spec == nil { // another check has said why
			continue
		}
		if watcher, err := watch.Start(*spec.Watch); err != nil {
			e.Explain(doctor.Watching, doctor.Error, name+": "+err.Error(), "narrow its watch.paths")
		} else {
			defer watcher.Close()
		}
	}
}

func checkStaleStacks(ctx context.Context, report *doctor.Report) {
	stale, err := Prune(ctx, true, false, Console{})
	if err != nil {
		report.Explain(doctor.Stacks, doctor.Error, err.Error(), "see `devctl instances`")
	}
	for _, entry := range stale {
		message := fmt.Sprintf("instance %s of %s is stale: %s", entry.Name, entry.Root, entry.Stale)
		if len(entry.Running) > 0 {
			message += ", and it still runs " + few(entry.Running)
		}
		report.Add(doctor.Stacks, doctor.Warning, message, "run `devctl instances prune`")
	}
	report.Pass(doctor.Stacks, "none is stale")
}

// few lists the first names, and counts the rest.
func few(names []string) string {
	const shown = 6
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
