package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/trace"
)

// A RunRequest asks for tasks to run.
type RunRequest struct {
	Goals     []string // names, each followed by its params as name=value
	Args      []string // for the last goal
	Overrides map[string]string
	Jobs      int // 0: one for each CPU

	KeepGoing bool
	Force     bool
	Dry       bool
	Keep      bool // leave the services up
	Isolated  bool
	NoDeps    bool // only the goals and their steps
	Audit     bool // trace the tasks, and report the files that they use and don't declare
	Yes       bool // to every task's question

	// Affected, if set, is a git ref: only the goals that changes since the merge base with it can reach are run.
	Affected string

	// Watch, if set, makes it run again after each change until ctx ends, and is
	// told how each round went.
	Watch func(Outcome, error)
}

// Run runs tasks, with the services that they need up for as long. If a node
// fails, the error is a *runner.Report.
func (s *Stack) Run(ctx context.Context, request RunRequest, console Console) (Outcome, error) {
	switch {
	case request.Isolated && request.Keep:
		return Outcome{}, Usagef("--isolated removes the stack that --keep would leave up; use --instance NAME with --keep")
	case request.Dry && request.Watch != nil:
		return Outcome{}, Usagef("--watch has nothing to wait for with -n")
	case request.Affected != "" && request.Watch != nil:
		return Outcome{}, Usagef("--affected would drop goals that a later change reaches; --watch alone reruns only what is stale")
	case request.Audit && request.Dry:
		return Outcome{}, Usagef("--audit has nothing to trace with -n")
	case request.Audit && trace.Supported() != nil:
		return Outcome{}, Usagef("cannot audit: %w", trace.Supported())
	case request.Isolated:
		return s.runIsolated(ctx, request, console)
	}
	w, err := s.planRun(ctx, request, console)
	if err != nil {
		return Outcome{}, err
	}
	if request.Watch != nil {
		return Outcome{}, s.runWatching(ctx, w, request)
	}
	outcome, err := w.run(ctx)
	return outcome, w.finish(err)
}

func (s *Stack) planRun(ctx context.Context, request RunRequest, console Console) (*walk, error) {
	resolver, groups, err := s.readGoalsOrDefault(request.Goals)
	if err != nil {
		return nil, err
	}
	if len(groups) == 0 {
		return nil, Usagef("name a task to run, or set default_task; `devctl list` shows them")
	}
	var names []string
	for _, goal := range slices.Concat(groups...) {
		if resolver.Config().Services[goal.Name] != nil {
			return nil, Usagef("cannot run %s: it is a service; `devctl up %[1]s` starts it", goal.Name)
		}
		names = append(names, goal.Name)
	}
	overrides := resolve.InheritOverrides(s.environ, request.Overrides)
	resolver = resolver.WithOverrides(overrides)
	wanted := plan.Request{Groups: groups, NoDependencies: request.NoDeps, HasArgs: len(request.Args) > 0}
	p, err := plan.New(ctx, resolver, wanted)
	if err != nil {
		return nil, err
	}
	args, err := placeArgs(resolver.Config(), p, len(groups[len(groups)-1]), request.Args)
	if err != nil {
		return nil, err
	}
	var reaches []Reach
	if request.Affected != "" {
		if p, reaches, err = s.planAffected(ctx, resolver, &wanted, p, request.Affected); err != nil {
			return nil, err
		}
	}
	p, referred, err := s.planReferred(ctx, resolver, wanted, p, console)
	if err != nil {
		return nil, err
	}
	return s.newWalk(resolver, p, walkOptions{
		command: "devctl run " + strings.Join(names[:min(len(names), 3)], " "), jobs: max(request.Jobs, 0),
		dry: request.Dry, force: request.Force || request.Audit, audit: request.Audit, keepGoing: request.KeepGoing, pin: request.Keep,
		args: args, taskOverrides: overrides, yes: request.Yes, reaches: reaches, noDependencies: request.NoDeps, referred: referred,
	}, console), nil
}

// placeArgs gives the arguments to the plan's last n goals, by node.
func placeArgs(cfg *config.Config, p *plan.Plan, n int, args []string) (map[string][]string, error) {
	if len(args) == 0 {
		return nil, nil
	}
	placed := map[string][]string{}
	for _, name := range p.Goals[len(p.Goals)-n:] {
		task := cfg.Tasks[p.Tasks[name].Name]
		if command := task.Command; !task.Runs() || task.Builds != nil {
			return nil, Usagef("%s has no command to take the arguments after --; name the task that they are for", name)
		} else if task.Container == nil && !command.Shape().TakesArgs() {
			return nil, Usagef(`%s would drop the arguments after --; put "$@" in its script (%s)`, name, command.Place.Position())
		}
		placed[name] = args
		for _, node := range p.Tasks[name].Combinations {
			placed[node] = args
		}
	}
	return placed, nil
}

// runIsolated runs in an instance that lasts only as long.
func (s *Stack) runIsolated(ctx context.Context, request RunRequest, console Console) (Outcome, error) {
	throwaway := *s
	throwaway.isolatedFrom = s.Instance
	var err error
	if throwaway.Stack, err = slots.Identify(s.Home, s.Root, "tmp-"+strings.ToLower(rand.Text()[:8])); err != nil {
		return Outcome{}, err
	}
	request.Isolated = false
	if request.Dry {
		return throwaway.Run(ctx, request, console)
	}
	if ctx.Err() != nil { // from this look on, signals are caught, and the instance gets removed
		return Outcome{}, context.Cause(ctx)
	}
	self := proc.Self()
	if err := throwaway.MarkThrowaway(self.PID, self.Start); err != nil {
		return Outcome{}, err
	}
	outcome, err := throwaway.Run(ctx, request, console)
	if failure := remove(context.WithoutCancel(ctx), throwaway.Stack, true, console); failure != nil {
		err = errors.Join(err, fmt.Errorf("cannot remove the instance %s: %w", throwaway.Instance, failure))
	}
	return outcome, err
}
