package plan

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"devctl/graph"
	"devctl/internal/config"
	"devctl/sys/glob"
	"devctl/sys/prose"
)

// A Writer is a task node that has outputs.
type Writer struct {
	Node     string
	Dir      string
	Patterns []string

	inPlace bool
	matcher *glob.Matcher
}

// dependents maps each node to those that need it directly.
func (p *Plan) dependents() map[string][]string {
	dependents := map[string][]string{}
	for _, name := range p.Graph.Names() {
		for _, edge := range p.Graph.Edges(name) {
			if edge.Kind.Needs() {
				dependents[edge.To] = append(dependents[edge.To], name)
			}
		}
	}
	return dependents
}

// findWriters lists the writers, dependencies first.
func (b *builder) findWriters() {
	for _, name := range b.Graph.Names() {
		task := b.Tasks[name]
		if task == nil || task.Group {
			continue
		}
		w := Writer{Node: name}
		w.Patterns, w.inPlace = b.resolver.OutputPatterns(task.Target)
		if len(w.Patterns) > 0 {
			w.Dir, _ = b.resolver.WorkDir(b.ctx, task.Target) // its own turn reports a fault
			b.Writers = append(b.Writers, w)
		}
	}
}

// An overlap is two writers of one output, in the plan's order.
type overlap struct {
	first, second *Writer
	pattern       string
	certain       bool // each undoes the other's work; otherwise they may only share a folder
}

// overlaps compares only writers whose outputs lie at or under one another.
func (b *builder) overlaps() (found []overlap) {
	byBase := map[string][]int{}
	for i := range b.Writers {
		w := &b.Writers[i]
		if w.matcher, _ = glob.Compile(w.Dir, w.Patterns); w.matcher != nil { // or its own turn reports the fault
			for _, base := range w.matcher.Bases() {
				byBase[base] = append(byBase[base], i)
			}
		}
	}
	pairs := map[[2]int]bool{}
	for base, writers := range byBase {
		for at, below := base, ""; at != below; at, below = filepath.Dir(at), at {
			for _, i := range byBase[at] {
				for _, j := range writers {
					pairs[[2]int{min(i, j), max(i, j)}] = true
				}
			}
		}
	}
	for _, pair := range slices.SortedFunc(maps.Keys(pairs), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		first, second := &b.Writers[pair[0]], &b.Writers[pair[1]]
		if first == second {
			continue
		}
		if pattern, same := first.matcher.Overlap(second.matcher); pattern != "" {
			one, other := b.Tasks[first.Node], b.Tasks[second.Node]
			known := one.Name == other.Name || !one.Each && !other.Each // which files an `each` writes isn't
			found = append(found, overlap{first, second, pattern, same && known && !first.inPlace && !second.inPlace})
		}
	}
	return found
}

// orderWriters adds the edges that keep each writer from running under the
// readers of another's output, or fails if no order would do.
func (b *builder) orderWriters() error {
	b.findWriters()
	if len(b.Writers) < 2 {
		return nil
	}
	overlaps := b.overlaps()
	if len(overlaps) == 0 {
		return nil
	}
	o := ordering{b.Plan, b.dependents()}
	for _, pair := range overlaps {
		first, second := pair.first.Node, pair.second.Node
		switch {
		case slices.Contains(b.Graph.Reach([]string{second}, nil), first):
			o.follow(second, o.readers(first, true)) // it works on what the first has made
		case o.separate(first, second), o.separate(second, first):
		case pair.certain:
			return b.refuse(pair, o)
		case !o.before(first)[second]:
			o.follow(second, []string{first})
		}
	}
	return nil
}

func (b *builder) refuse(pair overlap, o ordering) error {
	readers := func(w *Writer) string {
		names := o.readers(w.Node, false)
		if len(names) == 0 {
			return w.Node
		}
		return fmt.Sprintf("%s (for %s)", w.Node, prose.List(names, 3))
	}
	first, second := b.Tasks[pair.first.Node], b.Tasks[pair.second.Node]
	fix := "give each an output of its own, or make one depend on the other"
	if params := config.Keys(b.config.Tasks[first.Name].Params); first.Name == second.Name && len(params) > 0 {
		differs := max(0, slices.IndexFunc(params, func(name string) bool { return first.Params[name] != second.Params[name] }))
		fix = fmt.Sprintf("put $%s in the output's name", params[differs])
	}
	return b.config.Tasks[second.Name].Outputs[0].Place.Problem(fmt.Sprintf(
		"%s and %s both write %s, and no order keeps one from replacing it while it is needed; %s", readers(pair.first), readers(pair.second), pair.pattern, fix))
}

type ordering struct {
	*Plan
	dependents map[string][]string
}

// readers lists the nodes that depend on a writer, directly or through groups.
// With all, it adds those that do so through other tasks, and so may read it too.
func (o ordering) readers(writer string, all bool) (readers []string) {
	seen := map[string]bool{}
	for queue := []string{writer}; len(queue) > 0; queue = queue[1:] {
		for _, name := range o.dependents[queue[0]] {
			if seen[name] {
				continue
			}
			seen[name] = true
			task := o.Tasks[name]
			if task == nil || !task.Group {
				readers = append(readers, name)
			}
			if task != nil && (all || task.Group) {
				queue = append(queue, name)
			}
		}
	}
	return readers
}

// before returns a node, and all that end before it starts.
func (o ordering) before(node string) map[string]bool {
	earlier := map[string]bool{node: true}
	for queue := []string{node}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range o.Graph.Edges(queue[0]) {
			if !earlier[edge.To] {
				queue, earlier[edge.To] = append(queue, edge.To), true
			}
		}
	}
	return earlier
}

// separate puts one writer and its readers before another, if that can be done.
// A service never ends in time.
func (o ordering) separate(first, second string) bool {
	for _, name := range append(o.readers(first, false), first) {
		if o.Tasks[name] == nil || o.before(name)[second] {
			return false
		}
	}
	o.follow(second, append(o.readers(first, true), first))
	return true
}

// follow puts a node after those of some others that don't come after it.
func (o ordering) follow(node string, others []string) {
	earlier := o.before(node)
	for _, name := range others {
		if !earlier[name] && !o.before(name)[node] {
			o.Graph.Add(node, graph.Edge{To: name, Kind: graph.After})
		}
	}
}
