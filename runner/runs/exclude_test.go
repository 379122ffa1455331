package runs

import (
	"context"
	"errors"
	"testing"
	"time"

	"devctl/internal/testenv"
	"devctl/sys/proc"
)

func TestExcludeGivesUpOnARunThatGoesOn(t *testing.T) {
	dir := t.TempDir()
	ledger := Begin(dir)
	defer ledger.Close()
	testenv.Must(t, Enter(t.Context(), dir, ledger, nil))
	_, err := Exclude(t.Context(), dir, 0, func(Run) {})
	if busy, _ := errors.AsType[BusyError](err); busy.Owner != proc.Self() {
		t.Fatalf("got %v", err)
	}
}

func TestExcludeWaitsForARunAndThenKeepsOthersOut(t *testing.T) {
	dir := t.TempDir()
	first, second := Begin(dir), Begin(dir)
	defer second.Close()
	testenv.Must(t, Enter(t.Context(), dir, first, nil))
	unlock, err := Exclude(t.Context(), dir, time.Minute, func(Run) { first.Close() })
	testenv.Must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := Enter(ctx, dir, second, cancel); err == nil || len(List(dir)) > 0 {
		t.Fatalf("a run got in: %v", err)
	}
	testenv.Must(t, Enter(t.Context(), dir, second, unlock))
	if len(List(dir)) != 1 {
		t.Errorf("on record: %v", List(dir))
	}
}
