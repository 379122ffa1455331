package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"devctl/graph"
)

// maxFanOut bounds the files of one task's `each`.
const maxFanOut = 100_000

// fanOut acts on a task once for each file. The files are listed only now, so
// that those which its dependencies generate count.
func (t *Task) fanOut(ctx context.Context, turn Turn, act action) (Result, error) {
	files, err := t.Resolver.Files()
	switch {
	case err != nil:
		return Result{}, err
	case len(files) > maxFanOut:
		return Result{}, fmt.Errorf("its `each` matches %d files; the limit is %d", len(files), maxFanOut)
	case len(files) == 0:
		return fanOutOverNothing(turn), nil
	}
	results, err := t.forFiles(ctx, turn, files, act)
	if err != nil {
		return Result{}, err
	}
	all, skipped := Result{State: Skipped}, 0
	var digests strings.Builder
	for i, result := range results {
		fmt.Fprintf(&digests, "%q%s", files[i], result.Digest)
		all.made = append(all.made, result.made...)
		if result.Pending != "" {
			all.Pending = turn.node
		}
		if result.State == Skipped {
			skipped++
		}
	}
	all.Digest = Digest(digests.String())
	if skipped > 0 {
		all.Detail = fmt.Sprintf("up to date for %d of %s", skipped, count(len(files), "file"))
	}
	if t.Preparation != nil && !turn.run.Dry {
		t.Preparation.Done(ctx)
	}
	return all, nil
}

func fanOutOverNothing(turn Turn) Result {
	if _, pending := turn.Dependencies(); pending != "" {
		return Result{State: WouldRun, Pending: turn.node, Detail: fmt.Sprintf("for any files that %s, which runs first, makes", pending)}
	}
	turn.Warn("its `each` matches no file")
	return Result{State: Skipped}
}

// forFiles returns a result for each file, or the first failure.
func (t *Task) forFiles(ctx context.Context, turn Turn, files []string, act action) ([]Result, error) {
	var fan graph.Graph
	index := make(map[string]int, len(files))
	for i, file := range files {
		fan.Add(file)
		index[file] = i
	}
	run, results := turn.run, make([]Result, len(files))
	outcomes := fan.Walk(ctx, graph.Walker{
		Slots: run.slots, Weight: func(string) int64 { return run.weight(t.load()) },
		Visit: func(ctx context.Context, file string, _ func()) error {
			own := turn
			own.name = turn.node + "[" + file + "]"
			result, err := t.forUnit(ctx, own, file, act)
			if err != nil {
				return run.fail(ctx, own, err)
			}
			if result.State == Skipped {
				result.Detail = "" // one line sums them all up
			}
			results[index[file]] = result
			run.emit(own.name, own.kind, result.State, result.Detail)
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
