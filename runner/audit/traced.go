package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"devctl/runner"
	"devctl/shell"
	"devctl/sys/proc"
	"devctl/sys/redact"
	"devctl/sys/trace"
)

// Role is the role of the processes that an audit starts.
const Role = "audit"

// A traced job runs in a copy of this program, since the embedded shell opens files
// too, and a filter can never be taken off. The copy's stdin is one end of a pair:
//
//	to it:    the job's stdin, then an order
//	from it:  the file to listen on; or none, and why
//	from it:  a message to mask, and back the masked one, any number of times
type order struct {
	Name, Dir, Script []byte // bytes, since JSON's strings must be UTF-8
	Argv, Args        [][]byte
	Values            map[string][]byte
	Foreground        bool
}

func convert[To, From string | []byte](from []From) (to []To) {
	for _, item := range from {
		to = append(to, To(item))
	}
	return to
}

func orderFor(job shell.Job) order {
	o := order{
		Name: []byte(job.Name), Dir: []byte(job.Dir), Script: []byte(job.Command.Script), Values: map[string][]byte{},
		Argv: convert[[]byte](job.Command.Argv), Args: convert[[]byte](job.Args), Foreground: job.Foreground,
	}
	for key, value := range job.Command.Values {
		o.Values[key] = []byte(value)
	}
	return o
}

func (o order) job() shell.Job {
	command := shell.Command{Script: string(o.Script), Argv: convert[string](o.Argv), Values: map[string]string{}}
	for key, value := range o.Values {
		command.Values[key] = string(value)
	}
	return shell.Job{Name: string(o.Name), Dir: string(o.Dir), Command: command, Args: convert[string](o.Args), Foreground: o.Foreground}
}

// A session is the tracer's side of one traced job.
type session struct {
	filter   *os.File
	listener *trace.Listener
	err      error
}

// execute runs a job traced. blind says why some of its work went unseen, if any did.
func execute(ctx context.Context, host runner.Executor, job shell.Job, signals *runner.Signals, see func(trace.Access)) (blind, err error) {
	ours, theirs, err := trace.Pair()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	var s session
	var talking sync.WaitGroup
	talking.Go(func() { s.err = s.talk(ours, job, see) })

	copied := job
	copied.Command, copied.Args, copied.Stdin = shell.Command{Argv: []string{"/proc/self/exe", "__" + Role}}, nil, theirs
	err = host.Execute(ctx, copied, signals)
	theirs.Close()
	talking.Wait()
	if s.filter != nil {
		defer s.filter.Close()
	}
	if s.listener == nil {
		if ctx.Err() == nil && s.err != nil {
			err = fmt.Errorf("cannot trace it: %w", s.err)
		}
		return nil, err
	}
	inUse, blind := s.listener.Stop()
	if !inUse {
		return blind, err
	}
	if failure := handOver(s.filter); failure != nil {
		return blind, cmp.Or(err, fmt.Errorf("cannot keep serving what it left running: %w", failure))
	}
	return cmp.Or(blind, errLeftRunning), err
}

var errLeftRunning = errors.New("it left a process running, whose later work is not seen")

// talk returns once the other end has closed.
func (s *session) talk(end *os.File, job shell.Job, see func(trace.Access)) (err error) {
	in, out := json.NewDecoder(end), json.NewEncoder(end)
	if err := cmp.Or(trace.Send(end, job.Stdin), out.Encode(orderFor(job))); err != nil {
		return err
	}
	if s.filter, err = trace.Receive(end); err != nil {
		return err
	}
	var message string
	if s.filter == nil {
		err := in.Decode(&message)
		return cmp.Or(err, errors.New(message))
	}
	if s.listener, err = trace.Listen(s.filter, see); err != nil {
		s.filter.Close() // or the job would wait for ever
		end.Close()
		return err
	}
	for in.Decode(&message) == nil {
		if job.Redact != nil {
			message = job.Redact(message)
		}
		_ = out.Encode(message) // if it has gone, the next read says so
	}
	return nil
}

const lingerArgument = "linger"

// handOver leaves a process to serve the daemons that a task has started, for as long
// as they live. Without a listener they could open no file.
func handOver(filter *os.File) error {
	cmd, err := proc.Daemon(os.Environ(), Role, lingerArgument)
	if err != nil {
		return err
	}
	cmd.Dir, cmd.Stdin = "/", filter
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait() //nolint:errcheck // it is only reaped
	return nil
}

// Main runs this process in the Role, and returns its exit code.
func Main(args []string) int {
	run := runOrder
	if len(args) > 0 && args[0] == lingerArgument {
		run = linger
	}
	err := run()
	exit, exited := errors.AsType[runner.ExitError](err)
	interrupt, interrupted := errors.AsType[runner.Interrupt](err)
	switch {
	case err == nil:
		return 0
	case exited:
		return int(exit)
	case interrupted:
		return interrupt.Status()
	}
	fmt.Fprintln(os.Stderr, "devctl:", err)
	return 1
}

func linger() error {
	listener, err := trace.Listen(os.Stdin, nil)
	if err == nil {
		listener.Wait()
	}
	return err
}

func runOrder() error {
	ctx, signals := runner.CatchSignals()
	signals.Survive(syscall.SIGPIPE)
	end := os.Stdin
	stdin, err := trace.Receive(end)
	if err != nil {
		return err
	}
	in, out := json.NewDecoder(end), json.NewEncoder(end)
	var o order
	if err := in.Decode(&o); err != nil {
		return err
	}
	// Orphans must stay the tracer's descendants, or it may not read their paths.
	_, err = proc.Contain()
	var filter *os.File
	if err == nil {
		filter, err = trace.Begin()
	}
	if err != nil {
		return cmp.Or(trace.Send(end, nil), out.Encode(err.Error()), error(runner.ExitError(1)))
	}
	err = trace.Send(end, filter)
	filter.Close()
	if err != nil {
		return err
	}
	job := o.job()
	job.Env, job.Stdin, job.Stdout, job.Stderr = os.Environ(), stdin, os.Stdout, os.Stderr
	var asking sync.Mutex
	job.Redact = func(message string) (masked string) {
		asking.Lock()
		defer asking.Unlock()
		if out.Encode(message) != nil || in.Decode(&masked) != nil {
			return redact.Mask
		}
		return masked
	}
	return runner.Supervise(ctx, job, signals)
}
