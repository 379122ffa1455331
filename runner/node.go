package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"time"

	"devctl/runner/fresh"
)

// A Node is one step of a plan, with its behaviour. The runner calls one of
// Visit and Preview, once, after the node's dependencies have succeeded.
type Node interface {
	Traits() Traits
	// Visit brings the node about. When ctx ends, it stops its work and returns.
	Visit(ctx context.Context, turn Turn) (Result, error)
	// Preview says what Visit would do, and changes nothing.
	Preview(ctx context.Context, turn Turn) (Result, error)
}

// Kind is what a node stands for. It is for display.
type Kind string

// The kinds of node.
const (
	TaskNode      Kind = "task"
	ServiceNode   Kind = "service"
	HookNode      Kind = "hook"
	RecipeNode    Kind = "recipe"
	VarNode       Kind = "var"
	ConditionNode Kind = "if"
)

// Traits are what must be known of a node before its turn comes.
type Traits struct {
	Kind Kind
	Load Load
	// Prints is set if it runs commands whose output the user sees.
	Prints bool
	// Compares is set if it needs a digest in the Result of each node before it.
	Compares bool
}

// A Load is how many of a run's jobs a node takes during its visit.
type Load uint8

// The loads.
const (
	NoJob Load = iota
	OneJob
	AllJobs
)

// A Result is how a visit went, and what the node's dependents see of it.
type Result struct {
	State  State // Done, Skipped or WouldRun
	Detail string
	// Digest changes when what depends on the node should be stale.
	Digest string
	// Pending, in a preview, names a task that would have run first, which makes
	// Digest a guess.
	Pending string
	// Unsettled is set if a source changed while the node was at work.
	Unsettled bool
	// Restart, in a preview, is set if the node is running and would be replaced.
	Restart bool

	made    []*fresh.Verdict // the tasks whose outputs Digest covers
	cached  bool             // as in Event
	restore *restorePreview  // in a preview, what a restore would leave
	perFile bool             // they are the units of an `each`
}

// Contained marks a failure that blocks only what needs the node, as if it had
// been known from the start.
type Contained struct{ Err error }

func (c Contained) Error() string { return c.Err.Error() }
func (c Contained) Unwrap() error { return c.Err }

// A Turn is one node's view of the run, during its visit.
type Turn struct {
	// Started meets the edges that wait only for the node to have started.
	Started func()

	run  *run
	node string // in the graph
	name string // in events: for one file of a task's `each`, with that file
	kind Kind
}

// forFile returns the turn of one file of a task's `each`.
func (t Turn) forFile(file string) Turn {
	t.name = t.node + "[" + file + "]"
	return t
}

// Progress reports that the node is at work. It may be repeated.
func (t Turn) Progress(detail string) { t.run.emit(t.name, t.kind, Running, detail) }

// Waiting is Progress for a node that is held up, as in "waiting for a lock".
func (t Turn) Waiting(detail string) {
	t.run.Observer.Event(Event{Time: time.Now(), Node: t.name, Kind: t.kind, State: Running, Detail: detail, Waiting: true})
}

// Warn shows a warning about the node.
func (t Turn) Warn(format string, args ...any) {
	t.run.emit(t.name, t.kind, Warning, fmt.Sprintf(format, args...))
}

// ResultOf returns the result of a node that has had its turn.
func (t Turn) ResultOf(node string) Result {
	t.run.mu.Lock()
	defer t.run.mu.Unlock()
	return t.run.results[node]
}

// Failed reports whether a node has failed by a fault of its own.
func (t Turn) Failed(node string) bool {
	t.run.mu.Lock()
	defer t.run.mu.Unlock()
	return t.run.failed[node]
}

// Commands counts the tasks that have begun or ended work so far. While it stays
// the same, no task of this run has changed a file.
func (t Turn) Commands() int64 { return t.run.commands.Load() }

// Dependencies gives the digests of the nodes that this one needs, as parts of
// a fingerprint, and in a preview the first task that makes one a guess.
func (t Turn) Dependencies() (digests map[string]string, pending string) {
	digests = map[string]string{}
	for name, result := range t.needed() {
		digests[dependencyPart(name)], pending = result.Digest, cmp.Or(pending, result.Pending)
	}
	return digests, pending
}

func dependencyPart(node string) string { return "dependency " + node }

// FollowsWork reports whether, in a preview, any node before this one would run.
func (t Turn) FollowsWork() bool {
	for name := range t.run.graph.Predecessors([]string{t.node}) {
		if t.ResultOf(name).State == WouldRun {
			return true
		}
	}
	return false
}

func (t Turn) needed() iter.Seq2[string, Result] {
	return func(yield func(string, Result) bool) {
		for _, edge := range t.run.graph.Edges(t.node) {
			if edge.Kind.Needs() && !yield(edge.To, t.ResultOf(edge.To)) {
				return
			}
		}
	}
}

// made lists, once each, the tasks whose outputs the node's fingerprint covers.
func (t Turn) made() []*fresh.Verdict {
	var made []*fresh.Verdict
	seen := map[*fresh.Verdict]bool{}
	for _, result := range t.needed() {
		for _, verdict := range result.made {
			if !seen[verdict] {
				made, seen[verdict] = append(made, verdict), true
			}
		}
	}
	return made
}

// Digest sums up a text.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
