package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"devctl/internal/config"
	"devctl/internal/plan/resolve"
	"devctl/internal/stack"
	"devctl/services"
	"devctl/services/host"
	"devctl/sys/prose"
	"devctl/sys/watch"
)

// A liveCheck looks at what a stack's services share with the rest of the
// machine: ports, engines and watches.
type liveCheck struct {
	*Report
	resolver *resolve.Resolver
	status   *stack.Status
	services []string        // those that a bare `up` starts
	running  map[string]bool // by service, or config.ProxyName
}

func newLiveCheck(report *Report, resolver *resolve.Resolver, status *stack.Status, names []string) liveCheck {
	running := map[string]bool{config.ProxyName: status.Proxy != ""}
	for _, service := range status.Services {
		running[service.Name] = !service.State.Idle()
	}
	return liveCheck{report, resolver, status, names, running}
}

func (c liveCheck) checkPorts() {
	if len(c.services) == 0 {
		return
	}
	claim, err := c.resolver.Claim()
	if err != nil {
		c.addError(Ports, "", err, "see what holds the slots with `devctl instances`")
		return
	}
	owners := slices.Concat(c.services, []string{config.ProxyName})
	refused := map[string]bool{}
	for _, conflict := range claim.Conflicts {
		refused[conflict.Service] = true
		if slices.Contains(owners, conflict.Service) {
			c.addPortError(conflict.Service, conflict.Cause, cmp.Or(conflict.Fix, "change the port in devctl.local.toml"))
		}
	}
	var numbers []string
	for _, name := range owners {
		ports := slices.Sorted(maps.Values(claim.Ports[name]))
		for _, port := range ports {
			numbers = append(numbers, strconv.Itoa(port))
		}
		if !refused[name] && !c.running[name] {
			c.checkVacant(name, claim.Ports[name])
		}
	}
	if len(numbers) == 0 {
		return
	}
	slot := fmt.Sprint("slot ", claim.Slot)
	if claim.Reason != "" {
		slot += " (" + claim.Reason + ")"
	}
	c.pass(Ports, slot+": nothing else holds "+prose.List(numbers, mostNames))
}

// checkVacant reports each process that is in the way of a service, or of the proxy.
func (c liveCheck) checkVacant(name string, ports map[string]int) {
	service := cmp.Or(c.resolver.Config().Services[name], &config.Service{})
	look := func(ports map[string]int, singleton string) {
		if conflict := host.FindConflict(c.resolver.Inputs().Stack, ports, singleton, service.UDPPorts()...); conflict != nil {
			c.addPortError(name, conflict.Cause, conflict.Fix)
		}
	}
	for _, port := range slices.SortedFunc(maps.Keys(ports), func(a, b string) int { return ports[a] - ports[b] }) {
		look(map[string]int{port: ports[port]}, "")
	}
	look(nil, service.Singleton)
}

func (c liveCheck) addPortError(owner, cause, fix string) {
	if owner == config.ProxyName {
		owner = "proxy"
	}
	c.add(Ports, Error, owner+": "+cause, fix)
}

func (c liveCheck) checkEngines(ctx context.Context) {
	users := map[string][]string{}
	for _, name := range c.services {
		if container := c.resolver.Config().Services[name].Container; container != nil {
			users[container.Engine] = append(users[container.Engine], name)
		}
	}
	inputs := c.resolver.Inputs()
	for _, kind := range config.Keys(users) {
		names := prose.List(users[kind], mostNames)
		engine, err := host.Connect(ctx, inputs.Stack, kind, inputs.Caller)
		if err != nil {
			c.addError(Engine, names, err, "start Podman or Docker")
			continue
		}
		c.pass(Engine, engine.Address().Kind+" answers, for "+names)
		engine.Close()
	}
}

func (c liveCheck) checkServices() {
	var well []string
	for _, service := range c.status.Services {
		switch name := service.Name; {
		case service.State == services.Failed:
			firstLine, _, _ := strings.Cut(service.LastError, "\n")
			c.add(Services, Warning, name+" failed: "+cmp.Or(firstLine, "no cause is recorded"), "see `devctl logs "+name+"`, then `devctl up "+name+"`")
		case !service.State.Active():
		case service.Orphan:
			c.add(Services, Warning, name+" runs, but the config no longer has it", "run `devctl stop "+name+"`")
		case service.Health == services.Unhealthy:
			c.add(Services, Warning, name+" is unhealthy", "see `devctl logs "+name+"`, then `devctl restart "+name+"`")
		case service.RestartRequired:
			c.add(Services, Warning, name+" runs with an older config: "+prose.List(service.Changed, mostNames)+" changed", "run `devctl up "+name+"`")
		default:
			well = append(well, name)
		}
	}
	switch names := prose.List(well, mostNames); {
	case len(well) == 0:
	case c.status.Supervisor == nil:
		c.add(Services, Warning, "the supervisor is gone, so nothing checks or restarts "+names, "run `devctl up`, which takes them over")
	default:
		c.pass(Services, "running: "+names)
	}
}

// checkWatches sets up, for a moment, all that `up` would add: nothing else tells
// whether the limits leave room for it.
func (c liveCheck) checkWatches(ctx context.Context) {
	for _, name := range c.services {
		if !c.resolver.Config().Services[name].Watch.Enabled || c.running[name] {
			continue
		}
		spec, _ := c.resolver.Service(ctx, resolve.Preview, resolve.Target{Name: name})
		if spec == nil { // another check has said why
			continue
		}
		watcher, err := watch.Start(*spec.Watch)
		if err != nil {
			c.addError(Watching, name, err, "narrow its watch.paths")
			continue
		}
		defer watcher.Close()
	}
}
