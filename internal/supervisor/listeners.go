package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"devctl/internal/config"
	"devctl/internal/credentials/recipes"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/internal/supervisor/proxy"
	"devctl/services"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/env"
	"devctl/sys/fault"
	"devctl/sys/ipc"
	"devctl/sys/prose"
)

// listeners are the supervisor's loopback servers: the proxy, and the one at which
// services refresh their tokens.
type listeners struct {
	s         *supervisor
	proxy     *proxy.Proxy
	gateway   net.Listener // at which the proxy takes the gateway's requests
	tokens    *http.Server
	tokenPort int
	env       env.List // all callers' variables, the latest winning
}

func (l *listeners) close() {
	if l.gateway != nil {
		l.gateway.Close()
	}
	if l.proxy != nil {
		l.proxy.Close()
	}
	if l.tokens != nil {
		l.tokens.Close()
	}
	*l = listeners{s: l.s}
}

func (l *listeners) proxyPort() int {
	if l.proxy == nil {
		return 0
	}
	return l.proxy.Port()
}

// applyProxy gives the proxy its port and routes, and puts what goes wrong in outcome.
func (l *listeners) applyProxy(resolver *resolve.Resolver, claim slots.Claim, outcome *applied) {
	const incomplete = "the proxy is not serving all of this config: %v"
	for _, conflict := range claim.Conflicts {
		if conflict.Service == config.ProxyName {
			outcome.proxyErr = errors.New(conflict.Reason)
			outcome.warn(incomplete, outcome.proxyErr)
			return
		}
	}
	// A command from a terminal that lacks a route's variable must not break the route.
	inputs := resolver.Inputs().WithClaim(claim)
	l.env = overlay(l.env, inputs.Caller)
	inputs.Caller = l.env
	table, err := resolve.New(resolver.Config(), inputs).Proxy()
	if l.proxy == nil {
		l.proxy = proxy.New(backends{l.s}, l.s.broker)
	}
	failure := l.proxy.Apply(table)
	if refused, ok := errors.AsType[proxy.ListenError](failure); ok {
		failure = l.explain(refused)
		outcome.proxyErr = failure
	}
	outcome.warn(incomplete, errors.Join(failure, err))
	if failure == nil && l.gateway == nil {
		outcome.warn("the gateway cannot reach this stack: %v", l.listenForGateway())
	}
}

// listenForGateway makes the proxy's private endpoint, in place of any earlier one.
func (l *listeners) listenForGateway() (err error) {
	if l.gateway != nil {
		l.gateway.Close() // first, since it removes whatever has its path
	}
	l.gateway, err = ipc.Listen(client.ProxyPath(l.s.stack))
	if err == nil {
		l.proxy.ServeGateway(l.gateway)
	}
	return err
}

// explain names the holder of a port that the proxy could not listen on.
func (l *listeners) explain(refused proxy.ListenError) error {
	conflict := host.FindConflict(l.s.stack, map[string]int{"": refused.Port}, "")
	if conflict == nil {
		return fault.New("change proxy.port", "%w", refused)
	}
	return fault.New("change proxy.port, or "+conflict.Fix, "%s", conflict.Cause)
}

func overlay(below, above env.List) env.List {
	var names []string
	for name := range above.All() {
		names = append(names, name)
	}
	return append(below.Without(names...), above...)
}

// serveTokens keeps its port for good, since running services have been told it.
func (l *listeners) serveTokens(port int) error {
	if port == 0 || port == l.tokenPort {
		return nil
	}
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return err
	}
	if l.tokens == nil {
		l.tokens = &http.Server{Handler: recipes.TokenHandler(l.s.broker, l.s.grants), ReadHeaderTimeout: 10 * time.Second}
	}
	l.tokenPort = port
	go func(server *http.Server) { _ = server.Serve(listener) }(l.tokens) // until close
	return nil
}

// grants lists what the running services may fetch.
func (s *supervisor) grants() (grants []*recipes.Grant) {
	for _, m := range s.allMembers() {
		now := m.Snapshot()
		if now.State.Idle() || now.Spec.Grant == nil {
			continue
		}
		if grant, err := recipes.DecodeGrant(now.Spec.Grant); err == nil {
			grants = append(grants, grant)
		}
	}
	return grants
}

// backends is the stack as the proxy sees it.
type backends struct{ s *supervisor }

func (b backends) declared() map[string]*config.Service {
	if cfg := b.s.settings.applied.Load().config; cfg != nil {
		return cfg.Services
	}
	return nil
}

func (b backends) Lookup(label string) (string, bool) {
	if cfg := b.s.settings.applied.Load().config; cfg != nil {
		if service := cfg.ServiceAt(label); service != nil {
			return service.Name, true
		}
	}
	return "", false
}

func (b backends) Await(ctx context.Context, service, portName string) (int, error) {
	m := b.s.findMember(service)
	if m == nil || m.Snapshot().State != services.Running { // one that is unhealthy may still have an answer
		_, err := b.s.awaitStage(ctx, "", service, services.Ready, nil)
		m = b.s.findMember(service)
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case errors.Is(err, client.ErrStopped) && len(b.s.waitsWith(service)) > 0:
			return 0, fmt.Errorf("%s is not lazy itself, and starts with %s; `devctl up %[1]s` starts it alone", service, prose.List(b.s.waitsWith(service), 5))
		case m == nil:
			return 0, fmt.Errorf("%s is not running; `devctl up %[1]s` starts it", service)
		case errors.Is(err, client.ErrStopped):
			return 0, fmt.Errorf("%s is stopped; `devctl up %[1]s` starts it", service)
		case err != nil:
			return 0, fmt.Errorf("%s %w; see `devctl logs %[1]s`", service, err)
		}
	}
	if declared := b.declared()[service]; declared != nil && portName == "" {
		portName = declared.MainPort()
	}
	if port := m.Snapshot().Spec.Ports[portName]; port != 0 {
		return port, nil
	}
	if portName == "" {
		return 0, errors.New("it has no main port; name one of its ports http, or add a route with `port`")
	}
	return 0, fmt.Errorf("it was started without the port %s; `devctl up %s` restarts it", portName, service)
}
