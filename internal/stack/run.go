package stack

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"devctl/slots"
	"devctl/sys/proc"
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
	case request.Isolated:
		return s.runIsolated(ctx, request, console)
	}
	w, err := s.planRun(request, console)
	if err != nil {
		return Outcome{}, err
	}
	if request.Watch != nil {
		return Outcome{}, s.runWatching(ctx, w, request)
	}
	outcome, err := w.run(ctx)
	return outcome, w.finish(err)
}

func (s *Stack) planRun(request RunRequest, console Console) (*walk, error) {
	resolver, groups, err := s.readGoals(request.Goals)
	if err != nil {
		return nil, err
	}
	if len(groups) == 0 {
		return nil, Usagef("name a task to run; `devctl list` shows them")
	}
	var names []string
	for _, goal := range slices.Concat(groups...) {
		if names = append(names, goal.Name); resolver.Config.Services[goal.Name] != nil {
			return nil, Usagef("cannot run %s: it is a service; `devctl up %[1]s` starts it", goal.Name)
		}
	}
	w, err := s.newWalk(resolver, groups, "devctl run "+strings.Join(names[:min(len(names), 3)], " "), console)
	if err != nil {
		return nil, err
	}
	w.dry, w.force, w.keepGoing, w.pin, w.taskOverrides = request.Dry, request.Force, request.KeepGoing, request.Keep, request.Overrides
	if request.Jobs > 0 {
		w.jobs = request.Jobs
	}
	if len(request.Args) == 0 {
		return w, nil
	}
	for _, name := range w.plan.Goals[len(w.plan.Goals)-len(groups[len(groups)-1]):] {
		command := resolver.Config.Tasks[w.plan.Targets[name].Name].Command
		if command.IsZero() {
			return nil, Usagef("%s has no command to take the arguments after --; name the task that they are for", name)
		} else if !command.Shape().TakesArgs() {
			return nil, Usagef(`%s would drop the arguments after --; put "$@" in its script (%s)`, name, command.Place.Position())
		}
		w.plan.Nodes[name].Args = request.Args
	}
	return w, nil
}

// runIsolated runs in an instance that lasts only as long.
func (s *Stack) runIsolated(ctx context.Context, request RunRequest, console Console) (Outcome, error) {
	throwaway := *s
	var err error
	if throwaway.Stack, err = slots.Identify(s.Home, s.Root, "tmp-"+strings.ToLower(rand.Text()[:8])); err != nil {
		return Outcome{}, err
	}
	if request.Isolated = false; request.Dry {
		return throwaway.Run(ctx, request, console)
	}
	if ctx.Err() != nil { // from this look on, signals are caught, and the instance gets removed
		return Outcome{}, context.Cause(ctx)
	}
	self := proc.Self()
	if err := throwaway.MarkThrowaway(self.PID, self.Start); err != nil {
		return Outcome{}, err
	}
	// Should this process be killed, prune finds its tasks by the ledger's marker.
	ledger := proc.NewLedger(isolatedLedger(throwaway.Stack))
	ledger.Add(self)
	throwaway.caller = append(slices.Clip(s.caller), ledger.Env())
	outcome, err := throwaway.Run(ctx, request, console)
	ledger.Close()
	if failure := remove(context.WithoutCancel(ctx), throwaway.Stack, true, console); failure != nil {
		err = errors.Join(err, fmt.Errorf("cannot remove the instance %s: %w", throwaway.Instance, failure))
	}
	return outcome, err
}
