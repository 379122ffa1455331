package stack

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/gateway"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/history"
	"devctl/services"
	"devctl/slots"
	"devctl/sys/proc"
)

// An Outcome is what a walk did, whether or not it succeeded.
type Outcome struct {
	Nodes       []Timing     `json:"nodes"`
	ServiceLogs []ServiceLog `json:"service_logs,omitempty"`
	// Affected has each goal of a run with --affected.
	Affected []Reach `json:"affected,omitempty"`
	// Audit has each task of a run with --audit.
	Audit []Audit `json:"audit,omitempty"`
	// Status is the stack as the walk ended, if the plan had services.
	Status *Status `json:"status,omitempty"`
}

// walkOptions are what a command asks of its walk.
type walkOptions struct {
	command string // as others are told of it: "devctl", a verb, and perhaps more
	session string // a job's, which the supervisor has begun; else ""
	jobs    int    // 0: what the machine's budget allows

	dry, force, keepGoing bool
	audit                 bool
	yes                   bool // to every task's question
	pin                   bool // its services stay up afterwards
	glance                bool // it is for `status`, which waits for no engine
	up                    bool // its profile becomes the stack's
	noDependencies        bool
	lazy                  bool // its lazy services are left waiting

	args             map[string][]string          // by task node
	taskOverrides    map[string]string            // -e
	serviceOverrides map[string]map[string]string // -e, by service
	restart          *client.Job                  // nil unless it is one
	referred         map[string][]string          // by task node: the running services that it uses without needing them
	reaches          []Reach                      // --affected
}

// policy says what becomes of a service of the plan that is running already.
func (o walkOptions) policy(service string) client.Replace {
	switch {
	case o.restart == nil:
		return client.IfStale
	case slices.Contains(o.restart.Services, service):
		return o.restart.Replace
	}
	return client.Keep
}

// A walk is one command's way through one plan: it checks the nodes, opens a
// session if there are services, and visits the nodes. Whoever makes one must
// call finish.
type walk struct {
	walkOptions
	stack     *Stack
	config    *config.Config
	plan      *plan.Plan
	console   Console
	session   *session
	engines   *engines
	storage   runner.Storage
	earlyHits earlyHits // from when its nodes have been checked
	// found gives the stack as it was when first asked.
	found  func() (client.View, error)
	inputs resolve.Inputs // with the ports that the stack holds or would get
}

func (s *Stack) newWalk(planner *resolve.Resolver, p *plan.Plan, options walkOptions, console Console) *walk {
	own := client.Client{Stack: s.Stack, Session: options.session}
	w := &walk{
		walkOptions: options, stack: s, config: planner.Config(), plan: p, console: console,
		session: &session{client: own, console: console}, engines: &engines{stack: s, glance: options.glance},
		found:  sync.OnceValues(func() (client.View, error) { return own.View(context.Background()) }),
		inputs: planner.Inputs(),
	}
	w.storage = s.storage(w.newTeam())
	w.inputs.Engine, w.inputs.Present = w.engines.kind, w.present
	if !options.dry {
		w.inputs.Name = sync.OnceValues(func() (slots.Name, error) { return s.TakeName(planner.Project()) })
	}
	w.inputs.Running = sync.OnceValues(func() (resolve.Ports, error) {
		view, err := w.found()
		return runningPorts(view, func(service string) bool { return p.Services[service] != nil && w.policy(service) != client.Keep }), err
	})
	return w
}

func (w *walk) present(service string) bool {
	if w.plan.Services[service] != nil && !w.earlyHits.unneeded[service] {
		return true
	}
	view, _ := w.found()
	known := view.Services[service]
	if known.State == services.Stopping && w.stack.environ.Get("DEVCTL_SERVICE") != "" {
		return true // for a stop hook of one of its dependents, it is still there
	}
	return known.State.Active() || known.State == client.Waiting || known.Lazy != nil
}

// runningPorts lists the ports of the running services, except for those that
// are due to restart. due may be nil.
func runningPorts(view client.View, due func(service string) bool) resolve.Ports {
	ports := resolve.Ports{}
	for name, service := range view.Services {
		if service.State.Active() && (due == nil || !due(name)) {
			ports[name] = service.Ports
		}
	}
	return ports
}

// withRunningPorts returns a resolver that gives the ports on which services run,
// where the config has moved on.
func withRunningPorts(resolver *resolve.Resolver, view client.View) *resolve.Resolver {
	inputs, ports := resolver.Inputs(), runningPorts(view, nil)
	inputs.Running = func() (resolve.Ports, error) { return ports, nil }
	return resolve.New(resolver.Config(), inputs)
}

