package supervisor

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"devctl/internal/plan/resolve"
	"devctl/runner/fresh"
	"devctl/services"
	"devctl/sys/prose"
	"devctl/sys/watch"
)

// watching restarts a member when its files change. It goes on across restarts
// and after a crash, which the next save may well mend.
type watching struct {
	spec   watch.Spec
	cancel context.CancelFunc
}

// watch makes a member's watching what spec asks for; nil ends it.
func (s *supervisor) watch(m *member, spec *services.Spec) {
	wanted := spec != nil && spec.Watch != nil
	if m.watch != nil && wanted && reflect.DeepEqual(m.watch.spec, *spec.Watch) {
		return
	}
	if m.watch != nil {
		m.watch.cancel()
	}
	if m.watch = nil; !wanted {
		return
	}
	ctx, cancel := context.WithCancel(s.life)
	m.watch = &watching{*spec.Watch, cancel}
	// A new spec may come from the very job that the old watching is running, so
	// only the end of all watching cancels a job.
	jobs, cancelJobs := context.WithCancel(s.life)
	context.AfterFunc(ctx, func() {
		_ = s.until(s.life, func() bool { return m.watch == nil })
		cancelJobs()
	})
	mine, since := m.watch, s.readSince(m, spec)
	go func() {
		if err := s.restartOnChange(ctx, jobs, m, *spec.Watch, since); ctx.Err() == nil {
			s.abandonWatch(m, mine, err)
		}
	}()
}

// readSince gives the time from which a launch may have missed a save. Where
// tasks build it, that is when its client began.
func (s *supervisor) readSince(m *member, spec *services.Spec) time.Time {
	if now := m.Snapshot(); now.State.Active() {
		return now.LaunchedAt // it is an earlier supervisor's
	}
	since := time.Now()
	built := slices.ContainsFunc(spec.Fingerprint.Sources, func(part fresh.Part) bool { return part.Path != services.SourcesPart })
	for _, other := range s.sessions {
		if built && other.Leases[m.name] && other.began.Before(since) {
			since = other.began
		}
	}
	return since
}

// abandonWatch says why a member's files aren't watched. Its next launch tries again.
func (s *supervisor) abandonWatch(m *member, failed *watching, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.watch == failed {
		s.watch(m, nil)
		m.problem = "its files are not being watched: " + err.Error()
		m.host.Note(m.problem)
		s.changed()
	}
}

func (s *supervisor) restartOnChange(ctx, jobs context.Context, m *member, spec watch.Spec, since time.Time) error {
	watcher, err := watch.StartSince(spec, since)
	if err != nil {
		return err
	}
	defer watcher.Close()
	guard := watch.LoopGuard{Debounce: spec.Debounce}
	var failed time.Time // when the last job began, if it failed
	for busyUntil := time.Now(); ; busyUntil = time.Now() {
		changed, err := s.nextChange(ctx, m, watcher, failed)
		if err != nil {
			return err
		}
		if err := guard.Observe(changed, busyUntil); err != nil {
			s.report(m, err)
			continue
		}
		now, began := m.Snapshot(), time.Now()
		job := Job{Services: []string{m.name}, Profile: now.Spec.Caller.Profile, Reason: Trigger(s.stack.Root, changed), Replace: IfStale}
		s.report(m, nil) // what went wrong before was about older files
		m.host.Note(job.Reason)
		if err = s.runJob(jobs, job, now.Spec.Caller.Env); jobs.Err() == nil {
			s.report(m, err)
		}
		if failed = (time.Time{}); err != nil {
			failed = began
		}
	}
}

// nextChange waits for the watcher. While a restart that began at failed is still
// owed, a change to the config counts too, since the fault may lie there.
func (s *supervisor) nextChange(ctx context.Context, m *member, watcher *watch.Watcher, failed time.Time) ([]string, error) {
	if failed.IsZero() {
		return watcher.Next(ctx)
	}
	s.mu.Lock()
	spec := resolve.ConfigWatch(s.stack.Root, s.settings.config, s.profile)
	s.mu.Unlock()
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
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil && m.problem != "" {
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

// Trigger words a watcher's changed files.
func Trigger(root string, changed []string) string {
	first := changed[0]
	if relative, err := filepath.Rel(root, first); err == nil {
		first = filepath.ToSlash(relative)
	}
	return first + prose.More(len(changed)-1) + " changed"
}
