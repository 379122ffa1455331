package stack

import (
	"context"
	"fmt"
	"io"
	"os"

	"devctl/containers"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/services/keeper"
	"devctl/shell"
	"devctl/sys/redact"
)

// An ExecRequest asks for one command to run where a service does.
type ExecRequest struct {
	Service string
	Params  []string // a task's, as name=value
	Command []string // argv; one alone is a script

	// With Stdout nil, the command has this process's own streams.
	Stdout, Stderr io.Writer
	// Terminal, which may be nil, is called if the command is to run in a
	// container, and returns nil unless the streams are a terminal, now raw.
	Terminal func() *Terminal
}

// A Terminal is the caller's, for a command whose own is elsewhere.
type Terminal struct {
	containers.Size
	Resized <-chan containers.Size
	Restore func()
}

// Exec runs a command in a service's folder and environment, or its container. A
// status other than 0 comes as a runner.ExitError.
func (s *Stack) Exec(ctx context.Context, request ExecRequest, signals *runner.Signals) error {
	resolver, err := s.Resolver()
	if err == nil {
		err = s.CheckProfile(resolver.Config())
	}
	if err != nil {
		return err
	}
	name, err := nodeNamed(resolver.Config(), request.Service)
	if err != nil {
		return err
	}
	command := shell.Command{Argv: request.Command}
	if len(request.Command) == 1 {
		command = shell.Command{Script: request.Command[0]}
	}
	if command.IsZero() {
		return Usagef("give a command, as in `devctl exec %s -- env`", request.Service)
	} else if err := command.Check(); err != nil {
		return Usagef("shell syntax error: %w", err)
	}
	view, err := s.client().View(ctx)
	if err == nil {
		err = s.Create()
	}
	if err != nil {
		return err
	}
	resolver = withRunningPorts(resolver, view)
	running := view.Services[name]
	groups, err := parseGoals(resolver.Config(), append([]string{request.Service}, request.Params...))
	if err != nil {
		return err
	}
	target, err := single(ctx, resolver, resolve.Target{Name: name, Params: groups[0][0].Params, Overrides: running.Overrides})
	if err != nil {
		return err
	}
	dir, err := resolver.WorkDir(ctx, target)
	if err != nil {
		return err
	}
	env, err := resolver.Environment(ctx, resolve.Actual, target)
	if err != nil {
		return err
	}
	if task := resolver.Config().Tasks[name]; task != nil && task.Container != nil {
		return Usagef("%s has a container only while it runs; give it arguments with `devctl run %[1]s -- ...`", name)
	}
	if service := resolver.Config().Services[name]; service != nil && service.Container != nil {
		return redact.Error(execInContainer(ctx, request, running.Process, command, env.Pairs), env.Redact())
	}
	job := shell.Job{Name: name, Command: command, Dir: dir, Env: env.Pairs, Stdout: request.Stdout, Stderr: request.Stderr}
	job.Redact = env.Redact()
	if request.Stdout == nil {
		runner.Connect(&job)
	}
	return runner.Supervise(ctx, job, signals)
}

func execInContainer(ctx context.Context, request ExecRequest, process keeper.Record, command shell.Command, env []string) error {
	argv, err := command.ExpandForContainer(env)
	if err != nil {
		return UsageError{err}
	}
	if process.ContainerID == "" {
		return fmt.Errorf("%s is not running; `devctl up %[1]s` starts it", request.Service)
	}
	engine, err := containers.Dial(ctx, process.Container.Address)
	if err != nil {
		return err
	}
	defer engine.Close()
	options := containers.ExecOptions{Argv: argv, Stdout: request.Stdout, Stderr: request.Stderr}
	if request.Stdout == nil {
		options.Stdin, options.Stdout, options.Stderr = os.Stdin, os.Stdout, os.Stderr
	}
	if request.Terminal != nil {
		if terminal := request.Terminal(); terminal != nil {
			defer terminal.Restore()
			options.TTY, options.Rows, options.Cols, options.Resized = true, terminal.Rows, terminal.Cols, terminal.Resized
		}
	}
	status, err := engine.Container(process.ContainerID).Exec(ctx, options)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil && status != 0:
		return runner.ExitError(status)
	}
	return err
}

// Attach connects to the terminal of a running service that has one.
func (s *Stack) Attach(ctx context.Context, word string) (*keeper.Attachment, error) {
	cfg, err := s.Config()
	if err != nil {
		return nil, err
	}
	name, err := serviceNamed(cfg, word, "attach to")
	if err != nil {
		return nil, err
	}
	if service := cfg.Services[name]; !service.TTY {
		return nil, Usagef("%s has no terminal; set tty = true (%s) and restart it, or use `devctl logs -f %[1]s`", name, service.Place.Position())
	}
	view, err := s.client().View(ctx, name)
	if err != nil {
		return nil, err
	}
	if view.Services[name].Process.PID() == 0 {
		return nil, fmt.Errorf("%s is not running; `devctl up %[1]s` starts it", name)
	}
	return keeper.Attach(keeper.Site{Stack: s.Stack, Service: name})
}
