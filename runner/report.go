package runner

import (
	"errors"
	"fmt"
	"strings"

	"devctl/graph"
	"devctl/sys/prose"
)

// A Failure is a node that failed by a fault of its own.
type Failure struct {
	Node string
	Kind Kind
	Err  error
}

func (f Failure) Error() string {
	switch f.Kind {
	case VarNode:
		return fmt.Sprintf("cannot compute %s: %v", f.Node, f.Err)
	case TaskNode, ConditionNode:
		return fmt.Sprintf("%s failed: %v", f.Node, f.Err)
	case RecipeNode:
		return fmt.Sprintf("cannot fetch %s: %v", f.Node, f.Err)
	}
	service, _, _ := strings.Cut(f.Node, "#")
	return fmt.Sprintf("cannot start %s: %v", service, f.Err)
}

// A Report is the error of a run that failed. It keeps the root causes apart
// from what they held up.
type Report struct {
	Failures  []Failure // in the order that they happened
	Blocked   []string  // they needed something that failed
	Cancelled []string  // they were cut short, or never had their turn
}

func (r *Report) Error() string {
	var lines []string
	for _, failure := range r.Failures {
		lines = append(lines, failure.Error())
	}
	if len(r.Blocked) > 0 {
		lines = append(lines, "blocked by that: "+prose.List(r.Blocked, mostNamed))
	}
	if len(r.Cancelled) > 0 {
		lines = append(lines, "cancelled: "+prose.List(r.Cancelled, mostNamed))
	}
	return strings.Join(lines, "\n")
}

const mostNamed = 12

// Status is the exit code for the run: that of the first task that has one.
func (r *Report) Status() int {
	for _, failure := range r.Failures {
		if exit, ok := errors.AsType[ExitError](failure.Err); ok {
			return int(exit)
		}
	}
	return 1
}

// An ExitError is a command's exit status, other than 0.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func (r *run) report(outcomes map[string]graph.Outcome) *Report {
	report := &Report{Failures: r.failures}
	// For each node that failed, or that had to follow one that did: that one.
	causes := map[string]string{}
	var causeOf func(name string) string
	causeOf = func(name string) string {
		cause, known := causes[name]
		switch outcome := outcomes[name]; {
		case known || outcome.Succeeded:
		case outcome.Err != nil && !errors.Is(outcome.Err, errCancelled):
			cause = name
		default:
			for _, edge := range r.graph.Edges(name) {
				if cause == "" && edge.Kind != graph.After {
					cause = causeOf(edge.To)
				}
			}
		}
		causes[name] = cause
		return cause
	}
	for _, name := range r.graph.Names() {
		switch cause := causeOf(name); {
		case outcomes[name].Succeeded || cause == name:
		case cause == "":
			report.Cancelled = append(report.Cancelled, name)
		default:
			r.emit(name, r.nodes[name].Traits().Kind, Blocked, cause)
			report.Blocked = append(report.Blocked, name)
		}
	}
	return report
}
