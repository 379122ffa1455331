package stack

import (
	"context"
	"errors"
	"fmt"

	"devctl/internal/config"
	"devctl/internal/supervisor/client"
	"devctl/runner/runs"
	"devctl/services/host"
	"devctl/services/keeper"
)

// Stopped says what a stop did.
type Stopped = client.Stopped

// Stop stops the services named, or all, dependents first. With cascade it takes
// their dependents too. It works while the config is broken.
func (s *Stack) Stop(ctx context.Context, words []string, cascade bool, console Console) (Stopped, error) {
	view, err := s.client().View(ctx)
	if err != nil {
		return Stopped{}, err
	}
	names, err := s.knownServices(words, config.Keys(view.Services), "stop")
	if err != nil || !client.Stoppable(s.Stack) {
		return Stopped{}, err
	}
	stopped, err := s.client().Stop(ctx, client.Stopping{Services: names, Cascade: cascade}, console.stopping)
	if err != nil {
		return stopped, err
	}
	return stopped, keeper.EndStranded(s.Stack)
}

// Down stops everything, the tasks of killed runs included, ends the supervisor and
// frees the slot. With volumes it then deletes the stack's data, once no task runs.
// It works while the config is broken.
func (s *Stack) Down(ctx context.Context, volumes bool, console Console) (stopped Stopped, err error) {
	ended, leftover := runs.EndAbandoned(ctx, s.Dir())
	if ended > 0 {
		console.note(fmt.Sprintf("ended what a killed run had left running (processes: %d)", ended))
	}
	if leftover != nil {
		leftover = fmt.Errorf("cannot end what a killed run left running: %w", leftover)
	}
	if client.Stoppable(s.Stack) {
		stopped, err = s.client().Down(ctx, false, console.stopping)
	} else { // tasks in containers need no supervisor
		err = host.ClearEngines(s.Stack, false)
	}
	err = errors.Join(err, leftover)
	if err != nil || !volumes {
		return stopped, err
	}
	unsearched := s.findVolumes(ctx)
	if !s.Used() {
		return stopped, unsearched
	}
	return stopped, errors.Join(s.deleteData(ctx, console), unsearched)
}

// deleteData is for a stack that is down. No stop hook is left to run, so none can
// be waiting to start a task.
func (s *Stack) deleteData(ctx context.Context, console Console) error {
	unlock, err := excludeRuns(ctx, s.Stack, console)
	if err != nil {
		return fmt.Errorf("the stack is down, but its data is kept: %w", err)
	}
	defer unlock()
	_, err = s.client().Down(ctx, true, console.stopping)
	return err
}

// Used reports whether anything has ever run in the stack.
func (s *Stack) Used() bool { return hasFiles(s.Dir()) }
