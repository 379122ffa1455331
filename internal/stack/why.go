package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
)

// An Explanation says why a task would run or not, or why a service is as it is.
type Explanation struct {
	Name    string      `json:"name"`
	Kind    runner.Kind `json:"kind"`
	State   string      `json:"state"` // a service's; for a task: would_run, skipped or blocked
	Reasons []string    `json:"reasons"`
}

// Why explains one node, given with its params. It changes nothing.
func (s *Stack) Why(ctx context.Context, words []string) (*Explanation, error) {
	resolver, groups, err := s.readGoals(words)
	if err != nil {
		return nil, err
	}
	if len(groups) != 1 || len(groups[0]) != 1 {
		return nil, Usagef("name one task or service")
	}
	if name := groups[0][0].Name; resolver.Config().Services[name] != nil {
		return s.whyService(ctx, resolver, name)
	}
	warnings := &collector{}
	p, outcome, err := s.dryRun(ctx, resolver, groups[0][0], warnings)
	report, failed := errors.AsType[*runner.Report](err)
	if err != nil && !failed {
		return nil, err
	}
	explanation := whyTask(p, outcome.Nodes)
	if failed {
		explanation.State, explanation.Reasons = string(runner.Blocked), nil
		for _, failure := range report.Failures {
			explanation.Reasons = append(explanation.Reasons, fmt.Sprintf("%s: %v", failure.Node, failure.Err))
		}
	}
	explanation.Reasons = append(explanation.Reasons, warnings.warnings...)
	return explanation, nil
}

// dryRun previews a goal, which decides by the very code that a run does.
func (s *Stack) dryRun(ctx context.Context, resolver *resolve.Resolver, goal plan.Goal, observer runner.Observer) (*plan.Plan, Outcome, error) {
	request := plan.Request{Groups: [][]plan.Goal{{goal}}}
	p, err := plan.New(ctx, resolver, request)
	if err != nil {
		return nil, Outcome{}, err
	}
	p, referred, err := s.planReferred(ctx, resolver, request, p, Console{Observer: observer})
	if err != nil {
		return nil, Outcome{}, err
	}
	w := s.newWalk(resolver, p, walkOptions{dry: true, keepGoing: true, referred: referred}, Console{Observer: observer})
	outcome, err := w.run(ctx)
	return p, outcome, w.finish(err)
}

func whyTask(p *plan.Plan, nodes []Timing) *Explanation {
	goal := p.Goals[0]
	explanation := &Explanation{Name: goal, Kind: runner.TaskNode, State: string(runner.Skipped), Reasons: []string{}}
	combinations := map[string]bool{}
	for _, name := range p.Tasks[goal].Combinations {
		combinations[name] = true
	}
	var own, first, vars []string
	for _, node := range inPlanOrder(p, nodes) {
		part := combinations[node.Node] || !p.Graph.Has(node.Node) && strings.HasPrefix(node.Node, goal+"[") // or one of its files
		switch {
		case node.Kind == runner.VarNode && node.State == runner.Skipped:
			vars = append(vars, node.Node+" "+node.Detail)
		case combinations[node.Node]:
			own = append(own, node.Node+": "+cmp.Or(node.Detail, strings.ReplaceAll(string(node.State), "_", " ")))
		case node.Node == goal && node.Detail != "":
			own = append(own, node.Detail)
		case node.State != runner.WouldRun || node.Node == goal || node.Kind == runner.HookNode:
		case part:
			own = append(own, node.Node+": "+node.Detail)
		default:
			first = append(first, strings.TrimSuffix(fmt.Sprintf("%s comes first: %s", node.Node, node.Detail), ": "))
		}
		if node.State == runner.WouldRun && (part || node.Node == goal || p.Tasks[goal].Group) {
			explanation.State = string(runner.WouldRun)
		}
	}
	if p.Tasks[goal].Group && len(own)+len(first) == 0 {
		own = append(own, "it has no command, and its dependencies have nothing to do")
	}
	explanation.Reasons = append(explanation.Reasons, slices.Concat(own, first, vars)...)
	return explanation
}

