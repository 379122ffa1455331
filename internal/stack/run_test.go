package stack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"devctl/slots"
)

// Signals are caught only from the first look at the context. One that came
// between making the instance and that look would leave the instance behind.
func TestAnIsolatedRunLooksAtItsContextBeforeItWrites(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	s := &Stack{life: t.Context(), Stack: slots.Stack{Home: home, Root: t.TempDir()}}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Run(ctx, RunRequest{Goals: []string{"test"}, Isolated: true}, Console{}); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	if _, err := os.Stat(home); err == nil {
		t.Error("it wrote to the home")
	}
}
