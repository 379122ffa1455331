package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/runner"
	"devctl/runner/cache"
	"devctl/runner/fresh"
	"devctl/sys/redact"
	"devctl/sys/statefile"
)

// keys works out what a walk's cached tasks are cached by.
//
// A build that needs no service goes by what its dependencies made. Any other goes by the
// inputs of all that it needs, so that it can be looked up before any of that has started.
type keys struct {
	walk     *walk
	resolver *resolve.Resolver
	mode     resolve.Mode
	ahead    bool     // no node that the tasks need is taken to have had its turn
	noted    sync.Map // inputs, by node: those that it worked from
	secrets  sync.Map // func() cache.Secrets, by task
	dotenv   func() cache.Secrets
}

func (w *walk) newKeys(resolver *resolve.Resolver, mode resolve.Mode) *keys {
	return &keys{walk: w, resolver: resolver, mode: mode, ahead: mode == resolve.Preview, dotenv: sync.OnceValue(resolver.DotenvValues)}
}

// keyer gives the runner.Keyer of a node. shared gives the reader to use, or nil for a new one.
func (k *keys) keyer(node string, shared func() *inputReader) runner.Keyer {
	return func(ctx context.Context, turn runner.Turn, file string) (key *runner.Key, err error) {
		target := k.walk.targetOf(node)
		target.File = file
		switch {
		case !k.walk.plan.Tasks[node].ByInputs:
			key, err = k.byResults(ctx, target)
		case shared != nil && shared() != nil:
			key, err = shared().byInputs(turn, node, target)
		default:
			key, err = k.newInputReader(ctx).byInputs(turn, node, target)
		}
		if err == nil {
			key.Private = func() cache.Secrets { return k.privateTo(ctx, node) }
		}
		return key, err
	}
}

func (k *keys) byResults(ctx context.Context, target resolve.Target) (*runner.Key, error) {
	portable, assigned, err := k.resolver.DescribeAssigned(ctx, k.mode, target)
	if portable.Fetches && k.mode == resolve.Preview {
		return &runner.Key{Later: "its recipes and plugins have been asked"}, nil
	}
	return &runner.Key{Settings: portable.Settings, Assigned: assigned, Secrets: func() cache.Secrets { return k.secretsOf(portable.Secrets) }}, err
}

// secretsOf adds the cache's own to those of some nodes.
func (k *keys) secretsOf(lists ...cache.Secrets) cache.Secrets {
	all := cache.Secrets{}
	for _, secrets := range lists {
		maps.Copy(all, secrets)
	}
	for _, name := range []string{cache.TokenVariable, cache.SigningKeyVariable} {
		all[k.walk.stack.environ.Get(name)] = name
	}
	return all
}

// privateTo gives the values of all dotenv files, the secrets among the run's arguments, and
// those of the tasks before a node, which may have reached it in their outputs.
func (k *keys) privateTo(ctx context.Context, node string) cache.Secrets {
	private := maps.Clone(k.dotenv())
	for _, args := range k.walk.args {
		for _, value := range redact.SecretsInArguments(args) {
			private[value] = "a secret argument"
		}
	}
	for _, task := range k.walk.plan.TasksBehind(node) {
		maps.Copy(private, k.secretsOfTask(ctx, task))
	}
	return private
}

func (k *keys) secretsOfTask(ctx context.Context, node string) cache.Secrets {
	known, _ := k.secrets.LoadOrStore(node, sync.OnceValue(func() cache.Secrets {
		described, _ := k.resolver.Describe(ctx, k.mode, k.walk.targetOf(node), nil) // one that can't be resolved has not run
		return described.Secrets
	}))
	return known.(func() cache.Secrets)()
}

// A lineage is the inputs of a task and of all that it needs, by node.
type lineage struct {
	fingerprints map[string]fresh.Fingerprint
	generated    map[string]bool // the files that those stand for
	secrets      []cache.Secrets
	later        string
}

