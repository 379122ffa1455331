package supervisor

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/services"
	"devctl/services/host"
	"devctl/services/keeper"
)

const (
	// foreignPoll is how often a foreign keeper's record is read for its service's exit.
	foreignPoll = time.Second

	// foreignStopWait bounds a foreign keeper's stop. It knows the service's grace,
	// which is not on record, and ends in KILL by itself.
	foreignStopWait = 10 * time.Minute

	// resolveWait bounds the resolving of a foreign service's stop hooks.
	resolveWait = 10 * time.Second
)

// A foreignProcess is a service whose keeper speaks another version of the protocol,
// or has a spec for a path that the checkout has left. It relies only on what holds
// for every version: the keeper's record proves which process it is, and a keeper that
// is asked to end stops its service gracefully, records the exit, and goes.
//
// Its spec has no fingerprint, so the first command that needs the service replaces it.
type foreignProcess struct {
	site    keeper.Site
	spec    *services.Spec
	record  atomic.Pointer[keeper.Record]
	ordered atomic.Bool
}

// adoptForeign completes hooks, a spec with only the service's stop hooks, from the records.
func adoptForeign(site keeper.Site, stored client.Record, last keeper.Record, hooks *services.Spec) *foreignProcess {
	spec := *hooks
	spec.Name, spec.Needs, spec.Ports = site.Service, stored.Needs, stored.Ports
	spec.StartupTimeout, spec.Check = time.Minute, services.Check{Interval: time.Minute, Timeout: time.Minute}
	p := &foreignProcess{site: site, spec: &spec}
	p.record.Store(&last)
	return p
}

// Record is the latest that is known of the service.
func (p *foreignProcess) Record() keeper.Record { return *p.record.Load() }

func (p *foreignProcess) Spec() *services.Spec { return p.spec }
func (p *foreignProcess) CheckPorts() error    { return nil }
func (p *foreignProcess) DataServer() string   { return "" }

func (p *foreignProcess) Check(context.Context) error {
	if p.Record().Exit != nil {
		return errors.New("it has ended")
	}
	return nil
}

func (p *foreignProcess) Stop(forGood bool) {
	p.ordered.Store(forGood)
	process := p.Record().Keeper
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), foreignStopWait)
		defer cancel()
		if process.AskToEnd() != nil || process.Wait(ctx) != nil {
			_ = process.Kill() // Wait then ends what it leaves
		}
	}()
}

func (p *foreignProcess) Wait() services.Exit {
	record := p.Record()
	for record.Exit == nil {
		ctx, cancel := context.WithTimeout(context.Background(), foreignPoll)
		gone := record.Keeper.Wait(ctx) == nil
		cancel()
		latest, _ := p.site.Record() // without one, only the keeper's end shows
		record.Exit = latest.Exit
		if record.Exit == nil && gone {
			record.Exit = &services.Exit{Lost: "lost its keeper process"}
		}
	}
	p.record.Store(&record)
	_, _ = p.site.EndLeftovers() // the next launch, or `down`, tries again and reports
	exit := *record.Exit
	exit.Ordered = exit.Ordered || p.ordered.Load()
	return exit
}

func (p *foreignProcess) Release() {}

// stopHooksByConfig returns the function that gives a spec with only a service's
// stop hooks. A foreign keeper's own spec is of no use, so they are today's config's.
func (s *supervisor) stopHooksByConfig(profile string) func(service string) *services.Spec {
	caller := resolve.Inherit(os.Environ())
	load := sync.OnceValues(func() (*resolve.Resolver, error) {
		cfg, err := config.LoadWith(s.stack.Root, caller, func(path string) ([]byte, error) { return nil, unreadPipe(path) })
		if err != nil {
			return nil, err
		}
		inputs := resolve.Inputs{Stack: s.stack, Profile: profile, Caller: caller, Fetch: s.broker.Fetch}
		return resolve.New(cfg, inputs), resolve.CheckProfile(cfg, profile)
	})
	return func(service string) *services.Spec {
		spec := &services.Spec{Caller: services.Caller{Env: caller, Profile: profile}}
		resolver, err := load()
		if err == nil {
			err = addStopHooks(spec, resolver, service)
		}
		if err != nil {
			host.Note(s.stack, service, "it will stop without its hooks, if it has any: "+s.masker(nil)(err.Error()))
		}
		return spec
	}
}

func addStopHooks(spec *services.Spec, resolver *resolve.Resolver, service string) error {
	declared := resolver.Config().Services[service]
	if declared == nil || declared.Hooks.PreStop == nil && declared.Hooks.PostStop == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), resolveWait)
	defer cancel()
	whole, err := resolver.Service(ctx, resolve.Actual, resolve.Target{Name: service})
	if err != nil {
		return err
	}
	spec.Dir, spec.Secrets, spec.Hooks = whole.Dir, whole.Secrets, whole.Hooks
	maps.DeleteFunc(spec.Hooks, func(name services.HookName, _ services.Hook) bool {
		return name != services.PreStop && name != services.PostStop
	})
	return nil
}
