package stack

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/sys/prose"
	"devctl/sys/watch"
)

// A rerun is `run --watch`. It makes a new walk for each round, so that it follows
// the config too.
type rerun struct {
	request RunRequest
	holder  *walk // the round whose session holds the services between rounds
	watcher *watch.Watcher
	watched watch.Spec
	guard   watch.LoopGuard
}

func (s *Stack) runWatching(ctx context.Context, first *walk, request RunRequest) error {
	r := &rerun{request: request, holder: first}
	err := r.round(ctx, first)
	request.Force, request.Yes = false, true // later rounds do only what is stale, and ask nothing
	for err == nil {
		var changed []string
		if changed, err = r.awaitChange(ctx); err != nil {
			break
		}
		first.console.note(client.Trigger(s.Root, changed))
		if next, failure := s.planRun(ctx, request, first.console); failure != nil {
			request.Watch(Outcome{}, failure)
			first.console.note("watching for that to be mended")
		} else {
			err = r.round(ctx, next)
		}
	}
	if r.watcher != nil {
		r.watcher.Close()
	}
	return r.holder.finish(err)
}

// round watches from before the walk, so that a change during it causes one more.
func (r *rerun) round(ctx context.Context, w *walk) error {
	spec, subject := w.watchSpec()
	if !reflect.DeepEqual(spec, r.watched) {
		watcher, err := watch.Start(spec)
		if err != nil {
			return err
		}
		if r.watcher != nil {
			r.watcher.Close()
		}
		r.watcher, r.watched, r.guard.Debounce = watcher, spec, spec.Debounce
	}
	outcome, err := w.run(ctx)
	if _, unanswered := errors.AsType[UnconfirmedError](err); unanswered {
		return err
	}
	if w != r.holder {
		spent := w
		if w.session.opened || err == nil {
			spent, r.holder = r.holder, w
		}
		err = spent.finish(err)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	r.request.Watch(outcome, err)
	w.console.note("watching " + subject)
	return nil
}

func (r *rerun) awaitChange(ctx context.Context) ([]string, error) {
	busyUntil := time.Now()
	changed, err := r.watcher.Next(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, err
	}
	return changed, r.guard.Observe(changed, busyUntil)
}

// watchSpec selects the sources of the plan's tasks and services, all in the folder
// of a goal that has none, and the config. subject says which, in the user's words.
func (w *walk) watchSpec() (spec watch.Spec, subject string) {
	var goals []resolve.Target
	for _, node := range config.Keys(w.plan.Tasks) {
		if task := w.plan.Tasks[node]; len(task.Params) > 0 && task.Combinations == nil {
			goals = append(goals, w.taskTarget(task))
		}
	}
	cfg, tasks, resolver := w.config, w.plan.TaskNames(), resolve.New(w.config, w.inputs)
	spec = resolver.TaskWatch(tasks, goals...)
	unsourced := func(name string) bool { return len(cfg.Tasks[name].Sources) == 0 && cfg.Tasks[name].Each == "" }
	sourced := slices.DeleteFunc(tasks, unsourced)
	used := w.plan.ServiceNames()
	for _, names := range w.referred {
		used = append(used, names...)
	}
	for _, name := range sortedSet(used) {
		if sources := resolver.Sources(name); sources != nil {
			spec.Include, spec.Folders = append(spec.Include, sources.Include...), append(spec.Folders, sources.Folders...)
			sourced = append(sourced, name)
		}
	}
	subject = "the sources of " + prose.List(sourced, 5)
	for _, name := range w.commandsOfGoals() {
		if unsourced(name) {
			spec.Folders = append(spec.Folders, resolver.WholeFolder(cfg.Tasks[name].FixedDir()))
			subject = "every file, since " + name + " has no sources"
		}
	}
	spec.Include = append(spec.Include, resolve.ConfigWatch(w.stack.Root, cfg, w.inputs.Profile).Include...)
	return spec, subject
}

// commandsOfGoals names the goals, the tasks that a goal with no command stands
// for, and the builds before them that always run.
func (w *walk) commandsOfGoals() (names []string) {
	isGroup := func(node string) bool { return w.plan.Tasks[node] != nil && w.plan.Tasks[node].Group }
	groups := slices.DeleteFunc(slices.Clone(w.plan.Goals), func(goal string) bool { return !isGroup(goal) })
	asked := slices.Concat(w.plan.Goals, w.plan.Graph.Reach(groups, isGroup))
	for _, node := range w.plan.Graph.Names() {
		if task := w.plan.Tasks[node]; task != nil && !task.Group && (task.Builds || slices.Contains(asked, node)) {
			names = append(names, task.Name)
		}
	}
	return names
}
