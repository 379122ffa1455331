package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"devctl/graph"
	"devctl/internal/advice"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor"
	"devctl/runner"
	"devctl/runner/cache"
	"devctl/services"
	"devctl/sys/proc"
)

// An Outcome is what a walk did, whether or not it succeeded.
type Outcome struct {
	Nodes []Timing `json:"nodes"`
	// Status is the stack as the walk ended, if the plan had services.
	Status *Status `json:"status,omitempty"`
}

// A walk is one command's way through one plan: it checks, opens a session with
// the supervisor if there are services, visits the nodes, and closes.
type walk struct {
	stack    *Stack
	resolver *resolve.Resolver
	plan     *plan.Plan
	console  Console
	client   supervisor.Client

	// Set before check.
	command       string // as others are told of it
	jobs          int
	dry, force    bool
	keepGoing     bool
	pin, up       bool
	taskOverrides map[string]string
	overrides     map[string]map[string]string // by service
	restart       *restarting                  // nil unless it is one

	doomed  map[string]error
	opened  bool
	view    func() (supervisor.View, error) // the stack as it was found
	engines *engines
	timer   *stopwatch
	launch  map[string]*launch         // by service
	serves  func() map[string][]string // for a task's node, the plan's services right after it
	holders func() map[int]string      // not before open

	taskResolver func() (*resolve.Resolver, error) // not before open
}

func (s *Stack) newWalk(resolver *resolve.Resolver, goals [][]plan.Goal, command string, console Console) (*walk, error) {
	p, err := plan.New(resolver, goals)
	if err != nil {
		return nil, err
	}
	w := &walk{
		stack: s, resolver: resolver, plan: p, console: console, client: s.client(), command: command, jobs: runtime.NumCPU(),
		doomed: map[string]error{}, engines: &engines{stack: s}, launch: map[string]*launch{},
	}
	for _, service := range p.Services {
		w.launch[service] = &launch{}
	}
	w.view = sync.OnceValues(func() (supervisor.View, error) { return w.client.View(context.Background()) })
	w.serves, w.holders = sync.OnceValue(w.findServed), sync.OnceValue(w.findHolders)
	resolver.Engine = w.engines.kind
	resolver.Present = func(service string) bool {
		if w.launch[service] != nil {
			return true
		}
		view, _ := w.view()
		return view.Services[service].State.Active()
	}
	w.taskResolver = sync.OnceValues(w.newTaskResolver)
	if len(p.Services) == 0 {
		useRunningPorts(resolver, w.view, nil)
		w.taskResolver = func() (*resolve.Resolver, error) { return resolver, nil }
	}
	return w, nil
}

func (w *walk) target(name string) resolve.Target {
	target := w.plan.Targets[name]
	if target.Overrides = w.overrides[target.Name]; w.plan.Nodes[name].Kind == runner.TaskNode {
		target.Overrides = w.taskOverrides
	}
	return target
}

// check finds the nodes that are blocked from the start. Its error is for a
// config at fault, which starts nothing at all.
func (w *walk) check(ctx context.Context) error {
	if len(w.plan.Services) > 0 { // the real ports aren't known until they are claimed
		defer w.resolver.Suppose()()
	}
	var problems config.Problems
	for _, name := range w.plan.Graph.Names() {
		kind, entry := w.plan.Nodes[name].Kind, name
		if kind != runner.TaskNode && kind != runner.ServiceNode {
			continue
		}
		err := w.checkNode(ctx, name)
		if problems = append(problems, problemsIn(err)...); kind == runner.ServiceNode {
			entry = w.plan.Entry(name)
		}
		if err != nil {
			w.doomed[entry] = err
		}
	}
	if len(problems) > 0 {
		return problems.Sorted()
	}
	return nil
}

func (w *walk) checkNode(ctx context.Context, name string) error {
	target := w.target(name)
	if node := w.resolver.Config.Node(target.Name); !node.Enabled {
		return fmt.Errorf("it is disabled (%s)", node.Place.Key("enabled").Position())
	}
	if err := w.resolver.Check(target); err != nil {
		return err
	}
	if service := w.resolver.Config.Services[target.Name]; service != nil && service.Container != nil {
		_, err := w.engines.find(ctx, service.Container.Engine)
		return err
	}
	return nil
}

// blocked returns the doomed nodes, and all that need one.
func (w *walk) blocked() map[string]bool {
	blocked := map[string]bool{}
	if len(w.doomed) > 0 {
		doomed := config.Keys(w.doomed)
		for _, name := range slices.Concat(doomed, w.plan.Graph.Reverse().Reach(doomed, nil)) {
			blocked[name] = true
		}
	}
	return blocked
}

