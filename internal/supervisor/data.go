package supervisor

import (
	"fmt"
	"path/filepath"

	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/statefile"
)

// OnceDir holds the marks of a stack's `once` tasks.
func OnceDir(stack slots.Stack) string { return filepath.Join(stack.Dir(), "once") }

// TasksDir holds the stamps and locks of tasks that are the stack's own.
func TasksDir(stack slots.Stack) string { return filepath.Join(stack.Dir(), "tasks") }

// CopyMarker exists while a stack's data is an unfinished copy of another's.
func CopyMarker(stack slots.Stack) string { return filepath.Join(stack.Dir(), "copying") }

// removeData deletes the data of a stack with nothing running and no volumes.
// What vouches for the data goes before it.
func removeData(stack slots.Stack) error {
	paths := []string{OnceDir(stack), filepath.Join(TasksDir(stack), "stamps"), stack.DataDir(), host.VolumeState(stack), CopyMarker(stack)}
	for _, path := range paths {
		if err := statefile.RemoveAll(path); err != nil {
			return fmt.Errorf("cannot delete the stack's data: %w", err)
		}
	}
	return nil
}
