// Package gateway is one loopback port for all the stacks of a home. Its process holds
// no state and no secret: it finds a stack by the host of a request, and hands the
// request to that stack's own proxy.
package gateway

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"devctl/internal/supervisor/client"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/fault"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const (
	// Role is the argument, after "__", that makes the binary the gateway. The home
	// and the port follow it.
	Role = "gateway"

	// DefaultPort is for a Start that names none.
	DefaultPort = 7070

	portFix = "free it, or choose another with `devctl gateway start --port N`"
)

// Status is the gateway at one moment.
type Status struct {
	Running bool   `json:"running"`
	Enabled bool   `json:"enabled"` // it has been started and not stopped, so `up` brings it back
	Port    int    `json:"port,omitempty"`
	URL     string `json:"url,omitempty"`
	PID     int    `json:"pid,omitempty"`
}

// Look starts nothing.
func Look(home string) (Status, error) {
	saved, err := slots.LoadGateway(home)
	if saved.Port == 0 {
		return Status{}, err
	}
	status := Status{Enabled: true, Port: saved.Port, URL: fmt.Sprintf("http://localhost:%d", saved.Port)}
	if saved.Process.Alive() {
		status.Running, status.PID = true, saved.Process.PID
	}
	return status, nil
}

// change runs one start or stop at a time.
func change(ctx context.Context, home string, act func(saved slots.Gateway) error) error {
	unlock, err := statefile.Lock(ctx, filepath.Join(home, "gateway.lock"), nil)
	if err != nil {
		return err
	}
	defer unlock()
	saved, err := slots.LoadGateway(home)
	if err != nil {
		return err
	}
	return act(saved)
}

// Start has the gateway listen on a port: with 0, its present one or the default. If
// it can't have that, one that runs on another is left as it is.
func Start(ctx context.Context, home string, port int) error {
	return change(ctx, home, func(saved slots.Gateway) error {
		port := cmp.Or(port, saved.Port, DefaultPort)
		if port != saved.Port {
			if err := checkUnclaimed(home, port); err != nil {
				return err
			}
		}
		return replace(ctx, home, saved, port)
	})
}

// checkUnclaimed keeps the gateway off a port that is free only because its service waits.
func checkUnclaimed(home string, port int) error {
	entries, err := slots.List(home)
	for _, entry := range entries {
		for service, ports := range entry.Ports {
			if slices.Contains(slices.Collect(maps.Values(ports)), port) {
				return fault.New(portFix, "cannot listen on port %d: it is that of %s in %s", port, service, entry.Stack.Root)
			}
		}
	}
	return err
}

// Revive brings back a gateway that has been started, and not stopped since.
func Revive(ctx context.Context, home string) error {
	if saved, err := slots.LoadGateway(home); saved.Port == 0 || serving(saved) {
		return err
	}
	return change(ctx, home, func(saved slots.Gateway) error {
		if saved.Port == 0 {
			return nil
		}
		return replace(ctx, home, saved, saved.Port)
	})
}

// Stop ends the gateway for good, and returns once its port is free.
func Stop(ctx context.Context, home string) error {
	return change(ctx, home, func(saved slots.Gateway) error {
		if err := end(ctx, saved.Process); err != nil {
			return err
		}
		return slots.ForgetGateway(home)
	})
}

func serving(saved slots.Gateway) bool {
	return saved.Protocol >= client.Version && saved.Process.Alive()
}

func replace(ctx context.Context, home string, saved slots.Gateway, port int) error {
	if port == saved.Port {
		if serving(saved) {
			return nil
		}
		if err := end(ctx, saved.Process); err != nil {
			return err
		}
	}
	if err := spawn(home, port); err != nil {
		return err
	}
	return end(ctx, saved.Process)
}

// end kills at once, since a gateway has nothing to save.
func end(ctx context.Context, process proc.ID) error {
	if !process.Alive() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, client.ExitWait)
	defer cancel()
	if err := cmp.Or(process.Kill(), process.Wait(ctx)); err != nil {
		return fmt.Errorf("cannot end the gateway (pid %d): %w", process.PID, err)
	}
	return nil
}

// spawn passes on none of the caller's variables but PATH, by which macOS is asked
// whose a connection is.
func spawn(home string, port int) error {
	cmd, err := proc.Daemon(env.List{}.With("DEVCTL_HOME", home).With("PATH", os.Getenv("PATH")), Role, home, strconv.Itoa(port))
	if err != nil {
		return err
	}
	cmd.Dir = home
	logPath := filepath.Join(home, "gateway.log")
	if log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer log.Close()
		cmd.Stderr = log // only a crash writes there
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot start the gateway: %w", err)
	}
	ready, complaint := proc.AwaitReady(stdout)
	go func() { _ = cmd.Wait() }()
	if !ready {
		return fmt.Errorf("cannot start the gateway: %s", cmp.Or(complaint, "it died; see "+logPath))
	}
	return nil
}