// open claims the ports and leases the services, before any node is visited.
func (w *walk) open(ctx context.Context) error {
	if _, err := os.Stat(supervisor.CopyMarker(w.stack.Stack)); err == nil {
		return errors.New("this stack's data is an unfinished copy; repeat `devctl up --from`, or discard it with `devctl down --volumes`")
	}
	if w.client.Session == "" {
		w.client.Session = rand.Text()
	}
	w.opened = true // even if the reply never comes
	opened, err := w.client.Open(ctx, supervisor.Opening{
		Client: proc.Self(), Command: w.command, Services: w.plan.Services, Pin: w.pin,
		Profile: w.resolver.Profile, Up: w.up, Env: w.stack.caller, Piped: w.resolver.Config.Piped(),
		Want: w.resolver.Want(w.plan.Services),
	}, w.console.stopping)
	if err != nil {
		return err
	}
	w.resolver.Hold(opened.Claim)
	for _, conflict := range opened.Claim.Conflicts {
		if w.launch[conflict.Service] != nil {
			w.doomed[w.plan.Entry(conflict.Service)] = errors.New(conflict.Reason)
		}
	}
	for _, warning := range opened.Warnings {
		w.console.warn(warning)
	}
	if w.up && opened.Claim.Slot > 0 {
		for _, problem := range advice.LiteralPorts(w.resolver.Config, w.resolver.Profile) {
			w.console.warn(problem.Error())
		}
	}
	return nil
}

// run does all but close, which must follow whatever it returns.
func (w *walk) run(ctx context.Context) (Outcome, error) {
	if err := w.stack.checkProfile(w.resolver.Config); err != nil {
		return Outcome{}, err
	}
	if err := w.check(ctx); err != nil {
		return Outcome{}, err
	}
	blocked := w.blocked()
	visited := w.plan.Graph
	if !slices.ContainsFunc(w.plan.Goals, func(goal string) bool { return !blocked[goal] }) {
		// Nothing that could start would serve any goal.
		visited = graph.Closure(visited.Names(), func(name string) ([]graph.Edge, bool) { return w.plan.Graph.Edges(name), blocked[name] })
	} else if err := w.prepare(ctx); err != nil {
		return Outcome{}, err
	}
	w.timer = &stopwatch{Observer: w.console.Observer, index: map[string]int{}}
	r := &runner.Runner{
		Graph: visited, Nodes: w.plan.Nodes, Doomed: w.doomed, Stack: w, Observer: w.timer, Signals: w.console.Signals,
		CheckoutDir: w.stack.CheckoutDir(), StackDir: supervisor.TasksDir(w.stack.Stack), OnceDir: supervisor.OnceDir(w.stack.Stack),
		Cache: cache.Store{Dir: filepath.Join(w.stack.Home, "cache")},
		Jobs:  w.jobs, KeepGoing: w.keepGoing, Force: w.force, Dry: w.dry, Terminal: w.console.Terminal,
	}
	err := r.Run(ctx)
	outcome := Outcome{Nodes: w.timer.result(visited)}
	if w.opened && ctx.Err() == nil {
		err = w.conclude(ctx, &outcome, err)
	}
	return outcome, err
}

func (w *walk) prepare(ctx context.Context) error {
	if w.dry {
		return nil
	}
	if err := w.stack.Create(); err != nil || len(w.plan.Services) == 0 {
		return err
	}
	w.skipOwnHook()
	return w.open(ctx)
}

// skipOwnHook keeps a command that a service's post_start has called, such as
// `devctl run seed`, from waiting for that hook to end.
func (w *walk) skipOwnHook() {
	service, _ := resolve.Lookup(w.stack.environ, "DEVCTL_SERVICE")
	if w.plan.Stages[service] != services.Complete {
		return
	}
	if view, _ := w.view(); view.Services[service].State.Active() && proc.Self().Descends(view.Supervisor) {
		w.plan.Stages[service] = services.Ready
	}
}

// conclude takes a last look, since a service that was ready may have died while
// the others were starting, or as the last task ended.
func (w *walk) conclude(ctx context.Context, outcome *Outcome, walked error) error {
	view, err := w.client.View(ctx)
	if err != nil {
		return errors.Join(walked, err)
	}
	if w.restart != nil {
		w.restart.settle(w, view)
	}
	w.settleDisplaced(view)
	outcome.Status = w.stack.status(w.resolver, nil, view, false)
	report, failed := errors.AsType[*runner.Report](walked)
	if !failed {
		report = &runner.Report{}
	}
	told := report.Error()
	for _, name := range w.plan.Services {
		service := view.Services[name]
		if !w.launch[name].arrived || service.State.Active() || strings.Contains(told, "its service "+name+" ") {
			continue
		}
		ending := fmt.Errorf("it started, but then %s; see `devctl logs %s`", cmp.Or(service.LastError, "was stopped"), name)
		report.Failures = append(report.Failures, runner.Failure{Node: name, Kind: runner.TaskNode, Err: ending})
	}
	if len(report.Failures) > 0 {
		return report
	}
	return walked
}

// close ends the session, and waits for what only it held to stop. The signal
// that ended the walk doesn't cut that short, but one more does.
func (w *walk) close() error {
	w.engines.close()
	if !w.opened {
		return nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	repeated := w.console.Signals.Repeated()
	go func() {
		select {
		case <-repeated:
			cancel(errors.New("its services are still stopping, in the background"))
		case <-ctx.Done():
		}
	}()
	return w.client.Close(ctx, w.console.stopping)
}

// finish closes, and returns the error that matters most.
func (w *walk) finish(err error) error {
	closing := w.close()
	if err == nil {
		return closing
	} else if closing != nil {
		w.console.warn(closing.Error())
	}
	return err
}
