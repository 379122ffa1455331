package stack

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/internal/credentials/requires"
	"devctl/internal/doctor"
	"devctl/internal/plan/resolve"
)

// lacks gathers what is missing, each thing once with all the nodes that miss it.
type lacks map[lack][]string

type lack struct {
	status     doctor.Status
	cause, fix string
}

// check tests one need. Package requires words a failure as "cause (fix)".
func (l lacks) check(status doctor.Status, need requires.Needs, node *config.Node, env []string) {
	if err := need.Check(node.WorkDir(), env); err != nil {
		found := lack{status, err.Error(), "provide it"}
		if cut := strings.LastIndex(found.cause, " ("); cut > 0 && strings.HasSuffix(found.cause, ")") {
			found.cause, found.fix = found.cause[:cut], found.cause[cut+2:len(found.cause)-1]
		}
		if status == doctor.Warning {
			found.fix += ", unless a step before it makes it"
		}
		l[found] = append(l[found], node.Name)
	}
}

func (l lacks) report(report *doctor.Report, check doctor.Check) {
	lines := map[string]lack{}
	for found, nodes := range l {
		slices.Sort(nodes)
		lines[few(slices.Compact(nodes))+": "+found.cause] = found
	}
	for _, message := range config.Keys(lines) {
		report.Add(check, lines[message].status, message, lines[message].fix)
	}
}

// hostEnvironment gives the variables of a node's commands on the host. It is nil if
// a dotenv file is at fault, which Validate reports.
func (e *examination) hostEnvironment(ctx context.Context, name string) []string {
	env, _ := e.resolver.HostEnvironment(ctx, name)
	return env.Pairs
}

// hostCommands lists what a node runs on the host, and of those, what its own
// earlier commands may have prepared for.
func hostCommands(cfg *config.Config, name string) (first, later []config.Command) {
	service := cfg.Services[name]
	if service == nil {
		return []config.Command{cfg.Tasks[name].Command}, []config.Command{cfg.Tasks[name].Cleanup}
	}
	later = []config.Command{service.Shutdown.Command, service.Restart.Drain}
	for _, hook := range service.Hooks.All() {
		if hook.Env["PATH"] != nil {
			continue
		}
		if hook == service.Hooks.PreStart {
			first = append(first, hook.Command)
		} else {
			later = append(later, hook.Command)
		}
	}
	if service.Container != nil {
		return first, later
	} else if service.Hooks.PreStart != nil {
		return first, append(later, service.Command, service.Health.Command)
	}
	return []config.Command{service.Command, service.Health.Command}, later
}

func (e *examination) checkPrograms(ctx context.Context) {
	cfg, missing, wanted := e.resolver.Config(), lacks{}, map[string]bool{}
	for _, name := range e.nodes {
		node, env := cfg.Node(name), e.hostEnvironment(ctx, name)
		prepared := len(node.Dependencies) > 0 // by a task, or by a service's hooks
		if _, err := os.Stat(node.WorkDir()); err != nil && !prepared {
			found := lack{doctor.Error, fmt.Sprintf("the folder %s does not exist", cfg.Display(node.WorkDir())), "create it, or correct dir"}
			missing[found] = append(missing[found], name)
			continue
		}
		ownFolders := len(node.Path)+len(node.Place.Scope.Path)+len(cfg.Top.Path) > 0
		first, later := hostCommands(cfg, name)
		for i, command := range slices.Concat(first, later) {
			for _, program := range doctor.ProgramsOf(command) {
				status, mayBeMade := doctor.Error, prepared || i >= len(first)
				if env == nil || mayBeMade && strings.ContainsAny(program, `/\`) || slices.Contains(node.Requires.Commands, program) {
					continue
				} else if mayBeMade && ownFolders {
					status = doctor.Warning
				}
				wanted[program] = true
				missing.check(status, requires.Needs{Commands: []string{program}}, node, env)
			}
		}
	}
	if missing.report(e.Report, doctor.Programs); len(wanted) > 0 {
		e.Pass(doctor.Programs, "found "+few(config.Keys(wanted)))
	}
}

func (e *examination) checkRequirements(ctx context.Context) {
	missing, checked := lacks{}, []string{}
	for _, name := range e.nodes {
		node := e.resolver.Config().Node(name)
		needs := requires.Needs(node.Requires)
		if len(node.EnvFrom) > 0 {
			needs.Env = nil // a plugin may set them, and none is run here
		}
		if env := e.hostEnvironment(ctx, name); !needs.IsZero() && env != nil {
			checked = append(checked, name)
			for _, need := range singly(needs) {
				missing.check(doctor.Error, need, node, env)
			}
			if needs.Check(node.WorkDir(), env) != nil {
				continue
			}
		}
		if err := e.resolver.Check(resolve.Target{Name: name}); err != nil && len(config.ProblemsIn(err)) == 0 {
			e.Explain(doctor.Requirements, doctor.Error, name+": "+err.Error(), "see `devctl plan "+name+"`")
		}
		for _, path := range e.absentBinds(ctx, name) {
			found := lack{doctor.Error, fmt.Sprintf("the mounted path %s does not exist", e.resolver.Config().Display(path)), "create it, or depend on a task that does"}
			missing[found] = append(missing[found], name)
		}
	}
	if missing.report(e.Report, doctor.Requirements); len(checked) > 0 {
		e.Pass(doctor.Requirements, "met for "+few(checked))
	}
}

// absentBinds lists what a container binds from the host that isn't there, and that
// nothing before it could make.
func (e *examination) absentBinds(ctx context.Context, name string) (paths []string) {
	service := e.resolver.Config().Services[name]
	if service == nil || service.Container == nil || len(service.Dependencies) > 0 || service.Hooks.PreStart != nil {
		return nil
	}
	spec, _ := e.resolver.Service(ctx, resolve.Preview, resolve.Target{Name: name})
	if spec == nil { // another check has said why
		return nil
	}
	for _, mount := range spec.Container.Mounts {
		if _, err := os.Stat(mount.Source); mount.Kind == mounts.Bind && os.IsNotExist(err) && mount.Source != e.stack.DataDir() {
			paths = append(paths, mount.Source)
		}
	}
	return paths
}

func singly(all requires.Needs) []requires.Needs {
	each := []requires.Needs{{Identity: all.Identity}}
	for name := range slices.Chunk(all.Env, 1) {
		each = append(each, requires.Needs{Env: name})
	}
	for name := range slices.Chunk(all.Commands, 1) {
		each = append(each, requires.Needs{Commands: name})
	}
	for name := range slices.Chunk(all.Files, 1) {
		each = append(each, requires.Needs{Files: name})
	}
	return each
}
