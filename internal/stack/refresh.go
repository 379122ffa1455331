package stack

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/services"
)

// A refreshing node is a task whose services are compared once more before it runs,
// if another task, such as a code generator, may have made them stale since their turn.
type refreshing struct {
	runner.Node
	visitors *visitors
	task     string
}

func (r refreshing) Visit(ctx context.Context, turn runner.Turn) (runner.Result, error) {
	p := r.visitors.walk.plan
	needed := p.ServicesBehind(r.task)
	for _, name := range p.ServiceNames() { // dependencies first
		if slices.Contains(needed, name) {
			if err := r.visitors.services[name].refresh(ctx, turn, r.task); err != nil {
				return runner.Result{}, err
			}
		}
	}
	built := r.visitors.beforeBuild(turn, r.task)
	result, err := r.Node.Visit(ctx, turn)
	if result.State == runner.Done {
		built()
	}
	for name, service := range r.visitors.services {
		// What a service's own users write is no reason to take their state from the next of them.
		if result.State != runner.Skipped && !slices.Contains(needed, name) {
			service.outdated.Store(true)
		}
	}
	return result, err
}

// refresh restarts the service for a task, if it has gone stale since its turn. It
// fails if that would lose what an earlier task did.
func (s *serviceVisitor) refresh(ctx context.Context, turn runner.Turn, task string) error {
	s.refreshing.Lock()
	defer s.refreshing.Unlock()
	reached := services.Stage(s.reached.Load())
	if !s.outdated.Load() || s.policy != client.IfStale || reached < services.Ready {
		return nil
	}
	w := s.visitors.walk
	spec, compared, err := s.current(ctx, turn)
	if err != nil || len(compared.changes) == 0 {
		return err
	}
	if s.seededFor(task) || len(s.opaque) > 0 {
		return fmt.Errorf("%s went stale during this run (%s), and restarting it would mean running a task twice; run again, and if a task made that change, have %[1]s depend on it", s.Name, compared.changes)
	}
	w.console.note(fmt.Sprintf("restarting %s for %s: %s", s.Name, task, compared.reason()))
	// A session decides once for each service, and doesn't wait for its own tasks.
	second := &session{client: client.Client{Stack: w.stack.Stack}, console: w.console}
	if _, err = second.open(ctx, w.opening(s.visitors.resolver, []string{s.Name})); err == nil {
		request := client.Ensure{Spec: spec, Stage: reached, Reason: compared.reason()}
		if spec.Prepared { // by its pre_start
			s.sourcesNow(turn)()
		}
		_, err = second.client.Ensure(ctx, request, func(p client.Progress) { turn.Waiting(s.Name + ": " + p.Text) })
	}
	if err = cmp.Or(err, second.close()); err != nil {
		return fmt.Errorf("cannot restart %s: %w", s.Name, err)
	}
	return nil
}

// seededFor reports whether a task needs another that has worked on the service.
func (s *serviceVisitor) seededFor(task string) bool {
	p := s.visitors.walk.plan
	return slices.ContainsFunc(p.Graph.Reach([]string{task}, nil), func(earlier string) bool {
		return p.Tasks[earlier] != nil && !p.Tasks[earlier].Group && slices.Contains(p.ServicesBehind(earlier), s.Name)
	})
}
