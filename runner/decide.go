package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"devctl/runner/fresh"
	"devctl/sys/prose"
)

// A decision is whether a task runs, and why.
type decision struct {
	skip    bool
	reason  string
	verdict *fresh.Verdict // nil if nothing depends on its fingerprint
	pending string         // as in Result

	settings map[string]string // as the verdict has them
	key      *Key              // nil unless the task is keyed ByInputs
	caching  *caching          // nil unless it is due, and may be cached
}

// isHit reports whether the unit has been found in the cache, and nothing has kept it from use.
func (d decision) isHit() bool { return d.caching != nil && d.caching.hit != nil }

// decide is the one place where a task is found to be due or not, so that what
// a preview says can't drift from what a run does.
func (u *unit) decide(ctx context.Context) (d decision, err error) {
	run := u.turn.run
	if u.lookedUp != nil {
		return *u.lookedUp, nil
	}
	if run.compared[u.turn.node] || len(u.Outputs) > 0 || u.Cache {
		if d, err = u.examine(ctx); err != nil {
			return d, err
		}
	}
	switch {
	case u.Once && (!run.Force || run.Audit || !u.Goal) && slices.ContainsFunc(u.oncePaths(), exists):
		d.skip, d.reason = true, "already ran once in this stack"
	case u.Group:
		d.skip = true
	case !u.Sourced:
		d.reason, err = u.covered(ctx)
		d.skip = d.reason != ""
		if !d.skip && run.Dry {
			d.reason = "it has no sources, so it is never up to date"
		}
	case run.Audit:
		d.reason = "--audit"
	case run.Force:
		d.reason = "--force"
	case d.key != nil && d.key.Later != "":
		d.reason = "its inputs are not all known yet"
	case d.verdict.Stale != "":
		d.reason = d.verdict.Stale
		if u.Unfetched && d.verdict.OnlyInputs {
			d.reason += ", or seems to have: only a real run asks plugins and recipes"
		}
	case u.isCheck():
		d.reason = "the cache has no result of it"
	case d.pending != "":
		d.reason = fmt.Sprintf("if %s, which runs first, changes anything", d.pending)
	case run.Dry:
		d.skip, d.reason = true, fmt.Sprintf("up to date: its %s, command, environment and outputs are as at its last success", prose.Count(d.verdict.Sources, "source"))
	default:
		d.skip, d.reason = true, "up to date"
	}
	if d.skip || err != nil || run.Dry && run.Force {
		return d, err
	}
	err = u.addCaching(ctx, &d)
	if (run.Dry || u.OnlyCached) && d.caching != nil {
		u.previewCache(ctx, &d)
	}
	return d, err
}

func (u *unit) dependencies() (digests map[string]string, pending string) {
	if u.fan != nil {
		return u.fan.dependencies, u.fan.pending
	}
	return u.turn.Dependencies()
}

func (u *unit) covered(ctx context.Context) (string, error) {
	if u.Preparation == nil || u.Goal || u.Once {
		return "", nil
	}
	return u.Preparation.Covered(ctx, u.turn)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// gatherSettings gives a decision all of the fingerprint that is no file.
func (u *unit) gatherSettings(ctx context.Context) (d decision, err error) {
	if u.ByInputs {
		if d.key, err = u.Keyer(ctx, u.turn, u.file); err != nil {
			return d, err
		}
	}
	if d.key != nil && d.key.Settings != nil {
		d.settings = maps.Clone(d.key.Settings)
		d.settings[assignedPart] = d.key.Assigned.Value
	} else {
		if d.settings, err = u.Settings(); err != nil {
			return d, err
		}
		var dependencies map[string]string
		dependencies, d.pending = u.dependencies()
		maps.Copy(d.settings, dependencies)
	}
	d.settings["arguments"] = fmt.Sprintf("%q", u.Args)
	return d, nil
}

func (u *unit) examine(ctx context.Context) (d decision, err error) {
	if d, err = u.gatherSettings(ctx); err != nil {
		return d, err
	}
	d.verdict, err = u.stamps().Examine(fresh.Task{Name: u.turn.name, Dir: u.Dir, Sources: u.Sources, Outputs: u.Outputs, Inputs: d.settings})
	if err != nil {
		return d, errors.New(u.Redact(err.Error()))
	}
	if u.Cache && !u.usesCache(d.verdict) {
		u.warnUnlessAhead("it is not cached, since its `outputs` take in the source %q; narrow them, or drop `cache`", u.Redact(d.verdict.InPlace[0]))
	}
	if _, pending := u.dependencies(); pending != "" || u.Derived || u.OnlyCached {
		return d, nil // what would run first may well make the missing sources
	}
	for _, pattern := range d.verdict.Unmatched {
		u.turn.Warn("the source %q matches no file", u.Redact(pattern))
	}
	return d, nil
}