// visit does the walk. recorder may be nil.
func (w *walk) visit(ctx context.Context, recorder *history.Recorder) (Outcome, error) {
	if err := w.stack.CheckProfile(w.config); err != nil {
		return Outcome{}, err
	}
	jobs, share, err := w.shareOfMachine()
	if err != nil {
		return Outcome{}, err
	} else if share != nil {
		defer share.Close()
	}
	resolver := resolve.New(w.config, w.inputs)
	doomed, err := w.check(ctx, resolver)
	if err != nil {
		return Outcome{}, err
	}
	visited, blocked := w.plan.Graph, blockedBy(w.plan.Graph, doomed)
	// With every goal blocked, nothing that could start would serve any.
	hopeless := !slices.ContainsFunc(w.plan.Goals, func(goal string) bool { return !blocked[goal] })
	if abandoned := w.plan.Abandoned(blocked); hopeless || len(abandoned) > 0 {
		visited = graph.Closure(visited.Names(), func(name string) ([]graph.Edge, bool) {
			return w.plan.Graph.Edges(name), blocked[name] || !hopeless && !abandoned[name]
		})
		maps.Copy(blocked, abandoned)
	}
	if !hopeless {
		w.earlyHits = w.lookAhead(ctx, blocked)
		maps.Copy(blocked, w.earlyHits.unneeded)
	}
	if !hopeless && !w.dry {
		if err := w.confirm(ctx, resolver, blocked); err != nil {
			return Outcome{}, err
		}
		standby := w.planStandby()
		if resolver, err = w.open(ctx, resolver, doomed, standby); err != nil {
			return Outcome{}, err
		}
		visited = standby.visited(visited, doomed)
	}

	visitors := w.newVisitors(resolver)
	defer visitors.ledger.Close()
	auditor := visitors.newAuditor()
	if !hopeless && !w.dry {
		if err := w.stack.enterRun(ctx, visitors.ledger, w.console); err != nil {
			return Outcome{}, err
		}
	}
	timer := &stopwatch{Observer: w.console.Observer, recorder: recorder, index: map[string]int{}}
	w.announceReach(timer)
	observer, leave, err := visitors.guardOutputs(ctx, w.earlyHits.withoutUnneeded(visited), timer)
	if err != nil {
		return Outcome{}, err
	}
	defer leave()
	err = runner.Run(ctx, visited, visitors.nodes, runner.Options{
		Observer: observer, Unfinished: w.console.Unfinished, History: recorder, Signals: w.console.Signals, Terminal: w.console.Terminal, OneStream: w.console.OneStream,
		Doomed: doomed, Jobs: jobs, Budget: share, KeepGoing: w.keepGoing, Force: w.force, Dry: w.dry,
		Audit: w.audit, Spared: w.earlyHits.spared,
	})
	err = visitors.cleanups.run(ctx, timer, w.console, err)
	outcome := Outcome{Nodes: timer.result(visited), Affected: w.reaches}
	err = auditor.conclude(&outcome, err)
	if !w.session.opened || ctx.Err() != nil {
		return outcome, err
	}
	outcome.ServiceLogs = w.explainFailures(ctx, outcome.Nodes)
	view, failure := w.session.client.View(ctx)
	if failure != nil {
		return outcome, errors.Join(err, failure)
	}
	visitors.noteLeftDown(view)
	outcome.Status = w.stack.describeStack(resolver, view)
	return outcome, visitors.addLosses(err, view)
}

// open readies the stack for the visits. If the plan has services, it leases
// them and claims their ports, adds those that can't have theirs to doomed, and
// returns a resolver with the claim.
func (w *walk) open(ctx context.Context, resolver *resolve.Resolver, doomed map[string]error, standby *standby) (*resolve.Resolver, error) {
	names := slices.DeleteFunc(w.plan.ServiceNames(), func(name string) bool { return w.earlyHits.unneeded[name] })
	if err := w.stack.Create(); err != nil || len(names) == 0 {
		return resolver, err
	}
	if _, err := os.Stat(client.CopyMarker(w.stack.Stack)); err == nil {
		return nil, errors.New("this stack's data is an unfinished copy; repeat `devctl up --from`, or discard it with `devctl down --volumes`")
	}
	opening := w.opening(resolver, names)
	opening.Due, opening.Pin, opening.Up = w.due(doomed), w.pin, w.up
	opened, err := w.session.open(ctx, standby.narrow(opening))
	if err != nil {
		return nil, err
	}
	for _, conflict := range opened.Claim.Conflicts {
		if service := w.plan.Services[conflict.Service]; service != nil {
			doomed[service.Entry()] = errors.New(conflict.Reason)
		}
	}
	if due := w.due(doomed); len(due) < len(opening.Due) {
		opening.Due = due
		if _, err := w.session.open(ctx, standby.narrow(opening)); err != nil {
			return nil, err
		}
	}
	if w.walkOptions.session == "" { // a job has nobody to warn
		if err := gateway.Revive(ctx, w.stack.Home); err != nil {
			w.console.warn(err.Error())
		}
	}
	for _, warning := range opened.Warnings {
		w.console.warn(warning)
	}
	return resolve.New(w.config, w.inputs.WithClaim(opened.Claim)), nil
}

// opening asks for a lease on some services, and their ports.
func (w *walk) opening(resolver *resolve.Resolver, names []string) client.Opening {
	return client.Opening{
		Client: proc.Self(), Command: w.command, Services: names,
		Profile: resolver.Profile(), Env: w.stack.caller, Piped: w.config.Piped(), Want: resolver.Want(names),
	}
}

// due lists the services that may be stopped ahead of their turn. It spares those
// that are known to be unable to start again.
func (w *walk) due(doomed map[string]error) []string {
	blocked := blockedBy(w.plan.Graph, doomed)
	return slices.DeleteFunc(w.plan.ServiceNames(), func(name string) bool {
		return w.policy(name) == client.Keep || w.earlyHits.spared[name] || blocked[w.plan.Services[name].Entry()]
	})
}

// finish ends the walk's session, and returns the error that matters most.
func (w *walk) finish(err error) error {
	w.storage.Team.Close()
	if err := w.engines.close(); err != nil {
		w.console.warn(err.Error())
	}
	closing := w.session.close()
	if err != nil && closing != nil {
		w.console.warn(closing.Error())
	}
	return cmp.Or(err, closing)
}
