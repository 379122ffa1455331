package stack

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/services"
	"devctl/services/host"
	"devctl/sys/proc"
)

// A serviceVisitor takes one service through the stages that a walk needs. Its
// nodes are visited in turn, so only its atomic fields are used concurrently.
type serviceVisitor struct {
	*plan.Service
	visitors *visitors
	policy   client.Replace
	needed   services.Stage
	tasks    []string // the nodes before it, with no service in between
	opaque   []string // the declared names of those that run only when it is stale

	spec       *services.Spec // nil until its first node's turn
	reason     string         // why a running launch won't do
	wasRunning bool           // when it was compared
	ensured    bool           // the supervisor has been asked for it
	arrival    client.Arrival
	arrived    bool         // it got as far as the plan needs
	reached    atomic.Int32 // a services.Stage

	outdated   atomic.Bool // a task has ended since it was compared, and may have changed its files
	refreshing sync.Mutex
	noting     sync.Once // of its sources before a build

	// In a preview.
	preview *comparison
	unbuilt []string // the tasks with sources before it that would run
}

func (v *visitors) newService(planned *plan.Service) *serviceVisitor {
	w := v.walk
	s := &serviceVisitor{Service: planned, visitors: v, policy: w.policy(planned.Name), needed: planned.Needed, tasks: w.plan.TasksBehind(planned.Name)}
	s.opaque = v.resolver.OpaqueTasks(planned.Name)
	if s.needed == services.Complete && w.calledByHookOf(planned.Name) {
		s.needed = services.Ready // as for `devctl run seed` in post_start, which can't wait for itself
	}
	return s
}

func (w *walk) calledByHookOf(service string) bool {
	if w.stack.environ.Get("DEVCTL_SERVICE") != service {
		return false
	}
	view, _ := w.found()
	return view.Services[service].State.Active() && proc.Self().Descends(view.Supervisor)
}

// A serviceNode is one step of a service's start: the service, or a hook.
type serviceNode struct {
	service *serviceVisitor
	step    plan.Step
}

func (n serviceNode) Traits() runner.Traits { return runner.Traits{Kind: n.step.Kind} }

func (n serviceNode) isHook() bool { return n.step.Node != n.service.Name }

func (n serviceNode) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	s := n.service
	if s.spec == nil {
		if err := s.prepare(ctx, turn); err != nil {
			return runner.Result{}, err
		}
	}
	turn.Progress("")
	for _, stage := range n.step.Stages {
		if stage > s.needed {
			result := n.result(turn, n.isHook())
			result.Detail = "not waited for"
			return result, nil
		}
		err := s.ensure(ctx, turn, stage)
		s.arrived = err == nil && stage >= min(s.needed, services.Ready)
		if err != nil {
			return runner.Result{}, err
		}
		if stage == services.Spawned {
			turn.Started()
		}
	}
	result := n.result(turn, s.arrival.Reused)
	if s.arrival.Reused {
		result.Detail = "already up"
	} else if s.arrival.Restart != "" && !n.isHook() {
		result.Detail = "restarted: " + s.arrival.Restart
	}
	return result, nil
}

func (n serviceNode) result(turn runner.Turn, skipped bool) runner.Result {
	state := runner.Done
	if skipped {
		state = runner.Skipped
	}
	return passOn(turn, state)
}

func (n serviceNode) Preview(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	s := n.service
	if s.preview == nil {
		view, err := s.visitors.walk.found()
		if err != nil {
			return runner.Result{}, err
		}
		compared, err := s.compare(ctx, turn.Commands(), view.Services[s.Name], s.results(turn))
		if err != nil {
			return runner.Result{}, runner.Contained{Err: err}
		}
		s.preview = &compared
		s.unbuilt = slices.DeleteFunc(slices.Clone(s.tasks), func(task string) bool {
			return !s.visitors.walk.plan.Tasks[task].Sourced || turn.ResultOf(task).Pending != task || s.followsBuild(task)
		})
	}
	result := passOn(turn, runner.WouldRun)
	switch {
	case !s.preview.running:
		result.Detail = "it is not running"
	case len(s.preview.changes) > 0:
		result.Detail, result.Restart = s.preview.reason(), !n.isHook()
	case result.Pending != "" && !n.isHook():
		result.State, result.Detail = runner.Skipped, fmt.Sprintf("already up, but what %s builds may restart it", result.Pending)
	default:
		result.State, result.Detail = runner.Skipped, "already up"
	}
	return result, nil
}

