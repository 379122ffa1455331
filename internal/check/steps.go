package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/sys/redact"
)

// refusedParams lists the dependencies and steps whose params no run could accept.
// A value with a $ in it is known only then.
func refusedParams(cfg *config.Config) (problems config.Problems) {
	for _, name := range slices.Concat(config.Keys(cfg.Tasks), config.Keys(cfg.Services)) {
		node := cfg.Node(name)
		for _, call := range calls(cfg, node) {
			task := cfg.Tasks[call.Name]
			if task == nil || task.Owner != nil || !node.Enabled || !task.Enabled {
				continue
			}
			at := call.Place
			if at.Scope == nil {
				at = node.Place.Key("dependencies")
			}
			for _, param := range config.Keys(task.Params) {
				declared := task.Params[param]
				switch value, given := call.Params[param]; {
				case declared.Required && value == "" && (given || declared.Env == ""):
					problems = append(problems, at.Problem(fmt.Sprintf("%s needs the param %s, which %s doesn't give it", task.Name, param, name)).
						WithFix(fmt.Sprintf(`write { name = %q, params = { %s = "VALUE" } }`, task.Name, param)))
				case given && !strings.Contains(string(value), "$") && !task.Allows(param, string(value)):
					cause := fmt.Sprintf("the param %s of %s must be %s, not %q", param, task.Name, declared.ChoiceList(), redact.Value(param, string(value)))
					problems = append(problems, at.Key("params", param).Problem(cause))
				}
			}
		}
	}
	return problems
}

// calls lists a node's dependencies, and then its steps.
func calls(cfg *config.Config, node *config.Node) []*config.Dependency {
	all := slices.Clip(node.Dependencies)
	if task := cfg.Tasks[node.Name]; task != nil {
		for _, action := range slices.Concat(task.Steps...) {
			all = append(all, action.Dependency())
		}
	}
	return all
}

// contradictions lists the steps that can't be put in order. It plans each node that
// leads to steps and that nothing else needs, since two tasks may well disagree if
// nothing runs both.
func contradictions(ctx context.Context, resolver *resolve.Resolver) (problems config.Problems) {
	cfg := resolver.Config()
	stepped := slices.DeleteFunc(config.Keys(cfg.Tasks), func(name string) bool { return len(cfg.Tasks[name].Steps) == 0 })
	if len(stepped) == 0 {
		return nil
	}
	dependents := cfg.Graph.Reverse()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(stepped, dependents.Reach(stepped, nil))))) {
		needed := slices.ContainsFunc(dependents.Edges(name), func(edge graph.Edge) bool {
			return edge.Kind.Needs() && cfg.Node(edge.To) != nil && runsHere(cfg, edge.To)
		})
		if !needed && cfg.Node(name) != nil {
			_, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{{{Name: name}}}, Unchecked: true})
			problems = append(problems, config.ProblemsIn(err)...)
		}
	}
	return problems
}
