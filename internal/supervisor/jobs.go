package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/machine"
	"devctl/sys/env"
	"devctl/sys/exactjson"
	"devctl/sys/proc"
)

// jobGrace is how long a cancelled job gets to end its tasks and clean up.
const jobGrace = 15 * time.Second

// runJob starts a client for a job, and returns when that has exited. open says
// which services it is for. Cancelling ctx ends it.
func (s *supervisor) runJob(ctx context.Context, open machine.OpenJob, job client.Job, environment env.List) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	open.Session = rand.Text()
	opened := s.ask(context.Background(), open, nil)
	if opened.Err != nil {
		return opened.Err
	}
	defer s.post(machine.Close{Session: open.Session})

	job.Stack, job.Session, job.Services = s.stack, open.Session, opened.Services
	order, err := exactjson.Marshal(job)
	if err != nil {
		return err
	}
	cmd, err := proc.Daemon(environment.With("DEVCTL_HOME", s.stack.Home), client.JobRole, s.stack.ID)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.WaitDelay = &complaint, time.Second
	if err := cmd.Start(); err != nil {
		return err
	}
	process, _ := proc.Identify(cmd.Process.Pid) // if it is gone already, Wait says how
	s.post(machine.JobStarted{Session: open.Session, Client: process})
	defer context.AfterFunc(ctx, func() { endJob(process) })()
	// It gets its order only once it is on record, so that a successor knows of it.
	_ = s.save()
	_, _ = stdin.Write(order)
	stdin.Close()
	if err := cmd.Wait(); err != nil {
		return errors.New(cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return nil
}

func endJob(process proc.ID) {
	if process.AskToEnd() != nil {
		_ = process.Kill()
	}
	reapJob(process)
}

// reapJob kills a job's client, unless it exits within its grace.
func reapJob(process proc.ID) {
	ctx, cancel := context.WithTimeout(context.Background(), jobGrace)
	defer cancel()
	if process.Wait(ctx) != nil {
		_ = process.Kill()
	}
}

// firstLine is what a status has room for of a failure; "" for nil. It masks
// before it cuts, since a secret may have several lines.
func firstLine(err error, mask func(string) string) string {
	if err == nil {
		return ""
	}
	line, _, _ := strings.Cut(mask(err.Error()), "\n")
	return line
}
