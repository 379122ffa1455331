package containers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	"devctl/containers/internal/api"
)

// errRemoved is the error for a container that the engine no longer has.
var errRemoved = errors.New("the container was removed")

// Container is a handle on a container. Reuse it: it caches what doesn't change.
type Container struct {
	// Tell, which may be nil, is called by Follow when the engine goes away and when it
	// comes back.
	Tell func(string)

	engine   *Engine
	id       string
	link     *hostLink                     // nil unless this process started it
	attached atomic.Pointer[attachment]    // from Start, until Follow takes it
	started  atomic.Pointer[containerInfo] // as seen while it ran
}

// An attachment carries all of a container's output, as it is written.
type attachment struct {
	api.Stream
	tty bool
}

type containerInfo struct {
	State struct {
		Status        string
		Pid, ExitCode int
		OOMKilled     bool
	}
	Config struct {
		Tty              bool
		StopSignal, User string
		Labels           labels
	}
	NetworkSettings struct {
		Networks map[string]struct {
			IPAddress, Gateway string
			IPPrefixLen        int
		}
	}
}

// alive goes by the status, since Podman's Running is false while it pauses or stops one.
func (i *containerInfo) alive() bool {
	switch i.State.Status {
	case "running", "paused", "stopping", "restarting":
		return true
	}
	return false
}

// Container returns a handle on the container with this id, without asking the engine.
func (e *Engine) Container(id string) *Container { return &Container{engine: e, id: id} }

// ID returns the engine's full id for the container.
func (c *Container) ID() string { return c.id }

// PID returns the container's first process, or 0 if it has none on this
// machine, as when the engine is in a VM.
func (c *Container) PID() int {
	info, err := c.cachedInfo(context.Background())
	if err != nil || !isLocalProcess(info.State.Pid, c.id) {
		return 0
	}
	return info.State.Pid
}

// runsLocally reports whether the container's process is alive on this machine,
// without asking the engine.
func (c *Container) runsLocally() bool {
	info := c.started.Load()
	return info != nil && isLocalProcess(info.State.Pid, c.id)
}

// StopSignal returns the image's stop signal, or TERM unless the container has been seen running.
func (c *Container) StopSignal() string {
	if info := c.started.Load(); info != nil && info.Config.StopSignal != "" {
		return info.Config.StopSignal
	}
	return "TERM"
}

func (c *Container) path(action string) string { return "/containers/" + c.id + action }

func (c *Container) inspect(ctx context.Context) (*containerInfo, error) {
	info, err := api.Fetch[*containerInfo](ctx, c.engine.client, api.Get(c.path("/json")))
	// Podman says 500 if it goes in the middle of the call.
	if api.NotFound(err) || err != nil && mentions(err, "no such container", "already been removed") {
		return nil, errRemoved
	}
	if err == nil && info.alive() {
		c.started.Store(info)
	}
	return info, err
}

// cachedInfo is inspect, for the fields that don't change while the container runs.
func (c *Container) cachedInfo(ctx context.Context) (*containerInfo, error) {
	if info := c.started.Load(); info != nil {
		return info, nil
	}
	return c.inspect(ctx)
}

// Running reports whether the container's program is alive. A removed one's is not.
func (c *Container) Running(ctx context.Context) (bool, error) {
	info, err := c.inspect(ctx)
	if errors.Is(err, errRemoved) {
		return false, nil
	}
	return err == nil && info.alive(), err
}

// Signal sends a signal such as "TERM", or for "" the image's stop signal. A
// container that has already stopped is no error.
func (c *Container) Signal(ctx context.Context, name string) error {
	if name == "" {
		if _, err := c.cachedInfo(ctx); errors.Is(err, errRemoved) {
			return nil
		} else if err != nil {
			return err
		}
		name = c.StopSignal()
	}
	// Natively, Podman doesn't go on to poll for the exit.
	err := c.engine.client.Do(ctx, api.Post(c.path("/kill")).With("signal", name).Natively())
	if api.Status(err) != 0 {
		if running, lookErr := c.Running(ctx); !running && lookErr == nil {
			return nil
		}
	}
	return err
}

// Remove kills the container and removes it with its anonymous volumes. One
// that is already gone is no error.
func (c *Container) Remove(ctx context.Context) error {
	unlinked := make(chan error, 1)
	go func() { unlinked <- c.link.close(ctx) }()
	return errors.Join(c.remove(ctx), <-unlinked)
}

func (c *Container) remove(ctx context.Context) error {
	if unread := c.attached.Swap(nil); unread != nil {
		unread.Close()
	}
	client := c.engine.client
	err := client.Do(ctx, api.Delete(c.path("")).With("force", "true", "v", "true", "volumes", "true", "timeout", "0").Natively())
	if api.Status(err) == http.StatusConflict { // another removal is under way
		err = client.Do(ctx, api.Post(c.path("/wait")).With("condition", "removed"))
	}
	if err == nil || api.NotFound(err) {
		return nil
	}
	if api.Status(err) != 0 {
		if _, lookErr := c.inspect(ctx); errors.Is(lookErr, errRemoved) {
			return nil
		}
	}
	return fmt.Errorf("cannot remove container %.12s: %w", c.id, err)
}

// Attach returns the input of a container that has a terminal. Closing it
// leaves the terminal open. ctx bounds only the call.
func (c *Container) Attach(ctx context.Context) (io.WriteCloser, error) {
	info, err := c.inspect(ctx)
	switch {
	case err != nil:
		return nil, err
	case !info.alive(): // Podman would set it up to run again
		return nil, errors.New("the container is not running")
	case !info.Config.Tty:
		return nil, errors.New("the container has no terminal; set tty = true")
	}
	stream, err := c.engine.client.Upgrade(ctx, api.Post(c.path("/attach")).
		With("stream", "true", "stdin", "true", "stdout", "true", "detachKeys", detachKeys))
	if err != nil {
		return nil, err
	}
	// Podman stalls the container for an attachment that doesn't read.
	go io.Copy(io.Discard, stream) //nolint:errcheck // it ends with the stream
	return stream, nil
}

// detachKeys replaces Ctrl-P Ctrl-Q, which belong to the program, and can't be turned off.
const detachKeys = "ctrl-^,ctrl-@,ctrl-_,ctrl-^,ctrl-@,ctrl-_"

// Resize sets the size of the container's terminal.
func (c *Container) Resize(ctx context.Context, rows, cols int) error {
	return c.engine.resize(ctx, c.path("/resize"), rows, cols)
}

func (e *Engine) resize(ctx context.Context, path string, rows, cols int) error {
	return e.client.Do(ctx, api.Post(path).With("h", strconv.Itoa(rows), "w", strconv.Itoa(cols)))
}
