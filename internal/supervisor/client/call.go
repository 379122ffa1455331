package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"devctl/sys/exactjson"
	"devctl/sys/fault"
	"devctl/sys/ipc"
	"devctl/sys/proc"
)

const (
	// helloWait is how long a supervisor may take to acknowledge a request.
	helloWait = 10 * time.Second

	// refusalPause is how long a refused client waits before it asks again.
	refusalPause = 500 * time.Millisecond

	// maxAttempts bounds how many supervisors in a row may die under one call.
	maxAttempts = 8
)

var (
	errAbsent = errors.New("no supervisor answers")
	errDied   = errors.New("the supervisor keeps dying")
	errOlder  = errors.New("an older devctl started this stack; `devctl up` takes it over, and restarts its services")
)

// needsSupervisor reports whether a request failed for want of a supervisor of this version.
func needsSupervisor(err error) bool {
	return errors.Is(err, errAbsent) || errors.Is(err, errDied) || errors.Is(err, errOlder)
}

// call repeats a request until a supervisor has served it.
func (c Client) call(ctx context.Context, r Request, progress func(Progress)) (Result, error) {
	for attempt, told := 1, progress == nil; ; attempt++ {
		result, supervisor, err := c.exchange(ctx, r, progress)
		switch {
		case result.Leaving && !errors.Is(err, ErrClosing):
			return result, cmp.Or(awaitExit(ctx, supervisor), err)
		case errors.Is(err, ErrClosing): // if it is stuck once it has closed, its successor ends it
			gone := exitsWithin(ctx, supervisor, refusalPause)
			if ctx.Err() != nil {
				return result, context.Cause(ctx)
			}
			if !gone && !told {
				told = true
				progress(Progress{Text: "waiting for the stack to finish going down"})
			}
			attempt = 0
		case !needsSupervisor(err):
			return result, err
		case attempt == maxAttempts:
			return result, fault.Error{Cause: errDied, Fix: "see " + logPath(c.Stack)}
		default:
			var outdated proc.ID
			if errors.Is(err, errOlder) {
				outdated = supervisor
			}
			if err := start(ctx, c.Stack, outdated); err != nil && !errors.Is(err, errDied) {
				return result, err
			}
		}
	}
}

// awaitExit returns once a supervisor that has done its last work is gone. One that
// is stuck in its exit is killed.
func awaitExit(ctx context.Context, supervisor proc.ID) error {
	if exitsWithin(ctx, supervisor, ExitWait) {
		return nil
	}
	return kill(ctx, supervisor)
}

func kill(ctx context.Context, supervisor proc.ID) error {
	if ctx.Err() == nil && supervisor.Kill() == nil && exitsWithin(ctx, supervisor, ExitWait) {
		return nil
	}
	return cmp.Or(context.Cause(ctx), fmt.Errorf("the supervisor (pid %d) neither exits nor can be killed", supervisor.PID))
}

func exitsWithin(ctx context.Context, supervisor proc.ID, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return supervisor.Wait(ctx) == nil
}

// exchange makes one attempt, and says which supervisor it reached.
func (c Client) exchange(ctx context.Context, r Request, progress func(Progress)) (Result, proc.ID, error) {
	r.Session = c.Session
	line, err := r.encode()
	if err != nil {
		return Result{}, proc.ID{}, err
	}
	conn, err := ipc.Dial(SocketPath(c.Stack))
	if err != nil {
		return Result{}, proc.ID{}, errAbsent
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()

	var hello Hello
	decoder := json.NewDecoder(conn)
	_ = conn.SetDeadline(time.Now().Add(helloWait))
	if _, err = conn.Write(line); err == nil {
		err = decoder.Decode(&hello)
	}
	_ = conn.SetDeadline(time.Time{})
	if err == nil && hello.Version < Version {
		return Result{}, hello.Supervisor, errOlder
	}
	var result Result
	if err == nil {
		result, err = readResult(decoder, progress)
	}
	switch {
	case err == nil:
		err = result.Err()
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.Is(err, os.ErrDeadlineExceeded):
		saved, _ := LoadRecords(c.Stack)
		err = fault.New("kill it, and its services will carry on under the next", "the supervisor (pid %d) gave no answer within %v", saved.Supervisor.PID, helloWait)
	default:
		err = errDied
	}
	return result, hello.Supervisor, err
}

func readResult(decoder *json.Decoder, progress func(Progress)) (Result, error) {
	for {
		var line json.RawMessage
		if err := decoder.Decode(&line); err != nil {
			return Result{}, err
		}
		switch reply, err := exactjson.Unmarshal[Reply](line); {
		case err != nil:
			return Result{}, err
		case reply.Result != nil:
			return *reply.Result, nil
		case reply.Progress != nil && progress != nil:
			progress(*reply.Progress)
		}
	}
}
