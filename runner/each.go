package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"devctl/graph"
	"devctl/sys/prose"
)

// maxFanOut bounds the files of one task's `each`.
const maxFanOut = 100_000

// Files are what a task's `each` matches.
type Files struct {
	Names []string
	// Own holds the absolute paths of the files that are one node's to read: those,
	// and the sources that are named after them.
	Own map[string]bool
}

// fanOut acts on a task once for each file. The files are listed only now, so
// that those which its dependencies generate count.
func (t *Task) fanOut(ctx context.Context, turn Turn, act action) (Result, error) {
	files, removed, err := t.listFiles(ctx, turn)
	if err != nil {
		return Result{}, err
	}
	if len(files.Names) == 0 {
		result := fanOutOverNothing(turn)
		result.Detail = cmp.Or(result.Detail, t.describeMoved(removed))
		return result, nil
	}
	fan := t.newFan(turn, files)
	results, err := t.forFiles(ctx, turn, fan, files.Names, act)
	unsettled, failure := fan.settle(ctx)
	if err = cmp.Or(err, failure); err != nil {
		return Result{}, err
	}
	if unsettled != "" && t.Sourced {
		turn.Warn("%s, so it will run again", unsettled)
	}
	all := sumUp(turn, files.Names, results)
	all.Unsettled = all.Unsettled || unsettled != ""
	if !all.perFile {
		all.made, all.Digest = fan.made, all.Digest+unsettled
	}
	if moved := t.describeMoved(removed); moved != "" {
		all.Detail = strings.TrimPrefix(all.Detail+"; "+moved, "; ")
	}
	if t.Preparation != nil && !turn.run.Dry {
		t.Preparation.Done(ctx)
	}
	return all, nil
}

// listFiles also removes the outputs of the files that are gone, and returns their paths.
func (t *Task) listFiles(ctx context.Context, turn Turn) (files Files, removed []string, err error) {
	if files, err = t.Resolver.Files(); err != nil {
		return files, nil, err
	}
	if len(files.Names) > maxFanOut {
		return files, nil, fmt.Errorf("its `each` matches %d files; the limit is %d", len(files.Names), maxFanOut)
	}
	if turn.run.Dry || t.Once {
		return files, nil, nil
	}
	gone := t.goneMarks(turn, files.Names)
	if len(gone) == 0 {
		return files, nil, nil
	}
	if removed, err = t.clearGone(ctx, turn, gone); err != nil {
		return files, nil, err
	}
	files, err = t.Resolver.Files() // an output whose file was gone passed for a file itself
	return files, removed, err
}

func sumUp(turn Turn, files []string, results []Result) Result {
	all, skipped := Result{State: Skipped}, 0
	var digests strings.Builder
	for i, result := range results {
		fmt.Fprintf(&digests, "%q%s", files[i], result.Digest)
		all.made, all.Unsettled = append(all.made, result.made...), all.Unsettled || result.Unsettled
		if result.Pending != "" {
			all.Pending = turn.node
		}
		if result.State == Skipped {
			skipped++
		}
	}
	all.Digest, all.perFile = Digest(digests.String()), len(all.made) > 0
	if skipped > 0 {
		all.Detail = fmt.Sprintf("up to date for %d of %s", skipped, prose.Count(len(files), "file"))
	}
	return all
}

func fanOutOverNothing(turn Turn) Result {
	if _, pending := turn.Dependencies(); pending != "" {
		return Result{State: WouldRun, Pending: turn.node, Detail: fmt.Sprintf("for any files that %s, which runs first, makes", pending)}
	}
	turn.Warn("its `each` matches no file")
	return Result{State: Skipped}
}

// forFiles returns a result for each file, or the first failure.
func (t *Task) forFiles(ctx context.Context, turn Turn, fan *fan, files []string, act action) ([]Result, error) {
	var nodes graph.Graph
	index := make(map[string]int, len(files))
	for i, file := range files {
		nodes.Add(file)
		index[file] = i
	}
	run, results := turn.run, make([]Result, len(files))
	outcomes := nodes.Walk(ctx, graph.Walker{
		Slots: run.slots, Weight: func(string) int64 { return run.weight(t.load()) },
		Visit: func(ctx context.Context, file string, _ func()) error {
			own := turn.forFile(file)
			result, err := t.forUnit(ctx, own, fan, file, act)
			if err != nil {
				return run.fail(ctx, own, err)
			}
			if result.State == Skipped {
				result.Detail = "" // one line sums them all up
			}
			results[index[file]] = result
			run.emitResult(own, result)
			return nil
		},
	})
	var failure error
	for _, file := range files {
		switch outcome := outcomes[file]; {
		case outcome.Err != nil && !errors.Is(outcome.Err, errCancelled):
			return nil, outcome.Err
		case !outcome.Succeeded:
			failure = reported{errCancelled}
		}
	}
	return results, failure
}
