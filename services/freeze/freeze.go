// Package freeze holds all of a stack's services still, so that a copy of their
// data is what a power cut would leave.
//
// A process of its own does the freezing, and thaws as soon as its caller is gone.
// While it lasts, a file in the stack's folder says what is frozen. Whoever has to
// act on a service deletes that file, which ends the freeze.
package freeze

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"devctl/services/keeper"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// Role is the argument, after "__", that makes the binary a freezer.
const Role = "freezer"

const (
	markerVersion = 1
	// engineWait bounds freezing, and thawing.
	engineWait = 30 * time.Second
	// pollInterval is how often a freezer looks whether it has been interrupted.
	pollInterval = 20 * time.Millisecond
)

// A marker is the file that says what is frozen.
type marker struct {
	Freezer  proc.ID         `json:"freezer"`
	Services []keeper.Record `json:"services"`
}

func markerPath(stack slots.Stack) string { return filepath.Join(stack.Dir(), "frozen.json") }

// thawedPath is a file whose time is that of the last thaw.
func thawedPath(stack slots.Stack) string { return filepath.Join(stack.Dir(), "thawed") }

// A Freeze is a stack's services, held still.
type Freeze struct {
	// PIDs are those of the frozen processes on the host.
	PIDs []int

	stack    slots.Stack
	services []keeper.Record
	freezer  *exec.Cmd
	lifeline io.Closer
}

// order is what a freezer reads from its stdin, and answer what it writes back.
type (
	order struct {
		Stack    slots.Stack
		Services []keeper.Record
	}
	answer struct {
		PIDs  []int
		Error string
	}
)

// Begin freezes the services that run. The caller must call End.
func Begin(stack slots.Stack) (*Freeze, error) {
	f := &Freeze{stack: stack, services: running(stack)}
	if err := f.start(); err != nil {
		_ = f.End() // the first error is the cause
		return nil, err
	}
	return f, nil
}

func running(stack slots.Stack) []keeper.Record {
	return slices.DeleteFunc(keeper.Records(stack), func(r keeper.Record) bool { return r.Exit != nil || !r.Keeper.Alive() })
}

func (f *Freeze) start() error {
	for _, service := range f.services {
		if proc.Self().Descends(service.Keeper) {
			return fmt.Errorf("this command is itself part of %s", service.Service)
		}
	}
	cmd, err := proc.Daemon(os.Environ(), Role, f.stack.ID)
	if err != nil {
		return err
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	f.freezer, f.lifeline = cmd, stdin
	var reply answer
	if err := errors.Join(json.NewEncoder(stdin).Encode(order{f.stack, f.services}), json.NewDecoder(stdout).Decode(&reply)); err != nil {
		return fmt.Errorf("the freezer has died: %w", err)
	}
	if reply.Error != "" {
		return errors.New(reply.Error)
	}
	f.PIDs = reply.PIDs
	return nil
}

// ErrInterrupted is End's error if the services were not still throughout.
var ErrInterrupted = errors.New("one of its services was started or stopped meanwhile")

// End thaws the services.
func (f *Freeze) End() error {
	if f.freezer == nil {
		return nil
	}
	_, missing := os.Stat(markerPath(f.stack))
	same := slices.EqualFunc(f.services, running(f.stack), func(a, b keeper.Record) bool { return a.Keeper == b.Keeper })
	f.lifeline.Close()
	if f.freezer.Wait() != nil {
		if err := thaw(f.stack, f.services); err != nil {
			return err
		}
	}
	if missing != nil || !same {
		return ErrInterrupted
	}
	return nil
}

// Interrupt ends any freeze of the stack. Call it before acting on a service.
func Interrupt(stack slots.Stack) {
	frozen, err := statefile.Load[marker](markerPath(stack), markerVersion)
	if err != nil {
		return
	}
	os.Remove(markerPath(stack))
	ctx, cancel := context.WithTimeout(context.Background(), engineWait)
	defer cancel()
	if !frozen.Freezer.Alive() || frozen.Freezer.Wait(ctx) != nil {
		_ = thaw(stack, frozen.Services) // what stays frozen fails its checks
	}
}

// Overlaps reports whether the stack has been frozen at any time since began. It
// thaws a stack whose freezer has been killed.
func Overlaps(stack slots.Stack, began time.Time) bool {
	if frozen, err := statefile.Load[marker](markerPath(stack), markerVersion); err == nil {
		if !frozen.Freezer.Alive() {
			Interrupt(stack)
		}
		return true
	}
	info, err := os.Stat(thawedPath(stack))
	return err == nil && info.ModTime().After(began.Add(-pollInterval)) // file times lag
}
