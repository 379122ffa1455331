package supervisor

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/statefile"
)

// stop applies a Stop or a Close, and returns once what it stops is gone and on record.
func (s *supervisor) stop(ctx context.Context, event machine.Event, progress func(client.Progress)) (client.Stopped, error) {
	answer := s.ask(ctx, event, progress)
	_ = s.save() // a full disk must not make a stop fail
	return answer.Stopped, answer.Err
}

// finishDown waits for a Down that has begun, and then clears the stack. Nothing
// cancels it.
func (s *supervisor) finishDown(down *caller, volumes bool) (client.Stopped, error) {
	answer := s.wait(context.Background(), down)
	if answer.Err != nil {
		return answer.Stopped, answer.Err
	}
	s.settings.close()
	var survivors []error
	for _, m := range s.allMembers() {
		survivors = append(survivors, m.host.Clear())
	}
	if err := errors.Join(survivors...); err != nil {
		s.post(machine.Cleared{Survivors: true})
		return answer.Stopped, fmt.Errorf("%w\nthe stack keeps its slot", err)
	}
	err := s.vacate(volumes)
	s.post(machine.Cleared{})
	return answer.Stopped, err
}

// vacate frees what a stack with nothing running still holds. It frees the slot
// even if an engine is out of reach, since what is left there publishes no port.
func (s *supervisor) vacate(volumes bool) error {
	err := host.ClearEngines(s.stack, volumes)
	if volumes && err == nil {
		err = removeData(s.stack)
	}
	return errors.Join(err, s.stack.Release())
}

// removeData deletes the data of a stack with nothing running and no volumes.
// What vouches for the data goes before it.
func removeData(stack slots.Stack) error {
	stamps := filepath.Join(client.TasksDir(stack), "stamps")
	for _, path := range []string{client.OnceDir(stack), stamps, stack.DataDir(), host.VolumeState(stack), client.CopyMarker(stack)} {
		if err := statefile.RemoveAll(path); err != nil {
			return fmt.Errorf("cannot delete the stack's data: %w", err)
		}
	}
	return nil
}
