// Package client talks to a stack's supervisor, and starts one if need be. It also
// holds what the two sides share: the messages, the stored records and the paths.
package client

import (
	"context"
	"errors"
	"os"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/services"
	"devctl/slots"
)

// A Client talks to a stack's supervisor. All calls but View and Fetch start one
// if there is none, replace one of an older version, and are repeated if it dies.
// It is safe for concurrent use. A progress function may be nil, except in Use.
type Client struct {
	Stack   slots.Stack
	Session string // for the calls that belong to one
}

// View describes the named services, or all. It never waits for another command.
// With no supervisor that it can talk to, it reads the records.
func (c Client) View(ctx context.Context, names ...string) (View, error) {
	result, supervisor, err := c.exchange(ctx, Request{View: &ViewRequest{names}}, nil)
	if err == nil {
		return result.View, nil
	}
	if ctx.Err() != nil {
		return View{}, context.Cause(ctx)
	}
	view, failure := inspect(c.Stack)
	if errors.Is(err, errOlder) {
		view.Supervisor = supervisor
	}
	if !errors.Is(err, errAbsent) && !errors.Is(err, errDied) {
		view.Warnings = append(view.Warnings, err.Error())
	}
	return view, failure
}

// Fetch gives a recipe's outputs from the supervisor's cache. ok is false if no
// supervisor serves the request.
func (c Client) Fetch(ctx context.Context, book recipes.Book, name string) (outputs map[string]string, ok bool, err error) {
	result, _, err := c.exchange(ctx, Request{Fetch: &FetchRequest{book, name}}, nil)
	if needsSupervisor(err) || errors.Is(err, ErrClosing) {
		return nil, false, nil
	}
	return result.Outputs, true, err
}

// Open begins the session, and claims the stack's slot.
func (c Client) Open(ctx context.Context, opening Opening, progress func(Progress)) (Opened, error) {
	result, err := c.call(ctx, Request{Open: &opening}, progress)
	return result.Opened, err
}

// Ensure starts a service, or joins its launch, and waits for a stage. Cancelling
// ctx abandons only the wait.
func (c Client) Ensure(ctx context.Context, ensure Ensure, progress func(Progress)) (Arrival, error) {
	result, err := c.call(ctx, Request{Ensure: &ensure}, progress)
	return result.Arrival, err
}

// Use reports a Progress that is Done once the services are there, and from then on
// keeps others from replacing them as stale. It returns when ctx ends, or with a
// LostError.
func (c Client) Use(ctx context.Context, using Using, progress func(Progress)) error {
	_, err := c.call(ctx, Request{Use: &using}, func(p Progress) {
		if p.Done { // a successor has nothing to wait for
			reached := using.Stages
			using.Stages = make(map[string]services.Stage, len(reached))
			for name := range reached {
				using.Stages[name] = 0
			}
		}
		progress(p)
	})
	return err
}

// CheckPorts gives a LostError if a stranger listens on a port of one of the services now.
func (c Client) CheckPorts(ctx context.Context, names []string) error {
	_, err := c.call(ctx, Request{CheckPorts: names}, nil)
	return err
}

// Prepared leaves a Mark for a task.
func (c Client) Prepared(ctx context.Context, task string) error {
	_, err := c.call(ctx, Request{Prepared: &Mark{Task: task}}, nil)
	return err
}

// Close ends the session, and returns once what only it held has stopped.
func (c Client) Close(ctx context.Context, progress func(Progress)) error {
	if _, err := os.Stat(recordsPath(c.Stack)); err != nil {
		return nil // the stack has been removed meanwhile
	}
	_, err := c.call(ctx, Request{Close: true}, progress)
	return err
}

// Stop returns once the services' whole trees are gone. It beats any start that
// began before it, and goes on even if ctx ends.
func (c Client) Stop(ctx context.Context, stopping Stopping, progress func(Progress)) (Stopped, error) {
	result, err := c.call(ctx, Request{Stop: &stopping}, progress)
	return result.Stopped, err
}

// Down stops everything, frees the slot and ends the supervisor.
func (c Client) Down(ctx context.Context, volumes bool, progress func(Progress)) (Stopped, error) {
	result, err := c.call(ctx, Request{Down: &DownRequest{volumes}}, progress)
	return result.Stopped, err
}

// Schedule hands a restart over to the supervisor, and returns at once.
func (c Client) Schedule(ctx context.Context, deferral Deferral) error {
	_, err := c.call(ctx, Request{Schedule: &deferral}, nil)
	return err
}

// ReplaceSupervisor puts a new supervisor in the place of the one that runs, if one
// does. The services run on.
func (c Client) ReplaceSupervisor(ctx context.Context) error {
	_, supervisor, _ := c.exchange(ctx, Request{View: &ViewRequest{}}, nil) // only its Hello matters
	if !supervisor.Alive() {
		return nil
	}
	return start(ctx, c.Stack, supervisor)
}

// Reload has the supervisor read the config now.
func (c Client) Reload(ctx context.Context, piped config.Piped) error {
	_, err := c.call(ctx, Request{Reload: &ReloadRequest{piped}}, nil)
	return err
}
