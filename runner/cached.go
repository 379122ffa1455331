package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"devctl/runner/cache"
	"devctl/runner/fresh"
	"devctl/runner/outputs"
	"devctl/sys/glob"
	"devctl/sys/redact"
	"devctl/sys/statefile"
)

// A Keyer gives the Key of a cached task. file is "" unless that has `each`.
type Keyer func(ctx context.Context, turn Turn, file string) (*Key, error)

// A Key is what a task is cached by, beside its sources and arguments.
type Key struct {
	// Settings hold nothing of the stack's own. For a task that is keyed ByInputs they
	// are all; for another they take the place of their namesakes.
	Settings map[string]string
	Assigned cache.Assigned
	// Generated, if set, accepts the absolute paths of the files that Settings stand for.
	Generated func(path string) bool
	// Local lists the circumstances of this stack to which a result may have been bound.
	Local []string
	// Secrets gives what no stored log may hold, and Private what else no upload may.
	Secrets, Private func() cache.Secrets
	// Settle, if set, follows a success. It gives the circumstance to bind that to, if any,
	// or says what has changed since the work for it began.
	Settle func(ctx context.Context) (local, unsettled string)

	// Doubt says why the task can't be cached, and Later, in a preview, what has to happen
	// before its key is known. With either, the rest is unset.
	Doubt, Later string
}

// ErrNotCached is the error of a task that is OnlyCached, and would have to run.
var ErrNotCached = errors.New("it is not in the cache")

// A caching is how one unit stands with the cache.
type caching struct {
	*Key
	fingerprint string
	hit         *cache.Hit // once it is found
	log         []byte
}

// isCheck reports whether all that the cache keeps of the unit is that it passed, and its log.
func (u *unit) isCheck() bool { return u.Cache && len(u.Outputs) == 0 }

func (u *unit) keepsLog() bool { return u.isCheck() || u.ByInputs }

// usesCache is false for a task that rewrites its sources: its fingerprint would
// stand for outputs that hold an earlier state of them.
func (u *unit) usesCache(verdict *fresh.Verdict) bool { return u.Cache && len(verdict.InPlace) == 0 }

// addCaching works out what a unit that is due is cached by, if anything.
func (u *unit) addCaching(ctx context.Context, d *decision) (err error) {
	if !u.Cache || !u.usesCache(d.verdict) {
		return nil
	}
	key := d.key
	if key == nil {
		if key, err = u.Keyer(ctx, u.turn, u.file); err != nil {
			return err
		}
	}
	switch {
	case key.Doubt != "":
		u.warnUnlessAhead("it is not cached, since %s", u.Redact(key.Doubt))
		return nil
	case key.Later != "":
		d.reason += "; the cache is asked once " + key.Later
		return nil
	}
	settings, sources := maps.Clone(d.settings), d.verdict.SourceFiles()
	if d.pending != "" {
		var known bool
		if sources, known = u.afterRestores(d.verdict, settings, sources); !known {
			d.reason += "; the cache is asked once " + d.pending + " has run"
			return nil
		}
	}
	delete(settings, assignedPart)
	for name := range settings {
		if portable, ok := key.Settings[name]; ok {
			settings[name] = portable
		}
	}
	if key.Generated != nil {
		sources = slices.DeleteFunc(sources, func(file fresh.File) bool { return key.Generated(glob.Join(u.Dir, file.Path)) })
	}
	d.caching = &caching{Key: key, fingerprint: d.verdict.FingerprintWith(settings, sources)}
	return nil
}

// assignedPart names the part of a stamp that holds what a Key leaves out.
const assignedPart = "a port or the stack's name"

func (u *unit) cacheTask(d decision, local string) cache.Task {
	_, matcher := d.verdict.Matchers()
	task := cache.Task{
		Store: u.Storage.Cache, Fingerprint: d.caching.fingerprint + local, Dir: u.Dir, Outputs: matcher, Patterns: u.Outputs,
		Places: []string{u.Storage.Root, u.Storage.DataDir}, Assigned: d.caching.Assigned, Progress: u.turn.Waiting,
	}
	if local == "" {
		task.Team = u.Storage.Team
	}
	return task
}

// errOverruled says that an entry's pass is older than a failure.
var errOverruled = errors.New("its last run with --force did not succeed")

// overrulingPath names the file that is there from when a check is forced until it passes.
func (u *unit) overrulingPath(c *caching) string {
	return filepath.Join(u.Storage.CheckoutDir, "overruled", c.fingerprint)
}

// find looks for an entry, and reads its log.
func (u *unit) find(ctx context.Context, d decision, present outputs.Tree) (err error) {
	c := d.caching
	if u.keepsLog() && exists(u.overrulingPath(c)) {
		return errOverruled
	}
	for _, local := range append(slices.Clip(c.Local), "") {
		var hit *cache.Hit
		if hit, err = u.cacheTask(d, local).Find(ctx, present); err == nil {
			c.log, err = hit.Log(ctx)
		}
		if err == nil {
			c.hit = hit
			return nil
		}
	}
	return err
}

