package stack

import (
	"cmp"
	"context"
	"slices"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/services/host"
)

// A Preview is a plan as it is shown.
type Preview struct {
	Profile     string                    `json:"profile"`
	Waves       [][]string                `json:"waves"`
	Shutdown    [][]string                `json:"shutdown"`
	Nodes       []PlanNode                `json:"nodes"` // dependencies first
	Slot        int                       `json:"slot"`
	Ports       map[string]map[string]int `json:"ports"`
	Provisional bool                      `json:"provisional"` // the ports are those that it would get
	Blockers    []Blocker                 `json:"blockers"`
	// Waiting lists the nodes that a bare `up` leaves for a request to start.
	Waiting []string `json:"waiting,omitempty"`
}

// A PlanNode is one node of a Preview.
type PlanNode struct {
	Name  string      `json:"name"`
	Kind  runner.Kind `json:"kind"`
	Needs []string    `json:"needs"`
	After []string    `json:"after,omitempty"`
}

// A Blocker is why a node can't start.
type Blocker struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Plan shows what `run` or `up` would walk for some goals, or with none, what a
// bare `up` would. It starts nothing and claims nothing.
func (s *Stack) Plan(ctx context.Context, words []string) (*Preview, error) {
	resolver, groups, err := s.readGoals(words)
	if err != nil {
		return nil, err
	}
	goals := slices.Concat(groups...)
	if len(words) == 0 {
		goals, _ = serviceGoals(resolver, nil)
	}
	if len(words) == 0 || !slices.ContainsFunc(goals, func(goal plan.Goal) bool { return resolver.Config().Tasks[goal.Name] != nil }) {
		groups = [][]plan.Goal{goals} // as `up` does, all at once
	}
	return s.previewWith(ctx, resolver, groups, walkOptions{dry: true, lazy: len(words) == 0})
}

func (s *Stack) preview(ctx context.Context, resolver *resolve.Resolver, groups [][]plan.Goal) (*Preview, error) {
	return s.previewWith(ctx, resolver, groups, walkOptions{dry: true})
}

func (s *Stack) previewWith(ctx context.Context, resolver *resolve.Resolver, groups [][]plan.Goal, options walkOptions) (*Preview, error) {
	p, err := plan.New(ctx, resolver, plan.Request{Groups: groups})
	if err != nil {
		return nil, err
	}
	w := s.newWalk(resolver, p, options, Console{})
	defer w.engines.close()
	doomed, err := w.check(ctx, resolve.New(w.config, w.inputs))
	if err != nil {
		return nil, err
	}
	preview := &Preview{
		Profile: resolver.Profile(), Waves: p.Graph.Waves(), Shutdown: p.Shutdown(w.config).Waves(),
		Nodes: planNodes(p), Ports: map[string]map[string]int{}, Blockers: []Blocker{},
	}
	if standby := w.planStandby(); standby != nil {
		preview.Waiting = slices.DeleteFunc(slices.Clone(p.Graph.Names()), func(node string) bool { return !standby.asleep[node] })
	}
	shown := map[string]string{} // a hook is shown as its service
	for name, service := range p.Services {
		shown[service.Entry()] = name
	}
	for _, name := range p.Graph.Names() {
		if err := doomed[name]; err != nil {
			preview.Blockers = append(preview.Blockers, Blocker{cmp.Or(shown[name], name), err.Error()})
		}
	}
	if len(p.Services) == 0 {
		return preview, nil
	}
	return preview, w.previewPorts(resolver, preview)
}

func planNodes(p *plan.Plan) []PlanNode {
	nodes, kinds := []PlanNode{}, p.Kinds()
	for _, name := range p.Graph.Names() {
		node := PlanNode{Name: name, Kind: kinds[name], Needs: []string{}}
		for _, edge := range p.Graph.Edges(name) {
			if !edge.Kind.Needs() {
				node.After = append(node.After, edge.To)
			} else {
				node.Needs = append(node.Needs, edge.To)
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (w *walk) previewPorts(resolver *resolve.Resolver, preview *Preview) error {
	claim, err := resolver.Claim()
	if err != nil {
		return err
	}
	view, err := w.found()
	held, _ := w.stack.Held()
	preview.Slot = claim.Slot
	contested := map[string]bool{}
	for _, conflict := range claim.Conflicts {
		contested[conflict.Service] = true
		if w.plan.Services[conflict.Service] != nil {
			preview.Blockers = append(preview.Blockers, Blocker{conflict.Service, conflict.Reason})
		}
	}
	for _, name := range w.plan.ServiceNames() {
		ports := claim.Ports[name]
		if len(ports) > 0 {
			preview.Ports[name] = ports
			preview.Provisional = preview.Provisional || len(held.Ports[name]) < len(ports)
		}
		if contested[name] || !view.Services[name].State.Idle() {
			continue
		}
		if conflict := host.FindConflict(w.stack.Stack, ports, w.config.Services[name].Singleton, w.config.Services[name].UDPPorts()...); conflict != nil {
			preview.Blockers = append(preview.Blockers, Blocker{name, conflict.Error()})
		}
	}
	return err
}
