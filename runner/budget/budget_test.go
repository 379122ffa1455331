package budget

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"devctl/sys/statefile"
)

func TestRunsShareTheSlotsAndEachHasOneOfItsOwn(t *testing.T) {
	dir := t.TempDir()
	first, second := Join(dir, 2), Join(dir, 2)
	defer first.Close()
	defer second.Close()
	take := func(s *Share, task string) func() {
		release, err := s.Take(t.Context(), task, func([]string) { t.Errorf("%s waits", task) })
		if err != nil {
			t.Fatal(err)
		}
		return release
	}
	defer take(first, "own")()
	defer take(first, "lint")()
	releaseTest := take(first, "test")
	defer take(second, "nested")()

	var holders []string
	release, err := second.Take(t.Context(), "late", func(tasks []string) {
		holders = tasks
		releaseTest()
	})
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	if want := []string{fmt.Sprintf("lint (pid %d)", os.Getpid()), fmt.Sprintf("test (pid %d)", os.Getpid())}; !slices.Equal(holders, want) {
		t.Errorf("it waited for %q, want %q", holders, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	if _, err := second.Take(ctx, "cancelled", func([]string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("with no slot free, the error is %v", err)
	}
}

func TestASlotIsNeverPutDownToItsLastHolder(t *testing.T) {
	dir := t.TempDir()
	first, second := Join(dir, 1), Join(dir, 1)
	defer first.Close()
	defer second.Close()
	first.trySlots("earlier")()
	if !statefile.TryHold(first.slots[0].lock) || second.trySlots("late") != nil {
		t.Fatal("the slot is not first's")
	}
	if holders, named := second.holders(); named {
		t.Errorf("before its holder has written a name, it is put down to %q", holders)
	}
}
