package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/proxy"
	"devctl/services"
	"devctl/slots"
	"devctl/sys/env"
)

// doors are the supervisor's loopback listeners.
type doors struct {
	proxy     *proxy.Proxy
	tokens    *http.Server
	tokenPort int
	env       []string // all callers' variables, the latest winning
}

func (d *doors) close() {
	if d.proxy != nil {
		d.proxy.Close()
	}
	if d.tokens != nil {
		d.tokens.Close()
	}
	*d = doors{}
}

func (s *supervisor) applyProxy(resolver *resolve.Resolver, claim slots.Claim) error {
	for _, conflict := range claim.Conflicts {
		if conflict.Service == config.ProxyName {
			return errors.New(conflict.Reason)
		}
	}
	// A command from a terminal that lacks a route's variable must not break the route.
	doors := &s.settings.doors
	inputs := resolver.Inputs().WithClaim(claim)
	doors.env = overlay(doors.env, inputs.Caller)
	inputs.Caller = doors.env
	table, broken := resolve.New(resolver.Config(), inputs).Proxy()
	if table.Port == 0 && doors.proxy == nil {
		return broken
	}
	if doors.proxy == nil {
		doors.proxy = proxy.New(backends{s}, s.broker)
	}
	return errors.Join(doors.proxy.Apply(table), broken)
}

func overlay(below, above []string) []string {
	return append(slices.DeleteFunc(slices.Clone(below), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		_, hidden := env.List(above).Lookup(name)
		return hidden || name == ""
	}), above...)
}

// serveTokens keeps its port for good, since running services have been told it.
func (s *supervisor) serveTokens(port int) error {
	doors := &s.settings.doors
	if port == 0 || port == doors.tokenPort {
		return nil
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	if doors.tokens == nil {
		doors.tokens = &http.Server{Handler: recipes.TokenHandler(s.broker, s.grants), ReadHeaderTimeout: 10 * time.Second}
	}
	doors.tokenPort = port
	go func(server *http.Server) { _ = server.Serve(listener) }(doors.tokens)
	return nil
}

func (s *supervisor) grants() []*recipes.Grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	var grants []*recipes.Grant
	for _, m := range s.members {
		if now := m.Snapshot(); !now.State.Idle() && now.Spec.Grant != nil {
			if grant, err := recipes.DecodeGrant(now.Spec.Grant); err == nil {
				grants = append(grants, grant)
			}
		}
	}
	return grants
}

// backends is the stack as the proxy sees it.
type backends struct{ *supervisor }

func (b backends) Lookup(label string) (string, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	declared := b.settings.config.Services
	if service := declared[label]; service != nil && len(service.Ports) > 0 {
		return label, true
	}
	for name, service := range declared {
		if len(service.Ports) > 0 && config.HostLabel(name) == label {
			return name, true
		}
	}
	return "", false
}

func (b backends) Await(ctx context.Context, service, portName string) (int, error) {
	b.mu.Lock()
	m := b.members[service]
	steady := m != nil && m.state() == services.Running
	if declared := b.settings.config.Services[service]; declared != nil && portName == "" {
		portName = declared.MainPort()
	}
	b.mu.Unlock()
	if m == nil {
		return 0, fmt.Errorf("%s is not running; `devctl up %[1]s` starts it", service)
	}
	if !steady { // one that is running but unhealthy may still have an answer
		err := b.await(ctx, nil, m, services.Ready, nil)
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case errors.Is(err, errBeaten):
			return 0, fmt.Errorf("%s is stopped; `devctl up %[1]s` starts it", service)
		case err != nil:
			reason, _, _ := strings.Cut(err.Error(), "\n") // a web page gets no log lines
			return 0, fmt.Errorf("%s %s; see `devctl logs %[1]s`", service, reason)
		}
	}
	if port := m.Snapshot().Spec.Ports[portName]; port != 0 {
		return port, nil
	}
	if portName == "" {
		return 0, errors.New("it has no main port; name one of its ports http, or add a route with `port`")
	}
	return 0, fmt.Errorf("it was started without the port %s; `devctl up %s` restarts it", portName, service)
}
