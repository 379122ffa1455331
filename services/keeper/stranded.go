package keeper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"devctl/containers"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const (
	traceName    = "container.json"
	traceVersion = 1
)

// A trace is kept from a container's start until its engine has removed it. That
// may be long after its keeper and Record have gone, if the engine was away.
type trace struct {
	Service string             `json:"service"`
	Address containers.Address `json:"address"`
	ID      string             `json:"id"`
	Program proc.ID            `json:"program,omitzero"` // if it is on this machine

	// A data server is stopped with these before it is removed.
	Grace  time.Duration `json:"grace,omitempty"`
	Signal string        `json:"signal,omitempty"`
}

// endContainer removes what a keeper that is gone has left of a container. An
// engine that is away is an error only while the container is seen to run.
func (s Site) endContainer(record Record) error {
	if left, err := statefile.Load[trace](s.Path(traceName), traceVersion); err == nil {
		removed, err := left.end()
		if removed {
			os.Remove(s.Path(traceName))
		}
		return err
	}
	if record.Container != nil { // the keeper may have died as it started one
		_ = withEngine(record.Container.Address, func(ctx context.Context, engine *containers.Engine) error {
			return engine.RemoveLeftover(ctx, record.Container.Owner, record.Service) // else the next start or down does
		})
	}
	return nil
}

// letSave stops the container gently, as far as its engine can be reached.
func (t trace) letSave() {
	ctx, cancel := context.WithTimeout(context.Background(), t.Grace)
	defer cancel()
	engine, err := containers.Dial(ctx, t.Address)
	if err != nil {
		return
	}
	defer engine.Close()
	container := engine.Container(t.ID)
	if container.Signal(ctx, t.Signal) != nil {
		return
	}
	for running := true; running; running, _ = container.Running(ctx) { // any error ends the wait
		time.Sleep(100 * time.Millisecond)
	}
}

func (t trace) end() (removed bool, err error) {
	if t.Grace > 0 {
		t.letSave()
	}
	err = withEngine(t.Address, func(ctx context.Context, engine *containers.Engine) error {
		return engine.Container(t.ID).Remove(ctx)
	})
	if err == nil || !t.Program.Alive() {
		return err == nil, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), killWait)
	defer cancel()
	if t.Program.Kill() == nil && t.Program.Wait(ctx) == nil {
		return false, nil
	}
	return false, fmt.Errorf("container %.12s still runs (pid %d), and only its engine can stop it: %w", t.ID, t.Program.PID, err)
}

func withEngine(address containers.Address, use func(context.Context, *containers.Engine) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), killWait)
	defer cancel()
	engine, err := containers.Dial(ctx, address)
	if err != nil {
		return err
	}
	defer engine.Close()
	return use(ctx, engine)
}

// EndStranded ends a stack's containers that run on with no keeper, as one does
// that was stopped while its engine was away, if it is another user's process.
func EndStranded(stack slots.Stack) (err error) {
	folders, _ := os.ReadDir(filepath.Join(stack.Dir(), servicesDir))
	for _, folder := range folders {
		left, loadErr := statefile.Load[trace](filepath.Join(stack.Dir(), servicesDir, folder.Name(), traceName), traceVersion)
		if loadErr != nil || !left.Program.Alive() || (Site{stack, left.Service}).isKept() {
			continue
		}
		if _, endErr := left.end(); endErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot stop %s: %w", left.Service, endErr))
		}
	}
	return err
}

// isKept asks both the socket and the record, since a user may have deleted either.
func (s Site) isKept() bool {
	record, _ := s.Record()
	return record.Exit == nil && record.Keeper.Alive() || s.Answers()
}
