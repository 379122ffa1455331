// Package containers runs a stack's services on Podman or Docker, with a
// network and volumes of the stack's own.
//
// It keeps no records: all that it knows is in the engine, under labels, so any
// process can take over from any other. Calls are safe for concurrent use and
// bounded in time, except that pulls, copies, Follow and Exec end with their
// context.
package containers

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"devctl/containers/internal/api"
	"devctl/sys/env"
)

// The kinds of engine.
const (
	Podman = "podman"
	Docker = "docker"
)

// Address is what it takes to reach an engine again. It holds no secret.
type Address struct {
	Kind     string   `json:"kind"`
	URL      string   `json:"url"`
	Identity string   `json:"identity,omitempty"` // the key file for ssh://
	CertDir  string   `json:"cert_dir,omitempty"` // the folder of certificates for TLS
	Private  *Private `json:"private,omitempty"`  // set if devctl itself serves URL
}

// Engine is a connection to Podman or Docker.
type Engine struct {
	address   Address
	client    *api.Client
	maxOutage time.Duration // how long it may stay away before Follow gives up
	logCap    int           // in bytes, of its own copy of a container's output
	distant   bool          // its processes can't be on this machine
}

// Dial connects again to the engine that Connect found.
func Dial(ctx context.Context, a Address) (*Engine, error) {
	e, err := dial(ctx, a, nil)
	if err != nil {
		return nil, fmt.Errorf("%s does not answer at %s: %w", a.Kind, a.URL, err)
	}
	if e.address.Kind != a.Kind {
		e.Close()
		return nil, fmt.Errorf("%s answers at %s, where %s was", e.address.Kind, a.URL, a.Kind)
	}
	return e, nil
}

// dial starts a private service in environ, or if that is nil in this process's environment.
func dial(ctx context.Context, a Address, environ env.List) (*Engine, error) {
	endpoint := api.Endpoint{URL: a.URL, Identity: a.Identity, CertDir: a.CertDir}
	if private := a.Private; private != nil {
		endpoint.Revive = func(ctx context.Context) error { return private.serve(ctx, environ) }
	}
	client, err := api.Dial(ctx, endpoint)
	if err != nil {
		return nil, err
	}
	a.Kind = Docker
	if client.Podman {
		a.Kind = Podman
	}
	return &Engine{address: a, client: client, maxOutage: 10 * time.Second, logCap: 32 << 20, distant: runtime.GOOS != "linux"}, nil
}

// Address returns what Dial needs.
func (e *Engine) Address() Address { return e.address }

// Close drops idle connections, which otherwise end in a few seconds.
func (e *Engine) Close() { e.client.Close() }

// mentions is for the failures that engines tell apart only in words.
func mentions(err error, words ...string) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
