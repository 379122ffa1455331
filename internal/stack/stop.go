package stack

import (
	"context"
	"errors"

	"devctl/internal/config"
	"devctl/internal/supervisor/client"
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

// Down stops everything, ends the supervisor and frees the slot. With volumes it
// deletes the stack's data too. It works while the config is broken.
func (s *Stack) Down(ctx context.Context, volumes bool, console Console) (Stopped, error) {
	var unsearched error
	if volumes {
		unsearched = s.findVolumes(ctx)
	}
	if !client.Stoppable(s.Stack) && (!volumes || !s.Used()) {
		return Stopped{}, unsearched
	}
	stopped, err := s.client().Down(ctx, volumes, console.stopping)
	return stopped, errors.Join(err, unsearched)
}

// Used reports whether anything has ever run in the stack.
func (s *Stack) Used() bool { return hasFiles(s.Dir()) }