// refusal words an error that left an entry unused, to follow the reason for a run.
func refusal(err error) string {
	if _, clash := errors.AsType[cache.ClashError](err); clash || errors.Is(err, errOverruled) {
		return fmt.Sprintf("; not from the cache, since %v", err)
	}
	return ""
}

// previewCache adds to the reason for a run what restore would find.
func (u *unit) previewCache(ctx context.Context, d *decision) {
	var present outputs.Tree
	if !u.isCheck() {
		present = outputs.LoadAuthors(u.authorsPath()).Sort(outputs.DropPartial(u.Dir, d.verdict.Outputs(), true))
	}
	err := u.find(ctx, *d, present)
	if err == nil {
		err = d.caching.hit.Verify(ctx)
	}
	switch {
	case err != nil:
		d.caching.hit, d.reason = nil, d.reason+refusal(err)
		if d.pending != "" { // a program that it calls may be among what is to come
			d.reason += "; the cache is asked again once " + d.pending + " is restored"
		}
	case u.isCheck():
		d.reason = "the cache has its result, and would replay it"
	default:
		d.reason += "; the cache has its outputs"
	}
}

// restore takes the outputs from the cache, if it can.
func (a *attempt) restore(ctx context.Context) (restored bool, whyNot string) {
	c := a.caching
	if c == nil || a.turn.run.Force {
		return false, ""
	}
	var err error
	switch {
	case !a.isCheck():
		err = a.restoreOutputs(ctx)
	case c.hit == nil: // else it was looked up ahead
		err = a.find(ctx, a.decision, outputs.Tree{})
	}
	if err != nil {
		c.hit = nil
	} else if a.isCheck() {
		c.hit.Used()
	}
	a.cacheTask(a.decision, "").Discard(err)
	if err != nil && !errors.Is(err, cache.ErrMiss) && refusal(err) == "" && ctx.Err() == nil {
		a.turn.Warn("cannot restore it from the cache: %s", a.Redact(err.Error()))
	}
	return err == nil, refusal(err)
}

func (a *attempt) restoreOutputs(ctx context.Context) (err error) {
	if err := a.find(ctx, a.decision, a.authors.Sort(a.before)); err != nil {
		return err
	}
	hit := a.caching.hit
	files := hit.Files()
	if err := a.authors.Expect(a.turn.name, a.inputs, a.before, files); err != nil {
		return err
	}
	if a.removed, err = hit.Restore(ctx, a.lockPath()+".stage", a.Storage.Trash); err == nil {
		a.verdict.Restored(files)
	}
	return err
}

// describeHit says where a unit's result has come from.
func (a *attempt) describeHit() string {
	text := "restored from the cache"
	if a.isCheck() {
		text = "replayed from the cache"
	}
	if a.caching.hit.FromTeam() {
		text += ", as the team stored it"
	}
	return text
}

// beforeCommand readies a unit that was not restored to be saved. A check that is forced
// must not be taken to pass afterwards on the word of an earlier run.
func (a *attempt) beforeCommand() error {
	if a.caching == nil || !a.keepsLog() {
		return nil
	}
	if !a.Interactive {
		a.log = &commandLog{}
	}
	if !a.turn.run.Force {
		return nil
	}
	return statefile.Write(a.overrulingPath(a.caching), nil)
}

// save stores a success, and gives it to the team if that is wanted.
func (a *attempt) save(ctx context.Context, tree outputs.Tree, local string) {
	c, task := a.caching, a.cacheTask(a.decision, local)
	masked := func(secrets cache.Secrets) ([]byte, error) {
		redactor := redact.NewRedactor(slices.Collect(maps.Keys(secrets))...)
		return a.log.encode(func(text string) string { return redactor.Redact(a.Redact(text)) })
	}
	secrets := c.Secrets()
	log, err := masked(secrets)
	var saved *cache.Saved
	if err == nil {
		saved, err = task.Save(ctx, tree, log)
	}
	if err != nil {
		a.warnUnlessEnded(ctx, "cannot store it in the cache", err)
		return
	}
	os.Remove(a.overrulingPath(c))
	if !a.Storage.Team.Writable() {
		return
	}
	if local != "" {
		a.turn.Warn("it is kept out of the team cache, since it ran on services or data from before this run; --isolated starts afresh")
		return
	}
	private := c.Private()
	maps.Copy(private, secrets)
	if log, err = masked(private); err == nil {
		err = saved.Upload(ctx, log, private)
	}
	if err != nil {
		a.warnUnlessEnded(ctx, "it is kept out of the team cache", err)
	}
}

func (u *unit) warnUnlessEnded(ctx context.Context, what string, err error) {
	if ctx.Err() == nil {
		u.turn.Warn("%s: %s", what, u.Redact(err.Error()))
	}
}

// warnUnlessAhead leaves a warning to the turn in which the task runs.
func (u *unit) warnUnlessAhead(format string, args ...any) {
	if !u.OnlyCached {
		u.turn.Warn(format, args...)
	}
}
