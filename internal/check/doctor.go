package check

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/stack"
	"devctl/slots"
	"devctl/sys/prose"
)

// mostNames is how many names a finding lists before it counts the rest.
const mostNames = 7

// Doctor looks for what would keep a stack from running. It needs no supervisor.
// Without a config that loads, it still checks the machine.
func Doctor(ctx context.Context, options stack.Options) (*Report, error) {
	home, err := slots.Home()
	if err != nil {
		return nil, err
	}
	report := &Report{}
	report.checkHome(home)
	s, err := stack.Open(ctx, options)
	if err == nil {
		err = report.checkStack(ctx, s)
	}
	if errors.Is(err, config.ErrNotFound) {
		report.addError(Config, "", err, "")
	} else if err != nil {
		return nil, err
	}
	if proc, ok := os.DirFS("/proc").(fs.ReadLinkFS); ok && runtime.GOOS == "linux" {
		report.checkInotify(proc, os.Getuid())
	}
	if !report.Failed(State) {
		report.checkStaleStacks(ctx)
	}
	return report, context.Cause(ctx)
}

func (r *Report) checkStack(ctx context.Context, s *stack.Stack) error {
	resolver, err := s.Resolver()
	if problems := config.ProblemsIn(err); len(problems) > 0 {
		r.addProblems(Error, problems)
		return nil
	} else if err != nil {
		return err
	}
	validation := validate(ctx, resolver, false)
	r.addProblems(Error, validation.Errors)
	r.addProblems(Warning, validation.Warnings)
	r.pass(Config, filepath.Join(s.Root, resolver.Config().Sources()[0])+" is valid")
	r.noteBorrowed(resolver.Config(), resolver.Profile())
	if err := s.CheckProfile(resolver.Config()); err != nil {
		r.addError(Config, "", err, "")
	}

	tasks, services := inUse(resolver)
	needs := needsCheck{r, withAnyPorts(resolver)}
	needs.checkPrograms(ctx, slices.Concat(tasks, services))
	needs.checkRequirements(ctx, slices.Concat(tasks, services))
	if r.Failed(State) { // the rest would only repeat that
		return nil
	}
	status, unreachable := s.Status(ctx)
	if unreachable != nil {
		status = &stack.Status{}
	}
	live := newLiveCheck(r, resolver.WithoutVars(), status, services)
	live.checkPorts()
	live.checkEngines(ctx)
	if unreachable != nil {
		r.addError(Services, "", unreachable, "run `devctl down`, then `devctl up`")
	}
	live.checkServices()
	live.checkWatches(ctx)
	return nil
}

// inUse lists the tasks that can run here, and the services that a bare `up` starts.
func inUse(resolver *resolve.Resolver) (tasks, services []string) {
	cfg := resolver.Config()
	for _, name := range config.Keys(cfg.Tasks) {
		if runsHere(cfg, name) {
			tasks = append(tasks, name)
		}
	}
	for _, name := range config.Keys(cfg.Services) {
		if cfg.Services[name].Enabled && resolver.InProfile(name) {
			services = append(services, name)
		}
	}
	return tasks, services
}

func (r *Report) checkStaleStacks(ctx context.Context) {
	stale, err := stack.Prune(ctx, true, false, stack.Console{})
	if err != nil {
		r.addError(Stacks, "", err, "see `devctl instances`")
	}
	for _, entry := range stale {
		message := fmt.Sprintf("instance %s of %s is stale: %s", entry.Name, entry.Root, entry.Stale)
		if len(entry.Running) > 0 {
			message += ", and it still runs " + prose.List(entry.Running, mostNames)
		}
		r.add(Stacks, Warning, message, "run `devctl instances prune`")
	}
	r.pass(Stacks, "none is stale")
}
