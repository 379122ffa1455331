package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"devctl/bench/interrupt"
	"devctl/slots/ports"
)

// serveRole is the argument that makes this program the service.
const serveRole = "__serve"

const config = `
[services.api]
command = [%q, %q]
ports = { http = "auto" }

[proxy]
port = %d
routes = [{ service = "api", headers = { %s = "%d" } }]
`

// A stack is one service behind the proxy, with a checkout and a home of its own.
type stack struct {
	devctl, self, dir string
	port              int
	service, proxy    string // their URLs, once it is up
}

func newStack(devctl string) (*stack, error) {
	s := &stack{}
	var err error
	if devctl, err = exec.LookPath(devctl); err != nil {
		return nil, err
	}
	if s.devctl, err = filepath.Abs(devctl); err != nil {
		return nil, err
	}
	if s.self, err = os.Executable(); err != nil {
		return nil, err
	}
	free, err := ports.Pick([]string{s.self}, func(int) bool { return false })
	if err != nil {
		return nil, err
	}
	s.port = free[0]
	s.dir, err = os.MkdirTemp("", "bench-proxy")
	return s, err
}

// configure saves the config by a rename, so that the watcher never reads half of it.
func (s *stack) configure(revision int) error {
	draft := filepath.Join(s.dir, "draft")
	if err := os.WriteFile(draft, fmt.Appendf(nil, config, s.self, serveRole, s.port, revisionHeader, revision), 0o644); err != nil {
		return err
	}
	return os.Rename(draft, filepath.Join(s.dir, "devctl.toml"))
}

func (s *stack) run(ctx context.Context, args ...string) ([]byte, error) {
	return s.output(interrupt.Command(ctx, append([]string{s.devctl}, args...)...))
}

func (s *stack) output(cmd *exec.Cmd) ([]byte, error) {
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = s.dir, append(os.Environ(), "DEVCTL_HOME="+filepath.Join(s.dir, "home")), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%q: %w\n%s", cmd.Args, err, &stderr)
	}
	return stdout, nil
}

func (s *stack) up(ctx context.Context) error {
	if err := s.configure(0); err != nil {
		return err
	}
	stdout, err := s.run(ctx, "up", "--json")
	if err != nil {
		return err
	}
	var result struct {
		Status struct {
			Proxy    string
			Warnings []string
			Services []struct{ URL string }
		}
	}
	if err := json.Unmarshal(stdout, &result); err != nil {
		return err
	}
	status := result.Status
	if status.Proxy == "" || len(status.Warnings) > 0 {
		return fmt.Errorf("the proxy is not up: %q", status.Warnings)
	}
	numeric := strings.NewReplacer("localhost", "127.0.0.1")
	s.service, s.proxy = numeric.Replace(status.Services[0].URL), numeric.Replace(status.Proxy)
	return nil
}

func (s *stack) remove() error {
	_, err := s.output(interrupt.Cleanup(s.devctl, "down"))
	return errors.Join(err, os.RemoveAll(s.dir))
}
