package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"devctl/runner/fresh"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// build makes a task's outputs, from the cache or by running it. Assume a kill
// between any two lines: the stamp goes first, and comes back last.
func (u *unit) build(ctx context.Context, d decision, ledger *proc.Ledger) (detail string, err error) {
	u.turn.run.commands.Add(1)
	defer u.turn.run.commands.Add(1)
	if u.stamped() {
		if err := d.verdict.Forget(); err != nil {
			return "", err
		}
	}
	if u.Once {
		os.Remove(u.oncePath())
	}
	restored, refusal, cached := false, "", u.openCache(d.verdict)
	if cached != nil && !u.turn.run.Force {
		if restored, refusal, err = cached.restore(); err != nil {
			u.turn.Warn("cannot restore it from the cache: %v", err)
		}
	}
	if restored {
		detail = "restored from the cache"
	} else if err := u.execute(ctx, d.reason+refusal, ledger); err != nil {
		return "", err
	}
	if u.stamped() {
		if err := u.record(d.verdict, cached, restored); err != nil {
			return "", errors.New(u.Redact(err.Error()))
		}
	}
	if u.Once {
		if err := statefile.Save(u.oncePath(), onceVersion, onceMark{u.turn.name}); err != nil {
			return "", err
		}
	}
	if u.file == "" && u.Preparation != nil {
		u.Preparation.Done(ctx)
	}
	return detail, nil
}

func (u *unit) record(verdict *fresh.Verdict, cached *cached, restored bool) error {
	settled, err := verdict.Record(u.turn.made()...)
	if err != nil {
		return err
	}
	if !settled && u.Sourced {
		u.turn.Warn("%s, so it will run again", verdict.Unsettled)
	}
	if cached != nil {
		if err := cached.conclude(settled && !restored); err != nil {
			u.turn.Warn("cannot store it in the cache: %v", err)
		}
	}
	return nil
}

const onceVersion = 1

// onceMark is the file whose presence says that a `once` task has succeeded.
type onceMark struct {
	Task string `json:"task"`
}

func (u *unit) oncePath() string {
	return filepath.Join(u.Storage.OnceDir, statefile.Name(u.turn.name))
}
