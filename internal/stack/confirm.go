package stack

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"devctl/internal/config"
	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
)

// confirm asks the questions of the plan's tasks, before anything starts.
func (w *walk) confirm(ctx context.Context, resolver *resolve.Resolver, blocked map[string]bool) error {
	if w.yes {
		return nil
	}
	return confirm(ctx, resolver, w.plan, blocked, w.console)
}

func confirm(ctx context.Context, resolver *resolve.Resolver, p *plan.Plan, blocked map[string]bool, console Console) error {
	asked := map[string]bool{}
	for _, name := range p.Graph.Names() {
		task := p.Tasks[name]
		if task == nil || task.Confirm == "" || blocked[name] {
			continue
		}
		question, err := resolver.Question(ctx, task.Target)
		switch {
		case err != nil:
			return err
		case asked[question]:
		case console.Confirm == nil:
			return UsageError{UnconfirmedError{Task: task.Name, Question: question}}
		case !console.Confirm(ctx, question):
			return cmp.Or(context.Cause(ctx), error(UnconfirmedError{task.Name, question, true}))
		}
		asked[question] = true
	}
	return nil
}

// An UnconfirmedError says that a task's question got no yes.
type UnconfirmedError struct {
	Task, Question string
	Declined       bool // else nobody was there to ask
}

func (e UnconfirmedError) Error() string {
	if e.Declined {
		return e.Task + " was not confirmed, so nothing has run"
	}
	return fmt.Sprintf("%s asks %q, and there is no terminal to answer on; pass --yes", e.Task, e.Question)
}

// confirmRestart asks the questions of the tasks before some services. A restart
// asks them ahead of its walk, which may be left to the supervisor.
func confirmRestart(ctx context.Context, resolver *resolve.Resolver, names []string, console Console) error {
	if !slices.ContainsFunc(slices.Collect(maps.Values(resolver.Config().Tasks)), func(task *config.Task) bool { return task.Confirm != "" }) {
		return nil
	}
	goals := make([]plan.Goal, len(names))
	for i, name := range names {
		goals[i].Name = name
	}
	p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}})
	if err != nil {
		return err
	}
	return confirm(ctx, resolver, p, nil, console)
}
