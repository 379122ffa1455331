package check

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"devctl/containers/mounts"
	"devctl/internal/config"
	"devctl/internal/credentials/requires"
	"devctl/internal/plan/resolve"
	"devctl/sys/prose"
)

// A needsCheck looks for what tasks and services need of the machine.
type needsCheck struct {
	*Report
	resolver *resolve.Resolver
}

// unmetNeeds gathers what is missing, each thing once with all the nodes that need it.
type unmetNeeds map[unmetNeed][]string

type unmetNeed struct {
	status     Status
	cause, fix string
}

func (u unmetNeeds) add(node string, need unmetNeed) { u[need] = append(u[need], node) }

// check adds those of a node's needs that are unmet, and reports whether all are met.
func (u unmetNeeds) check(status Status, needs requires.Needs, node *config.Node, env []string) bool {
	missing := needs.Missing(node.WorkDir(), env)
	for _, unmet := range missing {
		if status == Warning {
			unmet.Fix += ", unless a step before it makes it"
		}
		u.add(node.Name, unmetNeed{status, unmet.Cause, unmet.Fix})
	}
	return len(missing) == 0
}

func (u unmetNeeds) report(report *Report, check Check) {
	lines := map[string]unmetNeed{}
	for need, nodes := range u {
		slices.Sort(nodes)
		lines[prose.List(slices.Compact(nodes), mostNames)+": "+need.cause] = need
	}
	for _, message := range config.Keys(lines) {
		report.add(check, lines[message].status, message, lines[message].fix)
	}
}

// hostEnvironment gives the variables of a node's commands on the host. It is nil if
// a dotenv file is at fault, which Validate reports.
func (c needsCheck) hostEnvironment(ctx context.Context, name string) []string {
	env, _ := c.resolver.HostEnvironment(ctx, name)
	return env.Pairs
}

// hostCommands lists what a node runs on the host, and of those, what its own
// earlier commands may have prepared for.
func hostCommands(cfg *config.Config, name string) (first, later []config.Command) {
	service := cfg.Services[name]
	if service == nil && cfg.Tasks[name].Container != nil {
		return nil, nil
	} else if service == nil {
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

func (c needsCheck) checkPrograms(ctx context.Context, nodes []string) {
	cfg, missing, wanted := c.resolver.Config(), unmetNeeds{}, map[string]bool{}
	for _, name := range nodes {
		node, env := cfg.Node(name), c.hostEnvironment(ctx, name)
		prepared := len(node.Dependencies) > 0 // by a task, or by a service's hooks
		dir, task := node.WorkDir(), cfg.Tasks[name]
		varies := task != nil && strings.Contains(task.Dir, "$")
		if task != nil {
			dir = task.FixedDir()
			prepared = prepared || len(task.Steps) > 0 || task.Owner != nil
			if task.If.Given() || task.Owner != nil && task.Owner.If.Given() {
				continue // that may be what it asks about
			}
		}
		if _, err := os.Stat(dir); err != nil && !prepared {
			missing.add(name, unmetNeed{Error, fmt.Sprintf("the folder %s does not exist", cfg.Display(dir)), "create it, or correct dir"})
			continue
		}
		ownFolders := len(node.Path)+len(node.Place.Scope.Path)+len(cfg.Top.Path) > 0
		first, later := hostCommands(cfg, name)
		for i, command := range slices.Concat(first, later) {
			for _, program := range programsOf(command) {
				status, mayBeMade := Error, prepared || i >= len(first)
				if env == nil || (mayBeMade || varies) && strings.ContainsAny(program, `/\`) || slices.Contains(node.Requires.Commands, program) {
					continue
				} else if mayBeMade && ownFolders {
					status = Warning
				}
				wanted[program] = true
				missing.check(status, requires.Needs{Commands: []string{program}}, node, env)
			}
		}
	}
	missing.report(c.Report, Programs)
	if len(wanted) > 0 {
		c.pass(Programs, "found "+prose.List(config.Keys(wanted), mostNames))
	}
}

func (c needsCheck) checkRequirements(ctx context.Context, nodes []string) {
	missing, checked := unmetNeeds{}, []string{}
	for _, name := range nodes {
		node := c.resolver.Config().Node(name)
		needs := requires.Needs(node.Requires)
		if len(node.EnvFrom) > 0 {
			needs.Env = nil // a plugin may set them, and none is run here
		}
		if task := c.resolver.Config().Tasks[name]; task != nil && (task.Owner != nil || needsParams(task)) {
			continue // its owner is checked, or only a run can tell
		}
		if env := c.hostEnvironment(ctx, name); !needs.IsZero() && env != nil {
			checked = append(checked, name)
			if !missing.check(Error, needs, node, env) {
				continue
			}
		}
		if err := c.resolver.Check(resolve.Target{Name: name}); err != nil && len(config.ProblemsIn(err)) == 0 {
			c.addError(Requirements, name, err, "see `devctl plan "+name+"`")
		}
		for _, path := range c.absentBinds(ctx, name) {
			missing.add(name, unmetNeed{Error, fmt.Sprintf("the mounted path %s does not exist", c.resolver.Config().Display(path)), "create it, or depend on a task that does"})
		}
	}
	missing.report(c.Report, Requirements)
	if len(checked) > 0 {
		c.pass(Requirements, "met for "+prose.List(checked, mostNames))
	}
}

// needsParams reports whether what a task requires depends on the params of a run.
func needsParams(task *config.Task) bool {
	return strings.Contains(task.Dir, "$") && len(task.Requires.Files) > 0 ||
		slices.ContainsFunc(task.Requires.Env, func(name string) bool { return task.Params[name] != nil })
}

// absentBinds lists what a container binds from the host that isn't there, and that
// nothing before it could make.
func (c needsCheck) absentBinds(ctx context.Context, name string) (paths []string) {
	service := c.resolver.Config().Services[name]
	if service == nil || service.Container == nil || len(service.Dependencies) > 0 || service.Hooks.PreStart != nil {
		return nil
	}
	spec, _ := c.resolver.Service(ctx, resolve.Preview, resolve.Target{Name: name})
	if spec == nil { // another check has said why
		return nil
	}
	for _, mount := range spec.Container.Mounts {
		if _, err := os.Stat(mount.Source); mount.Kind == mounts.Bind && !mount.Create && os.IsNotExist(err) && mount.Source != c.resolver.Inputs().Stack.DataDir() {
			paths = append(paths, mount.Source)
		}
	}
	return paths
}
