package stack

import (
	"context"
	"fmt"
	"slices"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner/fresh"
	"devctl/slots"
	"devctl/sys/glob"
)

// A neighbour is another instance of this checkout that has services running.
type neighbour struct {
	stack    slots.Stack
	resolver *resolve.Resolver // for its ports and folders
	plan     *plan.Plan        // of those services
}

func (w *walk) neighbours(ctx context.Context) (found []neighbour) {
	if len(w.config.Services) == 0 {
		return nil
	}
	entries, _ := slots.List(w.stack.Home) // a registry that can't be read has no ports to run on
	for _, entry := range entries {
		if entry.Stack.Root != w.stack.Root || entry.Stack.ID == w.stack.ID {
			continue
		}
		view, _ := client.Client{Stack: entry.Stack}.View(ctx)
		var goals []plan.Goal
		for _, name := range activeIn(view) {
			if w.config.Services[name] != nil {
				goals = append(goals, plan.Goal{Name: name})
			}
		}
		if len(goals) == 0 {
			continue
		}
		inputs := resolve.Inputs{Stack: entry.Stack, Profile: view.Profile, Caller: w.inputs.Caller, Engine: w.inputs.Engine}
		resolver := withRunningPorts(resolve.New(w.config, inputs), view)
		if p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}}); err == nil {
			found = append(found, neighbour{entry.Stack, resolver, p})
		}
	}
	return found
}

// spare fails if the task would replace an output that a neighbour's service runs
// on with one that is not meant for it. A rebuild that the neighbour would do in
// just the same way only makes that service stale.
func (g *guard) spare(ctx context.Context, other neighbour) error {
	own, err := glob.Compile(g.claim.Dir, g.claim.Patterns)
	if err != nil {
		return err
	}
	for _, writer := range other.plan.Writers {
		theirs, err := glob.Compile(writer.Dir, writer.Patterns)
		if err != nil {
			continue
		}
		pattern, same := own.Overlap(theirs)
		task := other.plan.Tasks[writer.Node]
		if pattern == "" || task.Name != g.claim.Task && (!same || g.reworks(task.Name)) {
			continue
		}
		user := slices.IndexFunc(other.plan.Goals, func(service string) bool { return slices.Contains(other.plan.TasksBehind(service), writer.Node) })
		difference := "it uses " + writer.Node + "'s"
		if user >= 0 && writer.Node == g.claim.Node {
			difference = g.difference(ctx, other)
		}
		if user >= 0 && difference != "" {
			return fmt.Errorf("it would replace %s under the service %s of instance %s, with one that is not made for it (%s); "+
				"give each stack its own, with ${instance.name} in the output's path, or run `devctl stop %[2]s --instance %[3]s`",
				pattern, other.plan.Goals[user], other.stack.Instance, difference)
		}
	}
	return nil
}

// reworks reports whether the task edits what another has made, and so shares its
// output on purpose.
func (g *guard) reworks(task string) bool {
	_, inPlace := g.resolver.OutputPatterns(g.walk.plan.Tasks[g.claim.Node].Target)
	related := func(a, b string) bool { return slices.Contains(g.walk.config.Graph.Reach([]string{a}, nil), b) }
	return inPlace || related(g.claim.Task, task) || related(task, g.claim.Task)
}

// difference says how the task, or one before it, is not the same for a neighbour
// as for this stack, or returns "".
func (g *guard) difference(ctx context.Context, other neighbour) string {
	if services := g.walk.plan.NearestServices(g.claim.Node); len(services) > 0 {
		return "each has its own " + services[0]
	}
	for _, node := range append([]string{g.claim.Node}, g.walk.plan.TasksBehind(g.claim.Node)...) {
		task := g.walk.plan.Tasks[node]
		ours, ourErr := settingsOf(ctx, g.resolver, g.walk.taskTarget(task))
		theirs, theirErr := settingsOf(ctx, other.resolver, task.Target)
		if ourErr != nil || theirErr != nil {
			continue // its own turn reports that
		}
		changes := fresh.Compare(fresh.Fingerprint{Settings: fresh.Parts(theirs)}, fresh.Fingerprint{Settings: fresh.Parts(ours)})
		if len(changes) > 0 {
			return fmt.Sprintf("they differ in %s's %s", node, changes[0].Name)
		}
	}
	return ""
}

func settingsOf(ctx context.Context, resolver *resolve.Resolver, target resolve.Target) (map[string]string, error) {
	if resolver.Config().Tasks[target.Name].Each != "" {
		target.File = "file"
	}
	script, err := resolver.Task(ctx, resolve.Preview, target)
	if err != nil {
		return nil, err
	}
	return script.Settings()
}