// prepare resolves the service, now that all that it depends on is done.
func (s *serviceVisitor) prepare(ctx context.Context, turn runner.Turn) error {
	w := s.visitors.walk
	err := s.resolve(ctx, turn)
	if err == nil && s.reason != "" && s.policy == client.IfStale {
		ran, failure := s.catchUp(ctx, turn)
		if failure != nil {
			return failure
		} else if ran {
			err = s.resolve(ctx, turn)
		}
	}
	if err != nil {
		if ctx.Err() == nil { // nobody may be watching this client
			host.Note(w.stack.Stack, s.Name, "cannot start: "+err.Error())
		}
		return runner.Contained{Err: err}
	}
	s.beforePreStart(turn)
	if w.restart == nil || s.policy == client.Keep {
		return nil
	}
	if s.policy == client.Always || s.reason != "" {
		s.reason = w.restart.Reason
	}
	if i := slices.IndexFunc(w.plan.Builds, turn.Failed); i >= 0 {
		return fmt.Errorf("it is left as it was, since %s failed", w.plan.Builds[i])
	}
	return nil
}

func (s *serviceVisitor) resolve(ctx context.Context, turn runner.Turn) error {
	spec, compared, err := s.current(ctx, turn)
	if err == nil {
		s.spec, s.reason, s.wasRunning = spec, compared.reason(), compared.running
	}
	return err
}

// current gives the spec that a launch would have now, and how the running one differs.
func (s *serviceVisitor) current(ctx context.Context, turn runner.Turn) (*services.Spec, comparison, error) {
	w := s.visitors.walk
	s.outdated.Store(false)
	spec, err := s.visitors.resolver.Service(ctx, resolve.Actual, w.serviceTarget(s.Name))
	if err != nil {
		return nil, comparison{}, err
	}
	spec.Needs = slices.Sorted(slices.Values(w.plan.NearestServices(s.Name)))
	if spec.Container != nil {
		engine, err := w.engines.find(ctx, spec.Container.Engine)
		if err != nil {
			return nil, comparison{}, err
		}
		spec.Container.Address, spec.Container.Build = engine.Address(), s.ownBuild().Name
	}
	view, err := w.session.client.View(ctx, s.Name)
	if err != nil {
		return nil, comparison{}, err
	}
	s.visitors.secrets.add(slices.Concat(spec.Secrets, view.Services[s.Name].Secrets))
	compared, err := s.compare(ctx, turn.Commands(), view.Services[s.Name], s.results(turn))
	if err != nil {
		return nil, comparison{}, err
	}
	spec.Fingerprint, spec.Sources = compared.now, compared.sources
	return spec, compared, nil
}

func (s *serviceVisitor) ensure(ctx context.Context, turn runner.Turn, stage services.Stage) error {
	w := s.visitors.walk
	request := client.Ensure{Spec: s.spec, Stage: stage, Replace: s.policy, Reason: s.reason}
	arrival, err := w.session.client.Ensure(ctx, request, func(p client.Progress) {
		if p.Stop {
			w.console.stopping(p)
		} else {
			turn.Progress(p.Text)
		}
	})
	if !s.ensured {
		s.ensured, s.arrival = true, arrival
	}
	if err == nil {
		s.reached.Store(int32(stage))
	}
	return err
}

// followsBuild reports whether a task comes after one that always runs and has
// outputs. A preview can then only say that it may be due.
func (s *serviceVisitor) followsBuild(task string) bool {
	p := s.visitors.walk.plan
	return slices.ContainsFunc(p.TasksBehind(task), func(earlier string) bool { return p.Tasks[earlier].Builds && !p.Tasks[earlier].Sourced })
}
