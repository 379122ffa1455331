package runner

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/proc"
	"devctl/sys/prose"
	"devctl/sys/statefile"
)

// An attempt looks after a unit's outputs while it is built, under its lock.
type attempt struct {
	*unit
	decision
	dependencies []*fresh.Verdict // none for a file of `each`, whose fan looks after them
	began        time.Time
	before       []fresh.File
	authors      *outputs.Authors // nil unless it has both sources and outputs
	inputs       outputs.Inputs
	cleared      outputs.Removal
	removed      []string // by a restore
}

func (u *unit) authorsPath() string { return u.lockPath() + ".wrote" }

func (u *unit) beginAttempt(d decision) (*attempt, error) {
	verdict := d.verdict
	a := &attempt{unit: u, decision: d, began: time.Now(), before: outputs.DropPartial(u.Dir, verdict.Outputs(), false)}
	if u.fan == nil {
		a.dependencies = u.turn.made()
	}
	if !u.Sourced || len(u.Outputs) == 0 {
		return a, nil
	}
	a.authors, a.inputs = outputs.LoadAuthors(u.authorsPath()), outputs.InputsOf(verdict, a.dependencies)
	if u.Cache {
		// A tool such as make would keep what other flags built, and the cache would spread that.
		settings, err := u.Settings()
		if err != nil {
			return nil, err
		}
		a.inputs = a.inputs.MadeBy(fmt.Sprintf("%q%q", settings, u.Args))
	}
	if err := a.authors.Recover(a.before); err != nil {
		return nil, err
	}
	if u.fan != nil {
		return a, u.markFile()
	}
	return a, nil
}

// run runs the command. Call end, if it is set, after fail or succeed.
func (a *attempt) run(ctx context.Context, reason string, ledger *proc.Ledger) (end func(), err error) {
	if err := a.beforeCommand(); err != nil {
		return nil, err
	}
	if a.authors != nil {
		if err := a.clear(ctx); err != nil {
			return nil, err
		}
		if end, err = a.authors.Begin(outputs.Run{Node: a.turn.name, Began: a.began, Before: a.before, Inputs: a.inputs}); err != nil {
			return nil, err
		}
	}
	return end, a.executeFreely(ctx, reason, a.before, ledger)
}

// clear removes what the task made while it had an input that is now gone, since
// few commands do so themselves. What a `once` task made is never in doubt.
func (a *attempt) clear(ctx context.Context) (err error) {
	if a.Once {
		return nil
	}
	_, matcher := a.verdict.Matchers()
	scope := outputs.Scope{Dir: a.Dir, Outputs: matcher}
	outdated := a.authors.Outdated(a.turn.name, a.inputs, a.Dir)
	if a.Cache && a.fan == nil { // what other params made is no part of this result
		maps.Copy(outdated, a.authors.Others(a.turn.name))
	}
	a.cleared, err = a.Storage.Trash.Remove(scope, a.authors.Disposable(ctx, scope, outdated, a.before))
	return err
}

// fail puts back what clear removed, and notes what the command wrote all the same.
func (a *attempt) fail() {
	if a.authors == nil {
		return
	}
	if err := a.cleared.Undo(); err != nil {
		a.turn.Warn("cannot put back its old outputs, which are in %s: %v", a.Storage.Trash.Dir, err)
	}
	if after, err := a.verdict.OutputsNow(); err == nil {
		_ = a.note(after, false) // files that aren't known as the task's are only left alone
	}
}

func (a *attempt) note(after []fresh.File, succeeded bool) error {
	inputs := a.inputs.With(outputs.InputsOf(a.verdict, nil)) // with any that came during the run
	return a.authors.Note(outputs.Run{Node: a.turn.name, Began: a.began, Before: a.before, After: after, Inputs: inputs, Succeeded: succeeded})
}

// succeed follows a Record, and returns what there is to tell.
func (a *attempt) succeed(ctx context.Context, restored, settled bool) (detail string, err error) {
	var tree outputs.Tree
	if a.authors != nil {
		after := a.verdict.Outputs()
		if err := a.note(after, true); err != nil {
			return "", err
		}
		a.removed = append(a.removed, a.cleared.Settle(after)...)
		if a.caching != nil && !restored {
			tree = a.authors.Sort(after)
		}
	}
	save := func(context.Context) {}
	if a.caching != nil && settled && !restored && !a.wroteNothing() {
		var local string
		if a.caching.Settle != nil {
			local, a.verdict.Unsettled = a.caching.Settle(ctx)
		}
		if a.verdict.Unsettled == "" {
			save = func(ctx context.Context) { a.save(ctx, tree, local) }
		} else if err := a.verdict.Doubt("its last pass did not count, as its inputs changed meanwhile"); err != nil {
			return "", err
		} else {
			a.turn.Warn("it is not cached: %s", a.Redact(a.verdict.Unsettled))
		}
	}
	if a.fan != nil {
		a.fan.built(ctx, a.verdict, save)
	} else {
		save(ctx)
	}
	switch moved := a.describeMoved(a.removed); {
	case restored && moved != "":
		return a.describeHit() + "; " + moved, nil
	case restored:
		return a.describeHit(), nil
	default:
		return moved, nil
	}
}

// wroteNothing reports whether the command of a stale task has left all its outputs
// untouched. Its tool may not know of what changed, so they are no result to hand on.
func (a *attempt) wroteNothing() bool {
	return a.verdict.Stale != "" && len(a.before) > 0 && slices.Equal(a.before, a.verdict.Outputs())
}

func (t *Task) describeMoved(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return fmt.Sprintf("moved %s to %s", prose.List(paths, 3), t.Storage.Trash.Dir)
}

// executeFreely is execute for a command that may write over running programs:
// those among its outputs or, if it declares none and a service needs it, any in
// the checkout. If it fails, they are left in place.
func (u *unit) executeFreely(ctx context.Context, reason string, present []fresh.File, ledger *proc.Ledger) error {
	undeclared := len(u.Outputs) == 0 && u.Prepares && !u.Once && u.fan == nil
	running := func() []string { return outputs.Running(u.Dir, present) }
	if undeclared {
		running = func() []string { return outputs.RunningUnder(u.Storage.Root) }
	}
	if len(running()) == 0 {
		return u.execute(ctx, reason, ledger)
	}
	// Or one task's copy of an old program might land on another's new one.
	unlock, err := statefile.Lock(ctx, filepath.Join(u.Storage.CheckoutDir, "programs.lock"), nil)
	if err != nil {
		return err
	}
	freed, err := outputs.Free(running(), u.lockPath()+".programs")
	unlock()
	defer freed.Close()
	if err != nil {
		return err
	}
	if err = u.execute(ctx, reason, ledger); err != nil {
		// An undeclared program that has changed may be another task's work.
		if failure := freed.Undo(!undeclared); failure != nil {
			u.turn.Warn("cannot put back the program that is running: %v", failure)
		}
	}
	return err
}
