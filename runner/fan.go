package runner

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"devctl/runner/fresh"
	"devctl/sys/glob"
)

// A fan is what the units of one task's `each` share. It looks at their
// dependencies' outputs once for them all, which keeps the work linear.
type fan struct {
	// dependencies and pending are as Turn.Dependencies gives them, but narrowed.
	dependencies map[string]string
	pending      string
	made         []*fresh.Verdict

	mu       sync.Mutex
	verdicts []*fresh.Verdict // of the units that were built
	saves    []func(context.Context)
}

// newFan narrows the digest of each dependency that has `each` too: its outputs
// that are a unit's own files count as that unit's sources, and for no other.
func (t *Task) newFan(turn Turn, files Files) *fan {
	f := &fan{made: turn.made()}
	f.dependencies, f.pending = turn.Dependencies()
	for name, result := range turn.needed() {
		if !result.perFile || !t.Sourced {
			continue
		}
		var shared []fresh.File
		for _, verdict := range result.made {
			shared = append(shared, slices.DeleteFunc(verdict.Outputs(), func(file fresh.File) bool {
				return files.Own[glob.Join(verdict.Dir(), file.Path)]
			})...)
		}
		f.dependencies[dependencyPart(name)] = fresh.DigestFiles(shared)
	}
	return f
}

// built is told of a unit's success. Its outputs are stored once it is known
// that the dependencies' have stayed as they were.
func (f *fan) built(ctx context.Context, verdict *fresh.Verdict, save func(context.Context)) {
	if len(f.made) == 0 {
		save(ctx)
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.verdicts, f.saves = append(f.verdicts, verdict), append(f.saves, save)
}

// settle follows the last unit. If a dependency's output has changed meanwhile,
// it withdraws their successes and says which.
func (f *fan) settle(ctx context.Context) (unsettled string, err error) {
	if len(f.verdicts) == 0 {
		return "", nil
	}
	own := map[string]bool{}
	for _, verdict := range f.verdicts {
		for _, file := range verdict.Outputs() {
			own[glob.Join(verdict.Dir(), file.Path)] = true
		}
	}
	for _, dependency := range f.made {
		unsettled = dependency.Rewritten(func(path string) bool { return own[path] })
		if unsettled != "" {
			for _, verdict := range f.verdicts {
				err = cmp.Or(err, verdict.Forget())
			}
			return unsettled, err
		}
	}
	for _, save := range f.saves {
		if ctx.Err() == nil {
			save(ctx)
		}
	}
	return "", nil
}
