package runner

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"devctl/shell"
	"devctl/sys/proc"
	"devctl/sys/prose"
	"devctl/sys/redact"
)

// An Executor is where a task's commands run.
type Executor interface {
	// Execute runs a job to its end. A status other than 0 is an ExitError. If ctx
	// ends first, it ends all that the job started, and returns the cause.
	Execute(ctx context.Context, job shell.Job, signals *Signals) error
}

// Host is the Executor for this machine.
type Host struct {
	// Ledger, if set, records what is started, in case this process is killed.
	Ledger *proc.Ledger
}

// Execute implements Executor.
func (h Host) Execute(ctx context.Context, job shell.Job, signals *Signals) error {
	return Supervise(ctx, recorded(job, h.Ledger), signals)
}

// recorded returns a job whose processes go in a ledger too. That may be nil.
func recorded(job shell.Job, ledger *proc.Ledger) shell.Job {
	if ledger == nil {
		return job
	}
	started := job.Started
	job.Env = append(slices.Clip(job.Env), ledger.Env())
	job.Started = func(id proc.ID) {
		ledger.Add(id)
		if started != nil {
			started(id)
		}
	}
	return job
}

// attempt runs a task's command, and then its cleanup.
func (u *unit) attempt(ctx context.Context, reason string, ledger *proc.Ledger) error {
	if info, err := os.Stat(u.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("its folder %s doesn't exist", u.Dir)
	}
	if share := u.turn.run.Budget; share != nil {
		release, err := share.Take(ctx, u.turn.name, func(holders []string) {
			u.turn.Waiting("waiting for a free processor, behind " + cmp.Or(prose.List(holders, 3), "this run's other tasks"))
		})
		if err != nil {
			return err
		}
		defer release()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if u.Services != nil {
		release, err := u.Services.Hold(ctx, cancel)
		if err != nil {
			return err
		}
		defer release()
	}
	if u.Timeout > 0 {
		timer := time.AfterFunc(u.Timeout, func() { cancel(timeout(u.Timeout)) })
		defer timer.Stop()
	}

	run, name := u.turn.run, u.turn.name
	job := recorded(shell.Job{Name: name, Command: u.Command, Args: u.Args, Dir: u.Dir, Env: u.Env, Redact: u.Redact}, ledger)
	for _, named := range u.ledgers {
		job = recorded(job, named)
	}
	u.turn.Progress(reason)
	streams := u.connect(&job, cancel)
	defer streams.close()
	if u.log != nil {
		u.log.tee(&job)
	}

	err := u.executor().Execute(ctx, job, run.Signals)
	streams.flush()
	err = cmp.Or(err, streams.failed())
	if err == nil && u.Services != nil {
		err = u.Services.Confirm(ctx)
	}
	if u.Cleanup.IsZero() {
		return err
	}
	cleanupErr := redact.Error(u.cleanUp(ctx, job), u.Redact)
	streams.flush()
	if cleanupErr != nil && err != nil {
		u.turn.Warn("its cleanup failed too: %v", cleanupErr)
	} else if cleanupErr != nil {
		return fmt.Errorf("cleanup: %w", cleanupErr)
	}
	return err
}
