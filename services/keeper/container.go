package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"devctl/containers"
	"devctl/services"
	"devctl/services/logs"
	"devctl/shell"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// signalWait is how long an engine gets to pass on a signal.
const signalWait = 5 * time.Second

// container is a service that an engine runs.
type container struct {
	site     Site
	spec     *services.Spec
	log      *logs.Writer
	terminal *terminal // nil without tty
	ledger   *proc.Ledger
}

// grace is how long the container gets to stop.
func (c *container) grace() time.Duration {
	if c.spec.Container.DataServer() != "" {
		return c.spec.Shutdown.DataGrace()
	}
	return c.spec.Shutdown.Grace
}

func (c *container) run(stop <-chan struct{}, started func(Progress)) (services.Exit, error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	engine, err := containers.Dial(ctx, c.spec.Container.Address)
	if err != nil {
		return services.Exit{}, err
	}
	running, err := engine.Start(ctx, c.spec.Container.Spec)
	if err != nil {
		return services.Exit{}, err
	}
	var program proc.ID
	if pid := running.PID(); pid != 0 {
		program, _ = proc.Identify(pid) // it may have ended already
	}
	left := trace{Service: c.site.Service, Address: engine.Address(), ID: running.ID(), Program: program}
	if c.spec.Container.DataServer() != "" {
		left.Grace, left.Signal = c.grace(), c.spec.Shutdown.Signal
	}
	// Without the trace, a full disk costs only what is done when the keeper or the engine is away.
	_ = statefile.Save(c.site.Path(traceName), traceVersion, left)
	started(Progress{Program: program, ContainerID: running.ID()})

	stdout, stderr := c.log.Stream(logs.Stdout), c.log.Stream(logs.Stderr)
	var output io.Writer = stdout
	if c.terminal != nil {
		output = io.MultiWriter(stdout, c.terminal)
		if input, err := running.Attach(ctx); err == nil {
			c.terminal.connect(input, func(rows, cols int) { _ = running.Resize(ctx, rows, cols) })
		}
	}
	var killed atomic.Bool
	go func() {
		select {
		case <-stop:
			cancel(c.stop(ctx, running, program, &killed))
		case <-ctx.Done():
		}
	}()
	running.Tell = func(text string) { c.log.Notice(c.spec.Redact(text)) }
	status, err := running.Follow(ctx, output, stderr)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	cancel(nil)
	stdout.Close()
	stderr.Close()
	c.remove(running)
	c.ledger.Close()
	exit := services.Exit{Code: status}
	if killed.Load() {
		exit.Killed = services.KilledAfter(c.grace())
	}
	return exit, err
}

func (c *container) remove(ended *containers.Container) {
	ctx, cancel := context.WithTimeout(context.Background(), killWait)
	defer cancel()
	if err := ended.Remove(ctx); err != nil {
		c.log.Notice(c.spec.Redact(err.Error()))
		return
	}
	os.Remove(c.site.Path(traceName))
}

// stop returns when ctx ends, which the container's end brings about, or else
// with the reason to wait no longer for its engine's word. It sets killed before it kills.
func (c *container) stop(ctx context.Context, running *containers.Container, program proc.ID, killed *atomic.Bool) error {
	shutdown := c.spec.Shutdown
	if name := c.spec.Container.DataServer(); name != "" {
		c.log.Notice(shutdown.Saving(name))
	}
	graceful, cancel := context.WithTimeout(ctx, c.grace())
	defer cancel()
	if shutdown.Command.IsZero() || !runShutdownCommand(graceful, c.spec, c.log, c.ledger) {
		if endsWithoutEngine(graceful, running, program, shutdown.Signal) {
			return errEndedUnseen
		}
	}
	<-graceful.Done()
	if ctx.Err() != nil {
		return nil
	}
	killed.Store(true)
	c.log.Notice(killNotice("the container", c.grace()))
	forceful, cancel := context.WithTimeout(ctx, killWait)
	defer cancel()
	if endsWithoutEngine(forceful, running, program, "KILL") {
		return errEndedUnseen
	}
	<-forceful.Done()
	return fmt.Errorf("its engine did not stop the container within %v of KILL", killWait)
}

var errEndedUnseen = errors.New("it ended while its engine was away")

// endsWithoutEngine sends a signal through the engine. If that fails it sends it
// straight to a container on this machine, and reports whether that ends before ctx.
func endsWithoutEngine(ctx context.Context, running *containers.Container, program proc.ID, name string) bool {
	bounded, cancel := context.WithTimeout(ctx, signalWait)
	defer cancel()
	if running.Signal(bounded, name) == nil || ctx.Err() != nil || program.PID == 0 {
		return false
	}
	if signal, err := parseSignal(cmp.Or(name, running.StopSignal())); err == nil && program.Alive() {
		_ = proc.Send(program.PID, signal) // it may be another user's
	}
	return program.Wait(ctx) == nil
}

// parseSignal takes numbers too, which is how Podman gives an image's signal.
func parseSignal(name string) (syscall.Signal, error) {
	if number, err := strconv.Atoi(name); err == nil {
		return syscall.Signal(number), nil
	}
	return shell.ParseSignal(name)
}
