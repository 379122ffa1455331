package host

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"devctl/services"
	"devctl/services/dataserver"
	"devctl/slots/ports"
	"devctl/sys/proc"
)

const (
	// strangerWait is how long a start goes on while a stranger has its port. The
	// stranger may leave, and the service may show what it does about it.
	strangerWait = 5 * time.Second

	// nextPorts is how far above its own a server looks for a free port.
	nextPorts = 20
)

// An ownership is what is known of a listener on one of a service's ports.
type ownership struct {
	// With neither of these, it may be the service's: an engine holds the port, or
	// a process that can't be looked up.
	own      bool
	stranger *Conflict

	holder     proc.ID // zero if unknown
	dataServer string
}

// A portGuard watches who listens on the ports of one process. It is safe for
// concurrent use.
type portGuard struct {
	process *process

	mu            sync.Mutex
	known         map[ports.Listener]ownership // those that the last look saw
	strangerSince time.Time
}

// check returns a *services.PortTakenError if a stranger listens on one of the
// ports. It may go by a list of listeners as old as maxAge.
func (g *portGuard) check(maxAge time.Duration) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if spec := g.process.Spec(); len(spec.Ports) == 0 && spec.Check.Undeclared == 0 {
		return nil
	}
	if maxAge > 0 && !ports.CheapToList() && g.holderEnded() {
		maxAge = 0
	}
	taken := g.look(maxAge)
	if taken != nil && maxAge > 0 {
		taken = g.look(0)
	}
	if taken == nil {
		g.strangerSince = time.Time{}
		return nil
	}
	if g.strangerSince.IsZero() {
		g.strangerSince = time.Now()
	}
	taken.Final = taken.Final || time.Since(g.strangerSince) >= strangerWait
	return taken
}

func (g *portGuard) holderEnded() bool {
	for _, o := range g.known {
		if o.holder.PID != 0 && !o.holder.Alive() {
			return true
		}
	}
	return false
}

func (g *portGuard) look(maxAge time.Duration) *services.PortTakenError {
	all, spec := listeners.get(maxAge), g.process.Spec()
	// An engine publishes on 127.0.0.1 or fails the start, so only ::1 is open to a stranger.
	matters := func(l ports.Listener) bool {
		watched := spec.HasTCPPort(l.Port()) || l.Port() == spec.Check.Undeclared
		return watched && l.ServesLocalhost() && (spec.Container == nil || l.Address.Addr().Is6())
	}
	tree := sync.OnceValue(func() map[ports.Listener]int { return g.heldByTree(all) })
	seen := map[ports.Listener]ownership{}
	for _, l := range all {
		if o, ok := g.known[l]; ok {
			seen[l] = o
		} else if matters(l) {
			seen[l] = g.identify(l, tree()[l])
		}
	}
	g.known = seen

	for _, l := range all {
		o, ok := seen[l]
		if !ok || o.own || o.stranger == nil && (maxAge > 0 || l.Port() == spec.Check.Undeclared) {
			continue
		}
		next := g.nextPortTaken(l.Port(), tree())
		if o.stranger == nil && next == 0 {
			continue
		}
		if o.stranger == nil { // the service would not have moved if the port were its own
			o.stranger = portConflict(g.process.host.site.Stack, l.Holder(), l.Port())
			seen[l] = o
		}
		if next == 0 {
			return &services.PortTakenError{Cause: o.stranger.Cause, Fix: o.stranger.Fix}
		}
		cause := fmt.Sprintf("it listens on port %d instead, since %s", next, o.stranger.Cause)
		return &services.PortTakenError{Cause: cause, Fix: o.stranger.Fix, Final: true}
	}
	return nil
}

func (g *portGuard) heldByTree(all []ports.Listener) map[ports.Listener]int {
	var pids []int
	for _, id := range g.process.Record().Keeper.Descendants() {
		pids = append(pids, id.PID)
	}
	return ports.HeldBy(pids, all)
}

// identify takes the pid, or 0, of a process under the keeper that holds the listener.
func (g *portGuard) identify(l ports.Listener, ownPID int) ownership {
	holder := ports.Holder{PID: ownPID}
	if ownPID == 0 {
		holder = l.Holder()
	}
	id, err := proc.Identify(holder.PID)
	if holder.PID == 0 || err != nil {
		return ownership{}
	}
	host, keeper := g.process.host, g.process.Record().Keeper
	switch {
	case ownPID != 0 || id.Descends(keeper) || id.MayBeOrphanOf(keeper) || host.started(id):
		return ownership{own: true, holder: id, dataServer: dataserver.OfProcess(id.Program())}
	case forwardsForEngine(holder) || !id.Alive():
		return ownership{holder: id}
	}
	stranger := portConflict(host.site.Stack, holder, l.Port())
	if l.Port() == g.process.Spec().Check.Undeclared {
		if serviceOf(host.site.Stack, id) != "" {
			return ownership{holder: id}
		}
		stranger.Fix = "stop it, and list the port under `ports` so that each stack gets its own; to check another's server, use health.command"
	}
	return ownership{holder: id, stranger: stranger}
}

// nextPortTaken returns the port just above one of its own on which the service
// listens instead, or 0.
func (g *portGuard) nextPortTaken(port int, held map[ports.Listener]int) int {
	var numbers []int
	for l := range maps.Keys(held) {
		numbers = append(numbers, l.Port())
	}
	for next := port + 1; next <= port+nextPorts && !slices.Contains(numbers, port); next++ {
		if slices.Contains(numbers, next) && !g.process.Spec().HasPort(next) {
			return next
		}
	}
	return 0
}

// dataServer names the one that listens on the service's ports, if the last look
// saw one. It also reports whether the service listens on any.
func (g *portGuard) dataServer() (name string, listens bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, o := range g.known {
		name, listens = max(name, o.dataServer), listens || o.own
	}
	return name, listens
}

// forwardsForEngine reports whether a holder is the part of a container engine, or
// of its VM, that publishes ports, as it does for a command such as `docker run -p`.
func forwardsForEngine(holder ports.Holder) bool {
	program := strings.TrimSuffix(strings.ToLower(holder.Command), ".exe")
	if program == "ssh" { // Lima's way, and that of a tunnel which joins a shared connection
		return strings.HasSuffix(strings.TrimSpace(proc.CommandLine(holder.PID)), "[mux]")
	}
	const forwarders = "docker-proxy dockerd com.docker. vpnkit rootlesskit rootlessport conmon podman slirp4netns pasta passt " +
		"gvproxy wslrelay wslhost limactl qemu-system- orbstack host-switch container-runtime"
	return slices.ContainsFunc(strings.Fields(forwarders), func(start string) bool { return strings.HasPrefix(program, start) })
}
