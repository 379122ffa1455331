package freeze

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"devctl/containers"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// Main is the freezer process. It freezes what its stdin orders, and thaws it when
// that closes, when its marker is deleted, or when it is told to end.
func Main() int {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer cancel()
	var o order
	if json.NewDecoder(os.Stdin).Decode(&o) != nil {
		fmt.Println("only devctl itself starts a freezer")
		return 1
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // however it ends, the caller is done
		cancel()
	}()
	// The last freezer may outlive its caller, and must not thaw what this one has frozen.
	unlock, err := statefile.Lock(ctx, markerPath(o.Stack)+".lock", nil)
	if err != nil {
		_ = json.NewEncoder(os.Stdout).Encode(answer{Error: err.Error()})
		return 0
	}
	defer unlock()
	Interrupt(o.Stack) // one that was killed has left its marker
	var reply answer
	err = statefile.Save(markerPath(o.Stack), markerVersion, marker{proc.Self(), o.Services})
	if err == nil {
		reply.PIDs, err = freeze(o.Services)
	}
	if err != nil {
		reply.Error = err.Error()
		cancel()
	}
	_ = json.NewEncoder(os.Stdout).Encode(reply) // a caller that has gone has closed stdin too
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		if _, err := os.Stat(markerPath(o.Stack)); err != nil {
			break
		}
	}
	os.Remove(markerPath(o.Stack)) // first, so that the caller can't take a thawed stack for frozen
	if thaw(o.Stack, o.Services) != nil {
		return 1
	}
	return 0
}

// freeze isn't cut short, or an engine might pause a container after its thaw.
func freeze(services []keeper.Record) (pids []int, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), engineWait)
	defer cancel()
	for _, service := range services {
		var stopped []proc.ID
		if service.Container != nil {
			err = withContainer(ctx, service, (*containers.Container).Pause)
		} else {
			stopped, err = proc.Suspend(ctx, service.Keeper)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", service.Service, err)
		}
		for _, id := range stopped {
			pids = append(pids, id.PID)
		}
	}
	return pids, nil
}

// thaw may be repeated.
func thaw(stack slots.Stack, services []keeper.Record) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), engineWait)
	defer cancel()
	for _, service := range services {
		_ = os.WriteFile(thawedPath(stack), []byte{'\n'}, 0o600) // without it, a check may count
		var failure error
		if service.Container != nil {
			failure = withContainer(ctx, service, (*containers.Container).Unpause)
		} else {
			failure = proc.Resume(service.Keeper)
		}
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot thaw %s: %w", service.Service, failure))
		}
	}
	_ = os.WriteFile(thawedPath(stack), []byte{'\n'}, 0o600)
	return err
}

func withContainer(ctx context.Context, service keeper.Record, act func(*containers.Container, context.Context) error) error {
	engine, err := containers.Dial(ctx, service.Container.Address)
	if err != nil {
		return err
	}
	defer engine.Close()
	return act(engine.Container(service.ContainerID), ctx)
}
