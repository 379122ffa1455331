package runner

import (
	"context"
	"errors"
	"fmt"

	"devctl/runner/cache"
	"devctl/runner/fresh"
	"devctl/runner/outputs"
)

// usesCache is false for a task that rewrites its sources: its fingerprint would
// stand for outputs that hold an earlier state of them.
func (u *unit) usesCache(verdict *fresh.Verdict) bool { return u.Cache && len(verdict.InPlace) == 0 }

func (u *unit) mayRestore(verdict *fresh.Verdict) bool {
	return u.usesCache(verdict) && !u.turn.run.Force
}

func (u *unit) cacheTask(verdict *fresh.Verdict) cache.Task {
	_, matcher := verdict.Matchers()
	return cache.Task{
		Store: u.Storage.Cache, Fingerprint: verdict.Fingerprint(), Dir: u.Dir, Outputs: matcher,
		Places: []string{u.Storage.Root, u.Storage.DataDir},
	}
}

// refusal words an error that left an entry unused, to follow the reason for a run.
func refusal(err error) string {
	if clash, ok := errors.AsType[cache.ClashError](err); ok {
		return fmt.Sprintf("; not from the cache, since %v", clash)
	}
	return ""
}

// previewCache says what restore would find, to follow the reason for a run.
func (u *unit) previewCache(ctx context.Context, verdict *fresh.Verdict) string {
	present := outputs.LoadAuthors(u.authorsPath()).Sort(outputs.DropPartial(u.Dir, verdict.Outputs(), true))
	hit, err := u.cacheTask(verdict).Find(ctx, present)
	if err == nil && hit.Verify(ctx) == nil {
		return "; the cache has its outputs"
	}
	return refusal(err)
}

// restore takes the outputs from the cache, if it can.
func (a *attempt) restore(ctx context.Context) (restored bool, whyNot string) {
	if a.authors == nil || !a.mayRestore(a.verdict) {
		return false, ""
	}
	task := a.cacheTask(a.verdict)
	hit, err := task.Find(ctx, a.authors.Sort(a.before))
	if err == nil {
		err = a.authors.Expect(a.turn.name, a.inputs, a.before, hit.Files())
	}
	if err == nil {
		a.removed, err = hit.Restore(ctx, a.lockPath()+".stage", a.Storage.Trash)
	}
	task.Discard(err)
	if err != nil && !errors.Is(err, cache.ErrMiss) && refusal(err) == "" && ctx.Err() == nil {
		a.turn.Warn("cannot restore it from the cache: %s", a.Redact(err.Error()))
	}
	return err == nil, refusal(err)
}

func (u *unit) save(ctx context.Context, verdict *fresh.Verdict, tree outputs.Tree) {
	if err := u.cacheTask(verdict).Save(ctx, tree, nil); err != nil && ctx.Err() == nil {
		u.turn.Warn("cannot store it in the cache: %s", u.Redact(err.Error()))
	}
}