// lineageOf gathers the inputs of some nodes, as at gives them.
func (k *keys) lineageOf(turn runner.Turn, nodes []string, at func(node string) (inputs, error)) (lineage, error) {
	l := lineage{fingerprints: map[string]fresh.Fingerprint{}, generated: map[string]bool{}}
	all := map[string]inputs{}
	for _, node := range nodes {
		if k.walk.plan.Tasks[node] == nil && k.walk.plan.Services[node] == nil {
			continue
		}
		if !k.ahead && turn.ResultOf(node).Digest == skippedDigest {
			all[node] = inputs{}
			continue
		}
		in, err := at(node)
		if err != nil {
			return l, fmt.Errorf("the inputs of %s are unknown: %w", node, err)
		}
		all[node], l.secrets, l.later = in, append(l.secrets, in.Secrets), cmp.Or(l.later, in.later)
		for _, file := range in.created {
			l.generated[file.Path] = true
		}
	}
	for node, in := range all {
		fingerprint := in.fingerprint(k.walk.config, l.generated)
		fingerprint.Settings = fresh.With(fingerprint.Settings, fresh.NewPart("dependencies", k.needsOf(node)))
		l.fingerprints[node] = fingerprint
	}
	return l, nil
}

func (k *keys) needsOf(node string) string {
	if service := k.walk.plan.Services[node]; service != nil {
		node = service.Entry()
	}
	var needs []string
	for _, edge := range k.walk.plan.Graph.Edges(node) {
		if edge.Kind.Needs() {
			needs = append(needs, fmt.Sprint(edge))
		}
	}
	slices.Sort(needs)
	return fmt.Sprintf("%q", needs)
}

// changeFrom says how a lineage differs from an earlier one of the same nodes, or gives "".
func (l lineage) changeFrom(earlier lineage) string {
	for _, node := range slices.Sorted(maps.Keys(l.fingerprints)) {
		if changes := fresh.Compare(earlier.fingerprints[node], l.fingerprints[node]); len(changes) > 0 {
			return fmt.Sprintf("for %s, %s during this run", node, changes.First())
		}
	}
	return ""
}

func (r *inputReader) byInputs(turn runner.Turn, node string, target resolve.Target) (*runner.Key, error) {
	w := r.walk
	if w.noDependencies && len(w.config.Tasks[target.Name].Dependencies) > 0 {
		return &runner.Key{Doubt: "--no-deps leaves out what it depends on"}, nil
	}
	needed := w.plan.Graph.Reach([]string{node}, nil)
	own, err := r.describe(node, target, func(service string) bool { return slices.Contains(needed, service) })
	if absent, ok := errors.AsType[resolve.AbsentError](err); ok {
		return &runner.Key{Doubt: "it uses " + absent.Service + " without depending on it"}, nil
	} else if err != nil {
		return nil, err
	}
	if referred := w.referred[node]; len(referred) > 0 {
		return &runner.Key{Doubt: "it uses " + referred[0] + " without depending on it"}, nil
	}
	now, err := r.lineageOf(turn, needed, r.at)
	if err != nil {
		return &runner.Key{Doubt: err.Error()}, nil //nolint:nilerr // the task itself may run well
	}
	if later := cmp.Or(now.later, own.later); later != "" && r.ahead {
		return &runner.Key{Later: later}, nil
	}
	key := &runner.Key{
		Settings: own.settings(now.generated), Generated: func(path string) bool { return now.generated[path] },
		Secrets: func() cache.Secrets { return r.secretsOf(append(now.secrets, own.Secrets)...) },
		Settle:  func(ctx context.Context) (string, string) { return r.settle(ctx, turn, needed, now) },
	}
	key.Settings["dependencies"] = r.needsOf(node)
	for name, fingerprint := range now.fingerprints {
		key.Settings[partFor(w.plan.Services[name] != nil, name)] = fingerprint.Digest()
	}
	if len(w.plan.ServicesBehind(node)) > 0 {
		key.Settings["proxy.routes"] = r.resolver.DescribeRoutes()
	}
	for _, launches := range []bool{true, false} {
		if local := r.circumstance(r.ctx, turn, needed, launches); local != "" && !slices.Contains(key.Local, local) {
			key.Local = append(key.Local, local)
		}
	}
	if w.plan.Tasks[node].Builds {
		_, key.Assigned, err = r.resolver.DescribeAssigned(r.ctx, r.mode, target)
	}
	return key, err
}

func partFor(isService bool, node string) string {
	if isService {
		return "service " + node
	}
	return "dependency " + node
}

