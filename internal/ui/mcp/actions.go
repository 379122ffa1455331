package mcp

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"devctl/internal/stack"
)

// No input here takes variables or a script, as -e and --after do: either would
// let a client run any command without --allow-exec.

type upInput struct {
	Services []string `json:"services,omitempty" jsonschema:"Default: the profile's, else every enabled one."`
	Profile  string   `json:"profile,omitempty" jsonschema:"A profile from list, which the stack then keeps. Default: the stack's."`
	Yes      bool     `json:"yes,omitempty" jsonschema:"Answer yes to the tasks' confirm questions. Set it only once the user has agreed."`
}

type stopInput struct {
	Services []string `json:"services,omitempty" jsonschema:"Default: all."`
	Cascade  bool     `json:"cascade,omitempty" jsonschema:"Also stop the services that depend on them."`
}

type restartInput struct {
	Services []string `json:"services,omitempty" jsonschema:"Default: all that are running."`
	Only     bool     `json:"only,omitempty" jsonschema:"Leave their dependents running."`
	Yes      bool     `json:"yes,omitempty" jsonschema:"Answer yes to the tasks' confirm questions. Set it only once the user has agreed."`
}

type runInput struct {
	Task           string            `json:"task" jsonschema:"A task from list, or a pattern such as *:test."`
	Params         map[string]string `json:"params,omitempty" jsonschema:"Values for the task's params."`
	Args           []string          `json:"args,omitempty" jsonschema:"Arguments for the task's command."`
	Profile        string            `json:"profile,omitempty" jsonschema:"A profile from list. Default: the stack's."`
	Force          bool              `json:"force,omitempty" jsonschema:"Run even what is up to date."`
	KeepGoing      bool              `json:"keep_going,omitempty" jsonschema:"After a failure, go on with what doesn't depend on it."`
	Keep           bool              `json:"keep,omitempty" jsonschema:"Leave the services that it started running."`
	Isolated       bool              `json:"isolated,omitempty" jsonschema:"Use a throwaway stack, with its own ports and data."`
	NoDeps         bool              `json:"no_deps,omitempty" jsonschema:"Leave out what the task depends on."`
	Audit          bool              `json:"audit,omitempty" jsonschema:"Run even what is up to date, and fail if a task uses files that are not among its sources and outputs. Linux only."`
	Affected       string            `json:"affected,omitempty" jsonschema:"A git ref, such as origin/main: skip the tasks that no change since the merge base with it can reach."`
	Yes            bool              `json:"yes,omitempty" jsonschema:"Answer yes to the tasks' confirm questions. Set it only once the user has agreed."`
	TimeoutSeconds float64           `json:"timeout_seconds,omitempty" jsonschema:"End it after this long, and return the output so far. Default: no limit."`
}

type execInput struct {
	Service        string   `json:"service"`
	Command        []string `json:"command" jsonschema:"A program and its arguments. One element alone is a shell script."`
	TimeoutSeconds float64  `json:"timeout_seconds,omitempty" jsonschema:"End it after this long, and return the output so far. Default: no limit."`
}

// An exitStatus is how a command ended, with the same fields as the command line's
// --json.
type exitStatus struct {
	OK       bool   `json:"ok"`
	ExitCode int    `json:"exit_code"`
	Error    string `json:"error,omitempty"`
}

func (v exitStatus) failed() bool { return !v.OK }

func exitStatusOf(err error, mask mask) exitStatus {
	if err == nil {
		return exitStatus{OK: true}
	}
	message := err.Error()
	if unconfirmed, ok := errors.AsType[stack.UnconfirmedError](err); ok {
		message = fmt.Sprintf("%s asks %q, and nothing has run; put that to the user, and if they agree, call again with yes: true", unconfirmed.Task, unconfirmed.Question)
	}
	return exitStatus{ExitCode: stack.ExitCode(err), Error: mask(message)}
}

type execResult struct {
	exitStatus
	Stdout    string `json:"stdout"`
	Stderr    string `json:"stderr"`
	Truncated bool   `json:"truncated,omitempty" jsonschema:"Only the end of the output is given."`
}

const maxSeconds = 1e9 // well within a time.Duration

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// withTimeout bounds the call, unless seconds is 0.
func (c *call) withTimeout(seconds float64) (context.Context, context.CancelFunc) {
	if seconds == 0 {
		return context.WithCancel(c.ctx)
	}
	return context.WithTimeoutCause(c.ctx, duration(seconds), fmt.Errorf("timed out after %v (timeout_seconds)", duration(seconds)))
}

