package stack

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"time"

	"devctl/internal/plan"
	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/fresh"
	"devctl/sys/glob"
)

// staleness previews an `up` of some running services, and gives what has changed
// for each. The error is the config's.
func (s *Stack) staleness(ctx context.Context, resolver *resolve.Resolver, view client.View, names []string) (map[string]fresh.Changes, error) {
	var goals []plan.Goal
	for _, name := range names {
		if resolver.Config().Services[name] != nil {
			goals = append(goals, plan.Goal{Name: name})
		}
	}
	if len(goals) == 0 {
		return nil, nil
	}
	capture := s.quickCapture(view)
	resolver = resolver.WithCapture(capture)
	p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}})
	if _, unknown := errors.AsType[resolve.VarError](err); unknown {
		return nil, nil // the config is not at fault, and `why` reports it
	} else if err != nil {
		return nil, err
	}
	w := s.newWalk(resolver, p, walkOptions{dry: true, glance: true}, Console{})
	defer w.engines.close()
	v := w.newVisitors(resolve.New(w.config, w.inputs))
	v.capture = capture
	_ = runner.Run(ctx, p.Graph, v.nodes, runner.Options{Observer: &collector{}, Jobs: runtime.NumCPU(), KeepGoing: true, Dry: true})

	changes := map[string]fresh.Changes{}
	for _, goal := range goals {
		service := v.services[goal.Name]
		if service.preview == nil { // something before it is blocked, which `why` reports
			compared, failure := service.compare(ctx, 0, view.Services[goal.Name], service.unknownResults())
			service.preview, err = &compared, cmp.Or(err, failure)
		}
		changes[goal.Name] = service.preview.changes
		for _, task := range service.unbuilt {
			changes[goal.Name] = append(changes[goal.Name], fresh.Change{Section: fresh.Sources, Name: "the inputs of " + task})
		}
	}
	return changes, err
}

// ConfigSaved names the config or dotenv file that was saved last, and says when.
func (s *Stack) ConfigSaved() (file string, at time.Time, err error) {
	resolver, err := s.Resolver()
	if err != nil {
		return "", at, err
	}
	cfg := resolver.Config()
	for _, set := range resolve.ConfigWatch(cfg.Root, cfg, resolver.Profile()).Include {
		files, _, err := glob.Files(set.Dir, set.Patterns)
		if err != nil {
			return "", at, err
		}
		for _, name := range files {
			path := glob.Join(set.Dir, name)
			// A pipe's time is that of its last read, and one in the future says nothing.
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.ModTime().After(at) && info.ModTime().Before(time.Now()) {
				file, at = cfg.Display(path), info.ModTime()
			}
		}
	}
	return file, at, nil
}

// Edits says, by node, which source of these tasks has changed since that node last
// succeeded. Params have their defaults. It passes over a task that can't be resolved,
// and one that never runs twice.
func (s *Stack) Edits(ctx context.Context, tasks []string) (map[string]string, error) {
	resolver, err := s.Resolver()
	if err != nil {
		return nil, err
	}
	var goals []plan.Goal
	for _, name := range tasks {
		if task := resolver.Config().Tasks[name]; task != nil && (len(task.Sources) > 0 || task.Each != "") && !task.Once {
			goals = append(goals, plan.Goal{Name: name})
		}
	}
	if len(goals) == 0 {
		return nil, nil
	}
	resolver = resolver.WithCapture(s.quickCapture(client.View{}))
	edits := map[string]string{}
	if s.addEdits(ctx, resolver, goals, edits) != nil { // one that can't be planned must not hide the rest
		for _, goal := range goals {
			_ = s.addEdits(ctx, resolver, []plan.Goal{goal}, edits)
		}
	}
	return edits, ctx.Err()
}

func (s *Stack) addEdits(ctx context.Context, resolver *resolve.Resolver, goals []plan.Goal, edits map[string]string) error {
	p, err := plan.New(ctx, resolver, plan.Request{Groups: [][]plan.Goal{goals}, Unchecked: true})
	if err != nil {
		return err
	}
	w := s.newWalk(resolver, p, walkOptions{dry: true, glance: true}, Console{})
	defer w.engines.close()
	resolver = resolve.New(w.config, w.inputs)
	for node, planned := range p.Tasks {
		if !planned.Sourced || planned.Once || planned.Combinations != nil {
			continue
		}
		if files, err := w.bareTask(node, resolver, resolve.Preview).Footprint(ctx, node); err == nil && files.Edited != "" {
			edits[node] = files.Edited
		}
	}
	return nil
}
