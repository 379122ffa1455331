package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// build makes a task's outputs, from the cache or by running it. Assume a kill
// between any two lines: the stamp goes first, and comes back last.
func (u *unit) build(ctx context.Context, d decision, ledger *proc.Ledger) (detail string, err error) {
	u.turn.run.commands.Add(1)
	defer u.turn.run.commands.Add(1)
	if u.Once {
		for _, path := range u.oncePaths() {
			os.Remove(path)
		}
	}
	if u.stamped() {
		detail, err = u.buildStamped(ctx, d, ledger)
	} else {
		err = u.executeFreely(ctx, d.reason, nil, ledger)
	}
	if err != nil {
		return "", err
	}
	if u.Once {
		if err := statefile.Save(u.oncePaths()[0], onceVersion, onceMark{u.turn.name}); err != nil {
			return "", err
		}
	}
	if u.file == "" && u.Preparation != nil {
		u.Preparation.Done(ctx)
	}
	return detail, nil
}

func (u *unit) buildStamped(ctx context.Context, d decision, ledger *proc.Ledger) (detail string, err error) {
	if err := d.verdict.Forget(); err != nil {
		return "", err
	}
	a, err := u.beginAttempt(d)
	if err != nil {
		return "", err
	}
	restored, refusal := a.restore(ctx)
	switch {
	case restored:
		err = u.replay(d.caching.log)
	case u.OnlyCached:
		err = ErrNotCached
	default:
		stop := d.verdict.Observe()
		defer stop()
		var end func()
		end, err = a.run(ctx, d.reason+refusal, ledger)
		if end != nil {
			defer end()
		}
	}
	settled := false
	if err == nil {
		if settled, err = d.verdict.Record(a.dependencies...); err != nil {
			err = errors.New(u.Redact(err.Error()))
		}
	}
	if err != nil {
		a.fail()
		return "", err
	}
	if !settled && u.Sourced {
		u.turn.Warn("%s, so it will run again", d.verdict.Unsettled)
	}
	return a.succeed(ctx, restored, settled)
}

const onceVersion = 1

// onceMark is the file whose presence says that a `once` task has succeeded.
type onceMark struct {
	Task string `json:"task"`
}

// oncePaths lists the places where the unit's mark may be. It is written to the
// first, whose name tells secret params apart without showing them.
func (u *unit) oncePaths() []string {
	path := filepath.Join(u.Storage.OnceDir, statefile.Name(u.turn.name))
	if u.Unmasked == "" {
		return []string{path}
	}
	unmasked := u.Unmasked + strings.TrimPrefix(u.turn.name, u.turn.node) // with any file
	return []string{
		filepath.Join(u.Storage.OnceDir, statefile.Name(u.Name)+"+"+Digest(unmasked)),
		filepath.Join(u.Storage.OnceDir, statefile.Name(unmasked)),
	}
}
