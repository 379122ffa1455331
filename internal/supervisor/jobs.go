package supervisor

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/watch"
)

// JobRole is the argument, after "__", that makes the binary a client with no
// terminal. It reads a Job from stdin, and on failure writes why to stdout.
const JobRole = "job"

// jobGrace is how long a cancelled job gets to end its tasks and clean up.
const jobGrace = 15 * time.Second

// A Job is a restart that the supervisor has a client carry out, since tasks may
// have to run first.
type Job struct {
	Stack    slots.Stack
	Session  string
	Services []string
	Profile  string
	Reason   string
	// Replace is Always for a restart. A watch only prompts the question.
	Replace Replace
}

// runJob returns when the job's client has exited. It takes mu.
func (s *supervisor) runJob(ctx context.Context, job Job, env []string) error {
	job.Stack, job.Session = s.stack, rand.Text()
	order, err := json.Marshal(job)
	if err != nil {
		return err
	}
	cmd, err := proc.Daemon(append(slices.Clip(env), "DEVCTL_HOME="+s.stack.Home), JobRole, s.stack.ID)
	if err != nil {
		return err
	}
	var complaint bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.WaitDelay = bytes.NewReader(order), &complaint, time.Second

	// The session is there from the first moment, so that any stop beats the job.
	s.mu.Lock()
	if err = ctx.Err(); err == nil && s.closing {
		err = errTakenDown
	} else if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.mu.Unlock()
		return err
	}
	client, _ := proc.Identify(cmd.Process.Pid)
	s.track(job.Session, session{Client: client, Command: "a restart", Leases: setOf(job.Services), Job: true})
	s.mu.Unlock()

	defer context.AfterFunc(ctx, func() { endJob(client) })()
	if err := cmd.Wait(); err != nil {
		return errors.New(cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	return nil
}

func endJob(client proc.ID) {
	ctx, cancel := context.WithTimeout(context.Background(), jobGrace)
	defer cancel()
	if client.AskToEnd() != nil || client.Wait(ctx) != nil {
		_ = client.Kill()
	}
}

// endJobs returns once no job's client is left. Each has been cancelled by then,
// unless it is an earlier supervisor's.
func (s *supervisor) endJobs() {
	s.mu.Lock()
	var clients []proc.ID
	for _, other := range s.sessions {
		if other.Job {
			clients = append(clients, other.Client)
		}
	}
	s.mu.Unlock()
	for _, client := range clients {
		ctx, cancel := context.WithTimeout(context.Background(), jobGrace)
		if client.Wait(ctx) != nil {
			_ = client.Kill()
		}
		cancel()
	}
}

// report shows how a restart went, in a member's log and status.
func (s *supervisor) report(m *member, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	told := m.problem
	if m.problem = ""; err == nil || !m.state().Active() && m.Snapshot().LastError != "" {
		return // a start that failed speaks for itself
	}
	reason, _, _ := strings.Cut(err.Error(), "\n")
	if m.problem = fmt.Sprintf("not restarted: %s", reason); m.problem != told || !errors.Is(err, watch.ErrLoop) {
		m.host.Note(m.problem)
	}
}
