package stack

import (
	"context"
	"slices"

	"devctl/graph"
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
	if !slices.ContainsFunc(goals, func(goal plan.Goal) bool { return resolver.Config.Tasks[goal.Name] != nil }) {
		groups = [][]plan.Goal{goals} // as `up` does, all at once
	}
	return s.preview(ctx, resolver, groups)
}

func (s *Stack) preview(ctx context.Context, resolver *resolve.Resolver, groups [][]plan.Goal) (*Preview, error) {
	w, err := s.newWalk(resolver, groups, "", Console{})
	if err != nil {
		return nil, err
	}
	defer w.close()
	if err := w.check(ctx); err != nil {
		return nil, err
	}
	preview := &Preview{
		Profile: resolver.Profile, Waves: w.plan.Graph.Waves(), Shutdown: w.plan.Shutdown(resolver.Config).Waves(),
		Nodes: planNodes(w.plan), Ports: map[string]map[string]int{}, Blockers: []Blocker{},
	}
	for _, name := range w.plan.Graph.Names() {
		if err := w.doomed[name]; err != nil {
			if w.plan.Nodes[name].Kind == runner.HookNode {
				name = w.plan.Targets[name].Name
			}
			preview.Blockers = append(preview.Blockers, Blocker{name, err.Error()})
		}
	}
	if len(w.plan.Services) == 0 {
		return preview, nil
	}
	return preview, w.previewPorts(preview)
}

func planNodes(p *plan.Plan) []PlanNode {
	nodes := []PlanNode{}
	for _, name := range p.Graph.Names() {
		node := PlanNode{Name: name, Kind: p.Nodes[name].Kind, Needs: []string{}}
		for _, edge := range p.Graph.Edges(name) {
			if edge.Kind == graph.After {
				node.After = append(node.After, edge.To)
			} else {
				node.Needs = append(node.Needs, edge.To)
			}
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (w *walk) previewPorts(preview *Preview) error {
	claim, err := w.resolver.Claim()
	if err != nil {
		return err
	}
	view, err := w.view()
	held, _ := w.stack.Held()
	preview.Slot = claim.Slot
	contested := map[string]bool{}
	for _, conflict := range claim.Conflicts {
		if contested[conflict.Service] = true; w.launch[conflict.Service] != nil {
			preview.Blockers = append(preview.Blockers, Blocker{conflict.Service, conflict.Reason})
		}
	}
	for _, name := range w.plan.Services {
		ports := claim.Ports[name]
		if len(ports) > 0 {
			preview.Ports[name] = ports
			preview.Provisional = preview.Provisional || len(held.Ports[name]) < len(ports)
		}
		if contested[name] || !view.Services[name].State.Idle() {
			continue
		}
		if conflict := host.FindConflict(w.stack.Stack, ports, w.resolver.Config.Services[name].Singleton); conflict != nil {
			preview.Blockers = append(preview.Blockers, Blocker{name, conflict.Explain(w.stack.Stack)})
		}
	}
	return err
}
