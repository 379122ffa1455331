package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"devctl/shell"
	"devctl/sys/proc"
)

// execute runs a task's command, and then its cleanup.
func (r *Runner) execute(ctx context.Context, u unit, task *Task, reason string, ledger *proc.Ledger) error {
	if info, err := os.Stat(task.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("its folder %s doesn't exist", task.Dir)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	release, err := r.Stack.Use(ctx, u.node, cancel)
	if err != nil {
		return err
	}
	defer release()
	if task.Timeout > 0 {
		timer := time.AfterFunc(task.Timeout, func() { cancel(fmt.Errorf("timed out after %v (timeout_seconds)", task.Timeout)) })
		defer timer.Stop()
	}

	job := shell.Job{Name: u.name, Command: task.Command, Args: u.Args, Dir: task.Dir, Env: task.Env, Redact: task.Redact}
	if ledger != nil {
		job.Env, job.Started = append(slices.Clip(job.Env), ledger.Env()), ledger.Add
	}
	r.emit(u.name, TaskNode, Running, reason)
	flush := func() {}
	if r.Terminal && (u.Interactive || r.Jobs == 1 || u.file == "" && r.alone[u.node]) {
		defer r.Observer.Lend(u.name)()
		Connect(&job)
	} else {
		stdout, stderr := &lineWriter{observer: r.Observer, node: u.name}, &lineWriter{observer: r.Observer, node: u.name, stderr: true}
		job.Stdout, job.Stderr = stdout, stderr
		flush = func() { stdout.flush(); stderr.flush() }
	}

	err = Supervise(ctx, job, r.Signals)
	flush()
	if task.Cleanup.IsZero() {
		return err
	}
	job.Command, job.Args = task.Cleanup, nil
	cleanupErr := Supervise(context.WithoutCancel(ctx), job, r.Signals)
	flush()
	if cleanupErr != nil && err != nil {
		r.emit(u.name, TaskNode, Warning, "its cleanup failed too: "+cleanupErr.Error())
	} else if cleanupErr != nil {
		return fmt.Errorf("cleanup: %w", cleanupErr)
	}
	return err
}