// inPlanOrder sorts a preview's nodes as the plan has them, then any files, and the goal last.
func inPlanOrder(p *plan.Plan, nodes []Timing) []Timing {
	names := p.Graph.Names()
	fromEnd := make(map[string]int, len(names))
	for i, name := range names {
		fromEnd[name] = len(names) - i
	}
	fromEnd[p.Goals[0]] = -1
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b Timing) int { return fromEnd[b.Node] - fromEnd[a.Node] })
}

func (s *Stack) whyService(ctx context.Context, resolver *resolve.Resolver, name string) (*Explanation, error) {
	view, err := s.client().View(ctx)
	if err != nil {
		return nil, err
	}
	status := s.describeStack(resolver, view)
	service := status.Services[slices.IndexFunc(status.Services, func(s ServiceStatus) bool { return s.Name == name })]
	explanation := &Explanation{Name: name, Kind: runner.ServiceNode, State: string(service.State), Reasons: []string{}}
	add := func(label, text string) {
		if text != "" {
			explanation.Reasons = append(explanation.Reasons, label+": "+text)
		}
	}
	preview, err := s.preview(ctx, resolver, [][]plan.Goal{{{Name: name}}})
	if err != nil {
		return nil, err
	}
	for _, blocker := range preview.Blockers {
		add("blocked at "+blocker.Name, blocker.Reason)
	}
	add("waiting", service.Waiting)
	add("last start", service.Reason)
	if service.Restarts > 0 {
		add(fmt.Sprintf("restarted %d times by its policy, last", service.Restarts), service.LastError)
	} else {
		add("last error", service.LastError)
	}
	known := view.Services[name]
	if service.State.Idle() {
		if known.Lazy != nil {
			add("lazy", "the next request for it starts it")
		} else if service.State == Waiting {
			add("lazy", "only lazy services need it, and it starts with the first of them")
		}
		if len(preview.Blockers) == 0 {
			add("nothing blocks it", "`devctl up "+name+"` starts it")
		}
		return explanation, nil
	}
	p, outcome, err := s.dryRun(ctx, resolver, plan.Goal{Name: name}, &collector{})
	if _, blocked := errors.AsType[*runner.Report](err); err != nil && !blocked {
		return nil, err
	}
	for _, node := range outcome.Nodes {
		switch task := p.Tasks[node.Node]; {
		case node.State != runner.WouldRun:
		case node.Node == name:
			add("the next `devctl up` restarts it", node.Detail)
		case task != nil && task.Builds && !task.Sourced:
			add("the next `devctl up` runs "+node.Node, "it has no sources; if its outputs change, "+name+" restarts")
		case task != nil && task.Sourced || !p.Graph.Has(node.Node): // or one file of a task's `each`
			add("the next `devctl up` runs "+node.Node, node.Detail)
		}
	}
	if service.Pinned {
		add("pinned by", "`devctl up`, until `stop` or `down`")
	}
	if known.Awake && known.Lazy != nil && known.Lazy.Idle > 0 && !service.Pinned {
		add("kept awake by", fmt.Sprintf("requests, until none has come for %v", known.Lazy.Idle))
	} else if known.Awake {
		add("kept awake by", "a request, until `stop` or `down`")
	}
	add("leased by", strings.Join(service.LeasedBy, ", "))
	dependents := slices.DeleteFunc(activeIn(view), func(other string) bool { return !slices.Contains(view.Services[other].Needs, name) })
	add("needed by", strings.Join(dependents, ", "))
	return explanation, nil
}

// A collector is an Observer that keeps the warnings of a dry run.
type collector struct {
	mu       sync.Mutex
	warnings []string
}

func (c *collector) Event(e runner.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.State == runner.Warning {
		c.warnings = append(c.warnings, fmt.Sprintf("warning for %s: %s", e.Node, e.Detail))
	}
}

func (*collector) Output(string, bool, []byte) {}
func (*collector) Lend(string) func()          { return func() {} }