// settle is for runner.Key. A pass counts for a lineage only if that is what each node worked
// from, and still holds. It serves other stacks only if all of that work was this run's.
func (k *keys) settle(ctx context.Context, turn runner.Turn, needed []string, then lineage) (local, unsettled string) {
	noted := func(node string) (inputs, error) {
		if in, ok := k.noted.Load(node); ok {
			return in.(inputs), nil
		}
		return inputs{}, errors.New("they could not be read before its turn")
	}
	for _, at := range []func(string) (inputs, error){noted, k.newInputReader(ctx).at} {
		other, err := k.lineageOf(turn, needed, at)
		if err != nil {
			return "", err.Error()
		} else if change := then.changeFrom(other); change != "" {
			return "", change
		}
	}
	seeded, launched := false, false
	for _, node := range needed {
		result, task := turn.ResultOf(node), k.walk.plan.Tasks[node]
		skipped := result.State == runner.Skipped && result.Digest != skippedDigest
		switch {
		case result.Unsettled:
			return "", "a source of " + node + " changed during this run"
		case task == nil:
			launched = launched || k.walk.plan.Services[node] != nil && (skipped || k.wasUp(node))
		case task.Once && result.Digest != skippedDigest:
			seeded = !k.seededAs(node, then, skipped) || seeded
		case !task.Sourced && !task.Group && !task.Each:
			launched = launched || skipped
		}
	}
	if !seeded && !launched {
		return "", ""
	}
	return cmp.Or(k.circumstance(ctx, turn, needed, launched), k.walk.stack.ID), ""
}

// wasUp reports whether a service was running when the walk began.
func (k *keys) wasUp(service string) bool {
	view, _ := k.walk.found() // a stack that can't be seen fails the walk
	return view.Services[service].State.Active()
}

// seededAs reports whether a `once` task ran from the inputs of a lineage. If it has just
// run, it remembers those.
func (k *keys) seededAs(node string, l lineage, skipped bool) bool {
	stack := k.walk.stack.Stack
	mark, err := os.Stat(filepath.Join(client.OnceDir(stack), statefile.Name(node)))
	if err != nil {
		return !skipped
	}
	text := fmt.Sprint(mark.ModTime().UnixNano())
	for _, name := range append(k.walk.plan.Graph.Reach([]string{node}, nil), node) {
		text += l.fingerprints[name].Digest()
	}
	path := filepath.Join(client.TasksDir(stack), "seeded", statefile.Name(node))
	if !skipped {
		_ = statefile.Write(path, []byte(runner.Digest(text))) // without it, later passes only stay with the stack
		return true
	}
	stored, _ := statefile.Read(path)
	return string(stored) == runner.Digest(text)
}

// circumstance sums up what the stack holds from earlier runs: the work of `once` tasks, and
// perhaps the launches of the services among some nodes. It is "" if there is nothing.
func (k *keys) circumstance(ctx context.Context, turn runner.Turn, nodes []string, launches bool) string {
	w, text := k.walk, ""
	services := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return w.plan.Services[node] == nil || !launches })
	if slices.ContainsFunc(nodes, func(node string) bool { return w.plan.Tasks[node] != nil && w.plan.Tasks[node].Once }) {
		marks, _ := os.ReadDir(client.OnceDir(w.stack.Stack)) // none may have run
		for _, mark := range marks {
			if info, err := mark.Info(); err == nil {
				text += fmt.Sprint(mark.Name(), info.ModTime().UnixNano(), ";")
			}
		}
	}
	if len(services) > 0 {
		now, _ := w.found() // a stack that can't be seen has no launches to go by
		if !k.ahead {
			now, _ = w.session.client.View(ctx, services...)
		}
		for _, name := range services {
			if k.wasUp(name) || !k.ahead && turn.ResultOf(name).State == runner.Skipped {
				text += fmt.Sprint(name, now.Services[name].LaunchedAt.UnixNano(), ";")
			}
		}
	}
	if text == "" {
		return ""
	}
	return runner.Digest(w.stack.ID + text)
}

// watchInputs has the nodes that cached tasks need note their inputs.
func (v *visitors) watchInputs() {
	p := v.walk.plan
	var cached []string
	for name, task := range p.Tasks {
		if task.ByInputs {
			cached = append(cached, name)
		}
	}
	for _, name := range p.Graph.Reach(cached, nil) {
		if service := p.Services[name]; service != nil {
			v.keys.wasUp(name) // the first look at the stack must come before any start
			for _, node := range slices.Compact([]string{service.Entry(), name}) {
				v.nodes[node] = watched{v.nodes[node], v.keys, name, node == service.Entry(), node == name}
			}
		} else if p.Tasks[name] != nil {
			v.nodes[name] = watched{v.nodes[name], v.keys, name, true, true}
		}
	}
}
