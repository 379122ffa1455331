package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"devctl/graph"
	"devctl/internal/plan/resolve"
	"devctl/sys/git"
	"devctl/sys/glob"
	"devctl/sys/watch"
)

// An Effect is how far some changes reach in a plan.
type Effect struct {
	// Reasons says, for each node that they can reach, why. A node whose inputs are
	// unknown counts as reached, and so does all that needs one that is.
	Reasons map[string]string
	// Members lists the tasks of each group that may go without those which are not reached.
	Members map[string][]string
}

// Affected follows changes through the plan.
func (p *Plan) Affected(resolver *resolve.Resolver, changes *git.Changes) Effect {
	r := &reach{Plan: p, resolver: resolver, changes: changes, reasons: map[string]string{}, users: map[string][]string{}, matches: map[string]*git.Change{}}
	r.ignored = sync.OnceValues(func() ([]string, error) {
		ignored, err := git.Ignored(changes.Top)
		slices.Sort(ignored)
		return ignored, err
	})
	owners := map[string]string{} // a service's first node stands for it
	for name, service := range p.Services {
		owners[service.Entry()] = name
	}
	for _, node := range graph.Closure(p.Graph.Names(), r.earlier).Names() {
		for _, edge := range p.Graph.Edges(node) {
			if edge.Kind.Needs() {
				r.use(node, edge.To)
			}
		}
		switch task := p.Tasks[node]; {
		case task != nil && task.Elsewhere == "" && task.Combinations == nil:
			r.examine(node, node, r.targetOf(task))
		case owners[node] != "":
			r.examine(node, owners[node], resolve.Target{Name: owners[node]})
		case slices.Contains(p.Values, node):
			r.examine(node, node, resolve.Target{Name: node})
		}
	}
	return Effect{r.reasons, r.members()}
}

// members takes apart the reached goals that only group others, and such groups within them.
// It leaves a group whole if its own config has changed, or if work that is to be done needs
// it, since that may use what any member makes.
func (r *reach) members() map[string][]string {
	members := map[string][]string{}
	var working []string
	for pending := slices.Clone(r.Goals); len(pending) > 0; pending = pending[1:] {
		switch node := pending[0]; {
		case r.reasons[node] == "" || members[node] != nil:
		case !r.onlyGroups(node):
			working = append(working, node)
		default:
			members[node] = []string{}
			for _, edge := range r.Graph.Edges(node) {
				// The names of nodes with secret params are numbered anew in each plan.
				if task := r.Tasks[edge.To]; edge.Kind.Needs() && task != nil && task.Unmasked == "" {
					members[node], pending = append(members[node], edge.To), append(pending, edge.To)
				} else if edge.Kind.Needs() {
					working = append(working, edge.To)
				}
			}
		}
	}
	for _, node := range r.Graph.Reach(working, nil) {
		delete(members, node)
	}
	return members
}

func (r *reach) onlyGroups(node string) bool {
	task := r.Tasks[node]
	if task == nil || !task.Group || task.HasSteps || task.Once || task.Builds || task.Combinations != nil || task.Unmasked != "" {
		return false
	}
	return r.ownReason(node, r.resolver.Footprint(r.targetOf(task))) == ""
}

func (r *reach) targetOf(task *Task) resolve.Target {
	target := task.Target
	target.Overrides = r.resolver.Inputs().Overrides
	return target
}

// A reach follows changes through a plan.
type reach struct {
	*Plan
	resolver *resolve.Resolver
	changes  *git.Changes
	ignored  func() ([]string, error)
	reasons  map[string]string
	users    map[string][]string    // by node: those that are reached if it is
	matches  map[string]*git.Change // by set, since nodes share those of the config
	writers  []writer               // the tasks so far that have outputs
}

type writer struct {
	node    string
	outputs *glob.Matcher
}

// earlier gives a node's edges as ones that graph.Closure follows, so that it sorts by them all.
func (r *reach) earlier(node string) (edges []graph.Edge, _ bool) {
	for _, edge := range r.Graph.Edges(node) {
		edges = append(edges, graph.Edge{To: edge.To})
	}
	return edges, true
}

// mark notes that a node is reached, and with it all that use it. The first reason stands.
func (r *reach) mark(node, reason string) {
	if reason == "" || r.reasons[node] != "" {
		return
	}
	r.reasons[node] = reason
	for _, user := range r.users[node] {
		r.mark(user, reason)
	}
}

func (r *reach) use(user, used string) {
	r.users[used] = append(r.users[used], user)
	r.mark(user, r.reasons[used])
}

// examine looks at a node's own inputs. name is how reasons call it.
func (r *reach) examine(node, name string, target resolve.Target) {
	if r.reasons[node] == "" {
		f := r.resolver.Footprint(target)
		r.mark(node, r.ownReason(name, f))
		for _, service := range f.Services {
			r.use(node, service)
			if r.Services[service] == nil && r.resolver.InProfile(service) {
				r.mark(node, fmt.Sprintf("%s uses %s without depending on it", name, service))
			}
		}
	}
	if task := r.Tasks[node]; task != nil && task.Builds {
		outputs, _ := watch.Matchers(r.resolver.OutputsOf(target)) // they are valid, or left out
		for _, m := range outputs {
			r.writers = append(r.writers, writer{node, m})
		}
	}
}

