package supervisor

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/slots"
	"devctl/sys/ipc"
	"devctl/sys/proc"
)

const (
	// answerWait is how long a supervisor may take to acknowledge a request.
	answerWait = 10 * time.Second

	// refusalPause is how long a refused client waits before it asks again.
	refusalPause = 500 * time.Millisecond

	// maxAttempts bounds how many supervisors in a row may die under one call.
	maxAttempts = 8
)

var (
	errAbsent = errors.New("no supervisor answers")
	errLost   = errors.New("the supervisor keeps dying")
)

// A Client talks to a stack's supervisor. All calls but View and Fetch start
// one if need be, and are repeated if it dies. It is safe for concurrent use.
type Client struct {
	Stack   slots.Stack
	Session string // for the calls that belong to one
}

// View describes the named services, or all. With no supervisor it reads the
// records, and starts nothing.
func (c Client) View(ctx context.Context, services ...string) (View, error) {
	result, _, err := c.exchange(ctx, request{View: &viewRequest{services}}, nil)
	if err == nil {
		return result.View, nil
	}
	if ctx.Err() != nil {
		return View{}, context.Cause(ctx)
	}
	view, failure := inspect(c.Stack)
	if !errors.Is(err, errAbsent) && !errors.Is(err, errLost) {
		view.Warnings = append(view.Warnings, err.Error())
	}
	return view, failure
}

// Fetch gives a recipe's outputs from the supervisor's cache. ok is false if no
// supervisor runs.
func (c Client) Fetch(ctx context.Context, book recipes.Book, name string) (outputs map[string]string, ok bool, err error) {
	result, _, err := c.exchange(ctx, request{Fetch: &fetching{book, name}}, nil)
	if errors.Is(err, errAbsent) || errors.Is(err, errLost) || result.Refused {
		return nil, false, nil
	}
	return result.Outputs, true, err
}

// Open begins the session, and claims the stack's slot.
func (c Client) Open(ctx context.Context, opening Opening, progress func(Progress)) (Opened, error) {
	result, err := c.call(ctx, request{Open: &opening}, progress)
	return result.Opened, err
}

// Ensure starts a service, or joins its launch, and waits for a stage.
func (c Client) Ensure(ctx context.Context, ensure Ensure, progress func(Progress)) (Arrival, error) {
	result, err := c.call(ctx, request{Bring: &ensure}, progress)
	return result.Arrival, err
}

// Use reports a Progress that is Done once the services are there, and from then
// on keeps others from restarting them. It returns when one is lost, or ctx ends.
func (c Client) Use(ctx context.Context, using Using, progress func(Progress)) error {
	_, err := c.call(ctx, request{Use: &using}, func(p Progress) {
		if p.Done { // a successor has nothing to wait for
			for name := range using.Stages {
				using.Stages[name] = 0
			}
		}
		progress(p)
	})
	return err
}

// Prepared leaves a Mark for a task.
func (c Client) Prepared(ctx context.Context, task string) error {
	_, err := c.call(ctx, request{Prepared: &Mark{Task: task}}, nil)
	return err
}

// Close ends the session, and returns once what only it held has stopped.
func (c Client) Close(ctx context.Context, progress func(Progress)) error {
	if _, err := os.Stat(recordsPath(c.Stack)); err != nil {
		return nil // the stack has been removed meanwhile
	}
	_, err := c.call(ctx, request{Close: true}, progress)
	return err
}

// Stop returns once the services' whole trees are gone. It beats any start that
// began before it, and goes on even if ctx ends.
func (c Client) Stop(ctx context.Context, stopping Stopping, progress func(Progress)) (Stopped, error) {
	result, err := c.call(ctx, request{Stop: &stopping}, progress)
	return result.Stopped, err
}

// Down stops everything, frees the slot and ends the supervisor.
func (c Client) Down(ctx context.Context, volumes bool, progress func(Progress)) (Stopped, error) {
	result, err := c.call(ctx, request{Down: &downRequest{volumes}}, progress)
	return result.Stopped, err
}

// Schedule hands a restart over to the supervisor, and returns at once.
func (c Client) Schedule(ctx context.Context, deferral Deferral) error {
	_, err := c.call(ctx, request{Schedule: &deferral}, nil)
	return err
}

// Reload has the supervisor read the config now.
func (c Client) Reload(ctx context.Context, piped config.Piped) error {
	_, err := c.call(ctx, request{Reload: true, Piped: piped}, nil)
	return err
}

func (c Client) call(ctx context.Context, r request, progress func(Progress)) (result, error) {
	for attempt, told := 1, progress == nil; ; attempt++ {
		answer, supervisor, err := c.exchange(ctx, r, progress)
		switch {
		case answer.Leaving:
			return answer, cmp.Or(seeOff(ctx, supervisor), err)
		case answer.Refused: // a `down` is under way; if it is stuck after that, summon ends it
			if gone := exits(ctx, supervisor, refusalPause); ctx.Err() != nil {
				return answer, context.Cause(ctx)
			} else if !gone && !told {
				told = true
				progress(Progress{Text: "waiting for the stack to finish going down"})
			}
			attempt = 0
		case !errors.Is(err, errAbsent) && !errors.Is(err, errLost):
			return answer, err
		case attempt == maxAttempts:
			return answer, fmt.Errorf("%w; see %s", errLost, logPath(c.Stack))
		default:
			if err := summon(ctx, c.Stack); err != nil && !errors.Is(err, errLost) {
				return answer, err
			}
		}
	}
}

// seeOff returns once a supervisor that has done its last work is gone. One that
// is stuck in its exit is killed.
func seeOff(ctx context.Context, supervisor proc.ID) error {
	if exits(ctx, supervisor, handoverWait) || ctx.Err() == nil && supervisor.Kill() == nil && exits(ctx, supervisor, handoverWait) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), fmt.Errorf("the supervisor (pid %d) has finished, but neither exits nor can be killed", supervisor.PID))
}

func exits(ctx context.Context, supervisor proc.ID, within time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	return supervisor.Wait(ctx) == nil
}

// exchange makes one attempt.
func (c Client) exchange(ctx context.Context, r request, progress func(Progress)) (result, proc.ID, error) {
	r.Version, r.Session = protocolVersion, c.Session
	line, err := r.encode()
	if err != nil {
		return result{}, proc.ID{}, err
	}
	conn, err := ipc.Dial(address(c.Stack))
	if err != nil {
		return result{}, proc.ID{}, errAbsent
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	_ = conn.SetDeadline(time.Now().Add(answerWait))
	decoder := json.NewDecoder(bufio.NewReader(conn))
	var first reply
	if _, err = conn.Write(line); err == nil {
		err = decoder.Decode(&first)
	}
	_ = conn.SetDeadline(time.Time{})
	for err == nil {
		var next reply
		switch err = decoder.Decode(&next); {
		case next.Progress != nil && progress != nil:
			progress(*next.Progress)
		case next.Result != nil && next.Result.Lost != "":
			return *next.Result, first.Supervisor, LostError{next.Result.Lost, errors.New(next.Result.Error)}
		case next.Result != nil && next.Result.Error != "":
			return *next.Result, first.Supervisor, errors.New(next.Result.Error)
		case next.Result != nil:
			return *next.Result, first.Supervisor, nil
		}
	}
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		saved, _ := loadRecords(c.Stack)
		err = fmt.Errorf("the supervisor (pid %d) gave no answer within %v; kill it, and its services will carry on under the next", saved.Supervisor.PID, answerWait)
	default:
		err = errLost
	}
	return result{}, first.Supervisor, err
}
