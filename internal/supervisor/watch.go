package supervisor

import (
	"context"
	"errors"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/sys/watch"
)

// watching asks whether a member is stale each time that its files change.
type watching struct {
	stopWatcher context.CancelFunc
	// A new watch may come from the very job that the last one is running, so only
	// the end of all watching cancels jobs.
	jobs       context.Context
	cancelJobs context.CancelFunc
}

// watch carries out a machine.Watch. It needs mu.
func (s *supervisor) watch(m *member, e machine.Watch) {
	if m.watching == nil {
		jobs, cancelJobs := context.WithCancel(s.life)
		m.watching = &watching{func() {}, jobs, cancelJobs}
	}
	m.watching.stopWatcher()
	if e.Spec == nil {
		m.watching.cancelJobs()
		m.watching = nil
		return
	}
	jobs := m.watching.jobs
	ctx, cancel := context.WithCancel(jobs)
	m.watching.stopWatcher = cancel
	go func() {
		err := s.restartOnChange(ctx, jobs, m, *e.Spec, e.Since)
		if ctx.Err() == nil {
			s.post(machine.WatchFailed{Service: m.name, Spec: e.Spec, Cause: err.Error()})
		}
	}()
}

// restartOnChange returns only with an error.
func (s *supervisor) restartOnChange(ctx, jobs context.Context, m *member, spec watch.Spec, since time.Time) error {
	watcher, err := watch.StartSince(spec, since)
	if err != nil {
		return err
	}
	defer watcher.Close()
	guard := watch.LoopGuard{Debounce: spec.Debounce}
	var failed time.Time // when the last job began, if it failed
	for {
		busyUntil := time.Now()
		changed, err := s.nextChange(ctx, m, watcher, failed)
		if err != nil {
			return err
		}
		if err := guard.Observe(changed, busyUntil); err != nil {
			s.post(machine.RestartEnded{Service: m.name, Cause: firstLine(err, s.masker(nil)), Once: errors.Is(err, watch.ErrLoop)})
			continue
		}
		failed = time.Now()
		if s.restartFor(jobs, m, changed) == nil {
			failed = time.Time{}
		}
	}
}

// restartFor runs the job that replaces a member if it is stale, and reports how that went.
func (s *supervisor) restartFor(ctx context.Context, m *member, changed []string) error {
	job := client.Job{Reason: client.Trigger(s.stack.Root, changed), Replace: client.IfStale, Changed: changed}
	s.post(machine.RestartEnded{Service: m.name}) // what went wrong before was about older files
	m.note(job.Reason)
	m.orders.flush() // it may have yet to be given its first spec
	caller := m.Snapshot().Spec.Caller
	job.Profile = caller.Profile
	err := s.runJob(ctx, machine.OpenJob{Watched: m.name}, job, caller.Env)
	if ctx.Err() == nil {
		s.post(machine.RestartEnded{Service: m.name, Cause: firstLine(err, s.masker([]string{m.name}))})
	}
	return err
}

// nextChange waits for the watcher. While a restart that began at failed is still
// owed, a change to the config counts too, since the fault may lie there.
func (s *supervisor) nextChange(ctx context.Context, m *member, watcher *watch.Watcher, failed time.Time) ([]string, error) {
	if failed.IsZero() {
		return watcher.Next(ctx)
	}
	spec := resolve.ConfigWatch(s.stack.Root, s.settings.applied.Load().config, read(s, (*machine.State).Profile))
	configs, err := watch.StartSince(spec, failed)
	if err != nil {
		return watcher.Next(ctx)
	}
	defer func() { go configs.Close() }() // the kernel takes its time
	either, interrupt := context.WithCancel(ctx)
	defer interrupt()
	edited := make(chan []string, 1)
	go func() {
		changed, err := configs.Next(either)
		if err == nil && read(s, func(state *machine.State) string { return state.Problem(m.name) }) != "" {
			edited <- changed
			interrupt()
		}
	}()
	changed, err := watcher.Next(either)
	if err != nil && len(edited) > 0 && ctx.Err() == nil {
		return <-edited, nil
	}
	return changed, err
}