func (r *reach) ownReason(node string, f resolve.Footprint) string {
	if f.Unknown != "" {
		return node + " " + f.Unknown
	}
	sources, err := watch.Matchers(f.Sources)
	named, failure := watch.Matchers(f.Named)
	if err != nil || failure != nil {
		return node + " has a faulty pattern"
	}
	for _, m := range sources {
		if change := r.find(m, func(git.Change) bool { return true }); change != nil {
			return r.describe(change, "a source of "+node)
		}
	}
	if change := r.inFolders(f.Folders); change != nil {
		return r.describe(change, "in the code of "+node)
	}
	if change := r.inSets(f.Config); change != nil {
		return r.describe(change, "in the config of "+node)
	}
	outputs, _ := watch.Matchers(f.Outputs) // they are valid, or left out
	for _, m := range named {
		if change := r.find(m, func(c git.Change) bool { return !selects(outputs, c) }); change != nil {
			return r.describe(change, "used by "+node)
		}
	}
	for _, m := range outputs {
		if change := r.find(m, func(c git.Change) bool { return c.Kind != git.Untracked }); change != nil {
			return r.describe(change, "an output of "+node)
		}
	}
	return cmp.Or(r.unseenReason(node, f, sources, named, outputs), r.rewrittenReason(node, sources))
}

// selects reports whether some matcher takes in all of a change.
func selects(matchers []*glob.Matcher, c git.Change) bool {
	return slices.ContainsFunc(matchers, func(m *glob.Matcher) bool { return m.Match(c.Path) && (!c.Folder || m.Covers(c.Path)) })
}

// find gives a change that a matcher may select and that counts, or nil.
func (r *reach) find(m *glob.Matcher, counts func(git.Change) bool) *git.Change {
	for _, base := range m.Bases() {
		for _, change := range r.changes.Near(base) {
			if (m.Match(change.Path) || change.Folder && m.Enters(change.Path)) && counts(change) {
				return &change
			}
		}
	}
	return nil
}

func (r *reach) inSets(sets []watch.Set) *git.Change {
	for _, set := range sets {
		key := set.Dir + "\x00" + strings.Join(set.Patterns, "\x00")
		change, known := r.matches[key]
		if !known {
			if m, err := glob.Compile(set.Dir, set.Patterns); err == nil { // the config has loaded with them
				change = r.find(m, func(git.Change) bool { return true })
			}
			r.matches[key] = change
		}
		if change != nil {
			return change
		}
	}
	return nil
}

// inFolders counts every file, and not only code: one that is new now will be tracked in CI.
func (r *reach) inFolders(folders []watch.Folder) *git.Change {
	for _, folder := range folders {
		near := r.changes.Near(folder.Dir)
		if len(near) == 0 {
			continue
		}
		except, _ := watch.Matchers(folder.Except) // without them, more files count
		generated, _ := watch.Matchers(folder.Generated)
		for _, change := range near {
			made := change.Kind == git.Untracked && (selects(generated, change) || watch.IsScratch(filepath.Base(change.Path)))
			if !made && !selects(except, change) {
				return &change
			}
		}
	}
	return nil
}

// unseenReason tells of an input of which git knows nothing, unless a task makes it.
func (r *reach) unseenReason(node string, f resolve.Footprint, sources, named, outputs []*glob.Matcher) string {
	var paths []string
	for _, m := range sources {
		paths = append(paths, m.Bases()...)
	}
	for _, folder := range f.Folders {
		paths = append(paths, folder.Dir)
	}
	for _, m := range named {
		// Another repository holds code. Whatever else lies outside is the machine's, as a socket is.
		paths = append(paths, slices.DeleteFunc(m.Bases(), func(path string) bool { return git.Within(path, r.changes.Top) || !git.InCheckout(path) })...)
	}
	for _, path := range paths {
		resolved, err := filepath.EvalSymlinks(path)
		makes := func(m *glob.Matcher) bool { return m.Match(path) || m.Enters(path) }
		switch {
		case git.Within(path, r.changes.Top) && (err != nil || git.Within(resolved, r.changes.Top) && !r.isIgnored(path)):
		case slices.ContainsFunc(outputs, makes) || slices.ContainsFunc(r.writers, func(w writer) bool { return makes(w.outputs) }):
		default:
			return fmt.Sprintf("%s uses %s, which git doesn't track here", node, r.show(path))
		}
	}
	return ""
}

func (r *reach) isIgnored(path string) bool {
	ignored, err := r.ignored()
	for ; err == nil && path != r.changes.Top; path = filepath.Dir(path) {
		name, _ := filepath.Rel(r.changes.Top, path)
		for _, entry := range []string{filepath.ToSlash(name), filepath.ToSlash(name) + "/"} {
			if _, found := slices.BinarySearch(ignored, entry); found {
				return true
			}
		}
	}
	return err != nil
}

// rewrittenReason tells of an affected task that makes one of the sources, though
// the node may not depend on it, as in `run generate test`.
func (r *reach) rewrittenReason(node string, sources []*glob.Matcher) string {
	for _, w := range r.writers {
		if r.reasons[w.node] == "" {
			continue
		}
		for _, m := range sources {
			if pattern, _ := m.Overlap(w.outputs); pattern != "" {
				return fmt.Sprintf("%s, and %s writes a source of %s", r.reasons[w.node], w.node, node)
			}
		}
	}
	return ""
}

func (r *reach) describe(change *git.Change, role string) string {
	verbs := [...]string{git.Edited: "changed", git.Added: "is new", git.Untracked: "is new", git.Deleted: "was deleted", git.Unwatched: "may have changed unseen by git"}
	return fmt.Sprintf("%s, %s, %s", r.show(change.Path), role, verbs[change.Kind])
}

func (r *reach) show(path string) string {
	name := r.resolver.Config().Display(path)
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
