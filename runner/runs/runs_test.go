package runs

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"devctl/sys/proc"
)

const idleVariable = "RUNS_TEST_IDLE"

func TestMain(m *testing.M) {
	if os.Getenv(idleVariable) != "" {
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

// idle starts a process that lasts until end, or the end of the test.
func idle(t *testing.T) (id proc.ID, end func()) {
	t.Helper()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), idleVariable+"=1")
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		id, err = proc.Identify(cmd.Process.Pid)
	}
	if err != nil {
		t.Fatal(err)
	}
	end = func() { stdin.Close(); _ = cmd.Wait() }
	t.Cleanup(end)
	return id, end
}

func TestARunIsListedFromItsFirstTaskToItsEnd(t *testing.T) {
	dir := t.TempDir()
	ledger := Begin(dir)
	if runs := List(dir); len(runs) > 0 {
		t.Errorf("before any task: %v", runs)
	}
	task, _ := idle(t)
	ledger.Add(task)
	if err := os.WriteFile(filepath.Join(folder(dir), "stray"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if runs := List(dir); len(runs) != 1 || runs[0].Owner != proc.Self() {
		t.Errorf("during a task: %v", runs)
	}
	if ledger.Close(); len(List(dir)) > 0 {
		t.Errorf("after the run: %v", List(dir))
	}
}

func TestOnlyTheTasksOfADeadOwnerAreEnded(t *testing.T) {
	dir := t.TempDir()
	owner, endOwner := idle(t)
	abandoned, _ := idle(t)
	ours, _ := idle(t)
	proc.NewLedger(filepath.Join(folder(dir), fmt.Sprintf(nameFormat, owner.PID, owner.Start, "salt"))).Add(abandoned)
	ledger := Begin(dir)
	defer ledger.Close()
	ledger.Add(ours)
	for _, want := range []int{0, 1, 0} {
		if ended, err := EndAbandoned(t.Context(), dir); ended != want || err != nil {
			t.Fatalf("ended %d, want %d; the error is %v", ended, want, err)
		}
		endOwner()
	}
	if abandoned.Alive() || !ours.Alive() {
		t.Errorf("alive: the dead owner's task %t, and ours %t", abandoned.Alive(), ours.Alive())
	}
}
