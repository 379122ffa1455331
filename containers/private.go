package containers

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"devctl/sys/env"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

const (
	privateIdleSeconds  = "30"
	privateStartTimeout = 10 * time.Second
	// maxSocketPath is the length that fits a sockaddr_un on Linux.
	maxSocketPath = 107
)

// Private describes a `podman system service` that devctl starts whenever it is
// needed. It exits when idle, and its containers run on without it.
type Private struct {
	Program string `json:"program"`
	Socket  string `json:"socket"`
	// Places holds the variables that say where Podman keeps its files. They
	// make it this engine and not another, and are only ever paths.
	Places []string `json:"places,omitempty"`
}

func placeVariables() []string {
	return []string{
		"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR",
		"CONTAINERS_CONF", "CONTAINERS_CONF_OVERRIDE", "CONTAINERS_STORAGE_CONF", "CONTAINERS_REGISTRIES_CONF",
	}
}

func privateAddress(environ env.List, runDir string) (Address, error) {
	program, err := environ.LookPath("podman")
	if err != nil {
		return Address{}, err
	}
	p := &Private{Program: program}
	for _, name := range placeVariables() {
		if value := environ.Get(name); value != "" {
			p.Places = append(p.Places, name+"="+value)
		}
	}
	p.Socket = filepath.Join(runDir, "podman-"+digest(program + "\n" + strings.Join(p.Places, "\n"))[:8])
	if len(p.Socket) > maxSocketPath {
		return Address{}, fmt.Errorf("%s is too long for a socket; set DEVCTL_HOME to a shorter path", p.Socket)
	}
	return Address{Kind: Podman, URL: "unix://" + p.Socket, Private: p}, nil
}

// serve returns once the service listens, whoever started it.
func (p *Private) serve(ctx context.Context, environ env.List) error {
	ctx, cancel := context.WithTimeout(ctx, privateStartTimeout)
	defer cancel()
	unlock, err := statefile.Lock(ctx, p.Socket+".lock", nil)
	if err != nil {
		return err
	}
	defer unlock()
	if p.listening() {
		return nil
	}

	log, err := os.OpenFile(p.Socket+".log", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(p.Program, "system", "service", "--time", privateIdleSeconds, "unix://"+p.Socket)
	cmd.Dir, cmd.Env, cmd.Stderr = filepath.Dir(p.Socket), p.environment(environ), log
	proc.Detach(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	proc.Untag(cmd.Process.Pid)
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for !p.listening() {
		select {
		case err := <-exited:
			// The exit status will do without a log that can't be read.
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s ended (%v): %s", p.Program, err, strings.TrimSpace(string(said))) //nolint:errorlint // err may be nil
		case <-ctx.Done():
			_ = cmd.Process.Kill()
			return fmt.Errorf("%s did not begin to listen (see %s): %w", p.Program, log.Name(), ctx.Err())
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

func (p *Private) listening() bool {
	conn, err := net.DialTimeout("unix", p.Socket, time.Second)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// environment is environ with Podman's places as they were when it was found, and
// nothing that would make it another engine's client or systemd's server. Nor
// does it keep devctl's marks, by which a task that ran devctl would claim the
// service, and end it together with other stacks' containers.
func (p *Private) environment(environ env.List) []string {
	if environ == nil {
		environ = os.Environ()
	}
	dropped := append(placeVariables(), "CONTAINER_HOST", "CONTAINER_CONNECTION", "LISTEN_FDS", "LISTEN_PID", "NOTIFY_SOCKET")
	kept := slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(dropped, name) || strings.HasPrefix(name, "DEVCTL_")
	})
	return append(kept, p.Places...)
}
