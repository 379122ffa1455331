package stack

import (
	"context"
	"slices"

	"devctl/services/keeper"
	"devctl/services/logs"
)

// Logs calls each for the lines that a query selects; its Services may be aliases,
// or tasks.
// It needs no supervisor, and works while the config is broken.
func (s *Stack) Logs(ctx context.Context, query logs.Query, each func(logs.Line) error) error {
	tasks, err := s.tasksAmong(query.Services)
	if err != nil {
		return err
	} else if tasks != nil {
		return s.taskLogs(tasks, query, each)
	}
	if query.Services, err = s.LogNames(query.Services); err != nil {
		return err
	}
	return keeper.Logs(s.Stack).Read(ctx, query, each)
}

// LogNames gives the full names of tasks, or of services, which may have left the config.
func (s *Stack) LogNames(words []string) ([]string, error) {
	if tasks, err := s.tasksAmong(words); err != nil || tasks != nil {
		return tasks, err
	}
	logged, err := s.Logged()
	if err != nil || s.from == "" && !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(logged, word) }) {
		return words, err
	}
	return s.knownServices(words, logged, "show the log of")
}

// Logged lists the services that have a log.
func (s *Stack) Logged() ([]string, error) { return keeper.Logs(s.Stack).Services() }

// LogsEnd is the position after all that has been logged so far.
func (s *Stack) LogsEnd() (logs.Cursor, error) { return keeper.Logs(s.Stack).End() }
