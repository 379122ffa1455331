package client

import (
	"context"
	"errors"
	"testing"

	"devctl/slots"
)

func TestAViewThatComesTooLateGivesTheCause(t *testing.T) {
	late := errors.New("timed out")
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(late)
	client := Client{Stack: slots.Stack{Home: t.TempDir(), ID: "absent"}}
	if _, err := client.View(ctx); !errors.Is(err, late) {
		t.Errorf("got %v, want %v", err, late)
	}
}
