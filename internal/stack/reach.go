package stack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor"
	"devctl/runner"
	"devctl/services"
	"devctl/services/host"
)

// A launch is how far a walk has got with one service. Its nodes are visited in
// turn, but a task that needs only the spawn may look meanwhile.
type launch struct {
	spec    *services.Spec
	asked   bool
	arrival supervisor.Arrival
	stage   atomic.Int32
	arrived bool // as far as the plan needs it
}

func (l *launch) reached() services.Stage { return services.Stage(l.stage.Load()) }

// Reach implements runner.Stack.
func (w *walk) Reach(ctx context.Context, visit runner.Visit) (runner.Arrival, error) {
	if w.plan.Nodes[visit.Name].Kind == runner.RecipeNode {
		return w.fetch(ctx, visit)
	}
	service := w.plan.Targets[visit.Name].Name
	l := w.launch[service]
	if l.spec == nil {
		if err := w.specify(ctx, service, visit); err != nil {
			if !w.dry && ctx.Err() == nil { // nobody may be watching this client
				host.New(w.stack.Stack, service).Note("cannot start: " + err.Error())
			}
			return runner.Arrival{}, runner.Contained{Err: err}
		}
	}
	if w.dry {
		return w.foresee(l.spec)
	}
	if w.restart.includes(service) {
		if err := w.restart.stop(ctx, w); err != nil {
			return runner.Arrival{}, err
		}
	}

	visit.Progress("")
	needed := w.plan.Stages[service]
	for _, stage := range w.stagesOf(visit.Name, service) {
		if stage > needed {
			return runner.Arrival{Already: visit.Name != service, Detail: "not waited for", Identity: fmt.Sprint(l.spec.Digest)}, nil
		}
		if err := w.bring(ctx, l, stage, visit); err != nil {
			l.arrived = false
			return runner.Arrival{}, err
		}
		if l.arrived = stage >= min(needed, services.Ready); stage == services.Spawned {
			visit.Started()
		}
	}
	arrival := runner.Arrival{Already: l.arrival.Reused, Identity: fmt.Sprint(l.spec.Digest)}
	if l.arrival.Reused {
		arrival.Detail = "already up"
	} else if l.arrival.Restart != "" && visit.Name == service {
		arrival.Detail = "restarted: " + l.arrival.Restart
	}
	return arrival, nil
}

// stagesOf lists what a service's node, or one of its hooks', waits for in turn.
func (w *walk) stagesOf(node, service string) []services.Stage {
	switch {
	case node == plan.HookNode(service, services.PreStart):
		return []services.Stage{services.Prepared}
	case node == plan.HookNode(service, services.PostStart):
		return []services.Stage{services.Complete}
	case w.plan.SpawnAwaited[service] || w.plan.Stages[service] < services.Ready:
		return []services.Stage{services.Spawned, services.Ready}
	}
	return []services.Stage{services.Ready} // each is a request, with the whole spec
}

func (w *walk) bring(ctx context.Context, l *launch, stage services.Stage, visit runner.Visit) error {
	bringing := supervisor.Bringing{Spec: l.spec, Stage: stage, Continued: l.asked}
	if w.restart.includes(l.spec.Name) {
		bringing.Since, bringing.Reason = w.restart.since, w.restart.reason
	} else {
		bringing.AsItIs = w.restart != nil
	}
	if !l.asked {
		bringing.Displaced = w.displaced(l.spec)
	}
	arrival, err := w.client.Bring(ctx, bringing, func(p supervisor.Progress) { visit.Progress(p.Text) })
	if !l.asked {
		l.asked, l.arrival = true, arrival
		w.warnOfUnset(l)
	}
	if err == nil {
		l.stage.Store(int32(stage))
	}
	return err
}

// warnOfUnset is for a reused service that lacks a shared variable which it would
// get today. That doesn't make it stale, or a test would restart the database for
// a variable that only others read.
func (w *walk) warnOfUnset(l *launch) {
	name := l.spec.Name
	var variables, late []string
	for _, variable := range config.Keys(l.arrival.Unset) {
		service := l.arrival.Unset[variable]
		if l.spec.Unset[variable] == "" && !slices.Contains(w.resolver.Config.Graph.Reach([]string{service}, nil), name) {
			variables, late = append(variables, variable), append(late, service)
		}
	}
	if len(variables) > 0 {
		late = slices.Compact(slices.Sorted(slices.Values(late)))
		w.console.warn(fmt.Sprintf("%s runs without %s, as it started before %s; to mend that: `devctl up %s`, then `devctl restart %[1]s`",
			name, strings.Join(variables, ", "), strings.Join(late, ", "), strings.Join(late, " ")))
	}
}

// specify resolves a service, now that all that it depends on is done.
func (w *walk) specify(ctx context.Context, service string, visit runner.Visit) error {
	spec, err := w.resolver.Service(ctx, w.mode(), w.target(service))
	if err != nil {
		return err
	}
	if spec.Digest, err = w.resolver.Digest(service); err != nil {
		return err
	}
	for _, task := range w.plan.TasksBehind(service) {
		if w.plan.Nodes[task].Sourced {
			spec.Digest[services.BuiltLabel+task] = visit.Result(task)
		}
	}
	spec.Needs = slices.Sorted(slices.Values(w.plan.NearestServices(service)))
	if spec.Container != nil {
		if err := w.place(ctx, spec.Container); err != nil {
			return err
		}
	}
	w.launch[service].spec = spec
	return nil
}

// foresee is Reach for a dry run.
func (w *walk) foresee(spec *services.Spec) (runner.Arrival, error) {
	view, err := w.view()
	arrival := runner.Arrival{Identity: fmt.Sprint(spec.Digest)}
	if running := view.Services[spec.Name]; !running.State.Active() {
		arrival.Detail = "it is not running"
	} else if arrival.Detail = supervisor.Changed(append(spec.Digest.Changes(running.Digest), imageChanges(spec, running)...)); arrival.Detail == "" {
		arrival.Already, arrival.Detail = true, "already up"
	}
	return arrival, err
}

func (w *walk) fetch(ctx context.Context, visit runner.Visit) (runner.Arrival, error) {
	if w.mode() == resolve.Preview {
		return runner.Arrival{}, nil
	}
	visit.Progress("")
	if _, err := w.resolver.Outputs(ctx, visit.Name); err != nil {
		// The report names the recipe already.
		cause := strings.TrimLeft(strings.TrimPrefix(err.Error(), "recipe "+visit.Name), ": ")
		return runner.Arrival{}, runner.Contained{Err: errors.New(cause)}
	}
	return runner.Arrival{}, nil
}