func (s *server) addOperations() {
	add(s, sdk.Tool{
		Name: "up", Annotations: &sdk.ToolAnnotations{Title: "Start services", IdempotentHint: true},
		Description: "Start services in the background, with the tasks and services that they need, and return when they are ready. " +
			"Those that are up are left alone, unless their config or built code has changed. They stay up until stop.",
	}, nil, up)

	add(s, sdk.Tool{
		Name: "stop", Annotations: &sdk.ToolAnnotations{Title: "Stop services", IdempotentHint: true, OpenWorldHint: new(false)},
		Description: "Stop services, dependents first. Their data and logs are kept.",
	}, nil, stop)

	add(s, sdk.Tool{
		Name: "restart", Annotations: &sdk.ToolAnnotations{Title: "Restart services"},
		Description: "Rebuild and restart services and their running dependents, and return when they are ready. " +
			"Those in the result's scheduled are restarted later, once they have drained.",
	}, nil, restart)

	add(s, sdk.Tool{
		Name: "reload", Annotations: &sdk.ToolAnnotations{Title: "Reload the config", IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)},
		Description: "Read the config again, and return its errors, or else the status, in which restart_required marks what up would restart. It restarts nothing.",
	}, nil, reload)

	add(s, sdk.Tool{
		Name: "run", Annotations: &sdk.ToolAnnotations{Title: "Run a task"},
		Description: "Run a task to its end, after what it depends on, and return the exit code and the end of each task's output. " +
			"Services that it needs are started, and stopped again unless they were already up. It has no stdin.",
	}, func(p properties) { between(p["timeout_seconds"], 0, maxSeconds) }, run)
}

func (s *server) addExec() {
	add(s, sdk.Tool{
		Name: "exec", Annotations: &sdk.ToolAnnotations{Title: "Run a command where a service runs"},
		Description: "Run any command in a service's folder and environment, or in its container, and return the exit code and the end of its output. It has no stdin.",
	}, func(p properties) {
		between(p["timeout_seconds"], 0, maxSeconds)
		p["command"].MinItems = new(1)
	}, exec)
}

func up(c *call, in upInput) (*operationResult, error) {
	if err := c.useProfile(in.Profile); err != nil {
		return nil, err
	}
	op := c.newOperation()
	defer op.close()
	return op.result(c.stack.Up(c.ctx, stack.UpRequest{Services: in.Services, Yes: in.Yes}, op.console())), nil
}

func stop(c *call, in stopInput) (*stack.Stopped, error) {
	op := c.newOperation()
	defer op.close()
	stopped, err := c.stack.Stop(c.ctx, in.Services, in.Cascade, op.console())
	return &stack.Stopped{
		Services: append([]string{}, stopped.Services...), Killed: append([]string{}, stopped.Killed...),
		Dependents: append([]string{}, stopped.Dependents...),
	}, err
}

func restart(c *call, in restartInput) (*operationResult, error) {
	op := c.newOperation()
	defer op.close()
	outcome, scheduled, err := c.stack.Restart(c.ctx, stack.RestartRequest{Services: in.Services, Only: in.Only, Yes: in.Yes}, op.console())
	result := op.result(outcome, err)
	if err == nil {
		result.Scheduled = scheduled
	}
	return result, nil
}

func reload(c *call, _ noInput) (*stack.Status, error) {
	status, err := c.stack.Reload(c.ctx)
	if err != nil {
		return nil, err
	}
	return c.mask().status(status), nil
}

func run(c *call, in runInput) (*operationResult, error) {
	goals, err := goal(in.Task, in.Params)
	if err := errors.Join(err, c.useProfile(in.Profile)); err != nil {
		return nil, err
	}
	ctx, cancel := c.withTimeout(in.TimeoutSeconds)
	defer cancel()
	op := c.newOperation()
	defer op.close()
	request := stack.RunRequest{Goals: goals, Args: in.Args, Force: in.Force, KeepGoing: in.KeepGoing, Keep: in.Keep, Isolated: in.Isolated, NoDeps: in.NoDeps, Yes: in.Yes}
	request.Affected, request.Audit = in.Affected, in.Audit
	outcome, err := c.stack.Run(ctx, request, op.console())
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx) // whatever step it cut short
	}
	if !in.Keep {
		outcome.Status = nil // it is from before the leases ended
	}
	return op.result(outcome, err), nil
}

func exec(c *call, in execInput) (*execResult, error) {
	ctx, cancel := c.withTimeout(in.TimeoutSeconds)
	defer cancel()
	defer c.newOperation().close() // for its heartbeat
	var stdout, stderr tail
	err := c.stack.Exec(ctx, stack.ExecRequest{Service: in.Service, Command: in.Command, Stdout: &stdout, Stderr: &stderr}, c.Signals)
	_ = c.learnSecrets()
	mask := c.mask()
	result := &execResult{exitStatus: exitStatusOf(err, mask)}
	var cutOut, cutErr bool
	result.Stderr, cutErr = stderr.last(mask, maxOutput/2)
	result.Stdout, cutOut = stdout.last(mask, maxOutput-len(result.Stderr))
	result.Truncated = cutOut || cutErr
	return result, nil
}
