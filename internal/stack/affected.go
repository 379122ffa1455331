package stack

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/runner"
	"devctl/sys/git"
)

// A Reach says whether the changes since a merge base can reach a goal, or a member of one that is a group.
type Reach struct {
	Goal     string `json:"goal"`
	Affected bool   `json:"affected"`
	Reason   string `json:"reason"`
}

// planAffected plans only the goals of a request that changes since ref can reach.
// whole is the plan for them all. It narrows the request to match.
func (s *Stack) planAffected(ctx context.Context, resolver *resolve.Resolver, request *plan.Request, whole *plan.Plan, ref string) (*plan.Plan, []Reach, error) {
	changes, err := git.ChangesSince(s.Root, ref)
	if err != nil {
		return nil, nil, Usagef("--affected: %w", err)
	}
	if request.NoDependencies { // changes pass through them, though they won't run
		if whole, err = plan.New(ctx, resolver, plan.Request{Groups: request.Groups, HasArgs: request.HasArgs}); err != nil {
			return nil, nil, err
		}
	}
	effect, nodes := whole.Affected(resolver, changes), whole.Goals
	unreached := fmt.Sprintf("no change since %s (%.7s) reaches it", ref, changes.Base)
	var reaches []Reach
	told := map[string]bool{}
	request.Without = map[string]map[string]bool{}
	var keeps func(node string) bool
	keeps = func(node string) bool {
		reason := effect.Reasons[node]
		if !told[node] {
			reaches, told[node] = append(reaches, Reach{node, reason != "", cmp.Or(reason, unreached)}), true
			if members := effect.Members[node]; len(members) > 0 && !request.NoDependencies {
				request.Without[node] = map[string]bool{}
				for _, member := range members {
					request.Without[node][member] = !keeps(member)
				}
			}
		}
		return reason != ""
	}
	var groups [][]plan.Goal
	for _, group := range request.Groups {
		var kept []plan.Goal
		for i, node := range nodes[:len(group)] {
			if keeps(node) {
				kept = append(kept, group[i])
			}
		}
		nodes = nodes[len(group):]
		if len(kept) > 0 {
			groups = append(groups, kept)
		}
	}
	request.Groups = groups
	p, err := plan.New(ctx, resolver, *request)
	return p, reaches, err
}

// announceReach shows each dropped goal as skipped, and in a preview says why the others are kept.
func (w *walk) announceReach(observer runner.Observer) {
	for _, reach := range w.reaches {
		switch {
		case !reach.Affected && !w.plan.Graph.Has(reach.Goal):
			observer.Event(runner.Event{Time: time.Now(), Node: reach.Goal, Kind: runner.TaskNode, State: runner.Skipped, Detail: "not affected: " + reach.Reason})
		case !w.dry:
		case reach.Affected:
			w.console.note(reach.Goal + ": affected: " + reach.Reason)
		default:
			w.console.note(reach.Goal + ": not affected, but another task needs it")
		}
	}
}
