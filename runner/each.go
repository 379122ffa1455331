package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"devctl/graph"
)

// maxFanOut bounds the files of one task's `each`.
const maxFanOut = 100_000

// fileNode names the part of a task with `each` that is for one file.
func fileNode(task, file string) string { return task + "[" + file + "]" }

// fanOut runs a task once for each file. The files are listed only now, so
// that those which its dependencies generate count.
func (r *Runner) fanOut(ctx context.Context, name string) error {
	files, err := r.Stack.Files(name)
	if err == nil && len(files) > maxFanOut {
		err = fmt.Errorf("its `each` matches %d files; the limit is %d", len(files), maxFanOut)
	}
	if err != nil {
		return r.conclude(ctx, name, TaskNode, err)
	}
	if len(files) == 0 {
		r.fanOutOverNothing(name)
		return nil
	}
	skipped, err := r.runFiles(ctx, name, files)
	if err != nil {
		return err
	}
	var all result
	var hashes strings.Builder
	for _, file := range files {
		part := r.result(fileNode(name, file))
		if fmt.Fprintf(&hashes, "%q%s", file, part.hash); part.pending != "" {
			all.pending = name
		}
		all.made = append(all.made, part.made...)
	}
	all.hash = hash(hashes.String())
	r.setResult(name, all)
	r.Stack.Prepared(ctx, name)
	summary := ""
	if skipped > 0 {
		summary = fmt.Sprintf("up to date for %d of %s", skipped, count(len(files), "file"))
	}
	r.emit(name, TaskNode, Skipped, summary)
	return nil
}

func (r *Runner) fanOutOverNothing(name string) {
	if _, pending := r.dependencyInputs(name); pending != "" {
		r.setResult(name, result{pending: name})
		r.emit(name, TaskNode, WouldRun, fmt.Sprintf("for any files that %s, which runs first, makes", pending))
		return
	}
	r.emit(name, TaskNode, Warning, "its `each` matches no file")
	r.emit(name, TaskNode, Skipped, "")
}

// runFiles returns how many had nothing to do, and the first failure.
func (r *Runner) runFiles(ctx context.Context, name string, files []string) (skipped int, err error) {
	var fan graph.Graph
	for _, file := range files {
		fan.Add(file)
	}
	node := r.Nodes[name]
	var idle atomic.Int64
	outcomes := fan.Walk(ctx, graph.Walker{
		Slots: r.slots, Weight: func(string) int64 { return r.taskWeight(node) },
		Visit: func(ctx context.Context, file string, _ func()) error {
			u := unit{Node: node, node: name, name: fileNode(name, file), file: file}
			state, detail, err := r.settle(ctx, u)
			if err != nil {
				return r.conclude(ctx, u.name, TaskNode, err)
			}
			if state == Skipped {
				idle.Add(1)
				detail = "" // one line sums them all up
			}
			r.emit(u.name, TaskNode, state, detail)
			return nil
		},
	})
	for _, file := range files {
		if outcome := outcomes[file]; !outcome.Succeeded && (err == nil || errors.Is(err, errCancelled)) {
			if err = outcome.Err; err == nil {
				err = errCancelled
			}
		}
	}
	return int(idle.Load()), err
}
