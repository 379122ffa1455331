package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"devctl/runner/fresh"
)

// A decision is whether a task runs, and why.
type decision struct {
	skip    bool
	reason  string
	verdict *fresh.Verdict // nil if nothing depends on its fingerprint
	pending string         // as in Result
}

// decide is the one place where a task is found to be due or not, so that what
// a preview says can't drift from what a run does.
func (u *unit) decide(ctx context.Context) (d decision, err error) {
	run := u.turn.run
	if run.compared[u.turn.node] || len(u.Outputs) > 0 {
		if d, err = u.examine(); err != nil {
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
	case d.verdict.Stale != "":
		d.reason = d.verdict.Stale
		if u.Unfetched && d.verdict.OnlyInputs {
			d.reason += ", or seems to have: only a real run asks plugins and recipes"
		}
	case d.pending != "":
		d.reason = fmt.Sprintf("if %s, which runs first, changes anything", d.pending)
	case run.Dry:
		d.skip, d.reason = true, fmt.Sprintf("up to date: its %s, command, environment and outputs are as at its last success", count(d.verdict.Sources, "source"))
	default:
		d.skip, d.reason = true, "up to date"
	}
	if run.Dry && !d.skip && d.pending == "" && u.mayRestore(d.verdict) {
		d.reason += u.previewCache(ctx, d.verdict)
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

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func (u *unit) examine() (d decision, err error) {
	settings, err := u.Settings()
	if err != nil {
		return d, err
	}
	dependencies, pending := u.dependencies()
	maps.Copy(settings, dependencies)
	settings["arguments"] = fmt.Sprintf("%q", u.Args)
	store := fresh.Store{Dir: filepath.Join(u.stateDir(), "stamps")}
	d.pending = pending
	d.verdict, err = store.Examine(fresh.Task{Name: u.turn.name, Dir: u.Dir, Sources: u.Sources, Outputs: u.Outputs, Inputs: settings})
	if err != nil {
		return d, errors.New(u.Redact(err.Error()))
	}
	if u.Cache && !u.usesCache(d.verdict) {
		u.turn.Warn("it is not cached, since its `outputs` take in the source %q; narrow them, or drop `cache`", u.Redact(d.verdict.InPlace[0]))
	}
	if pending != "" || u.Derived {
		return d, nil // what would run first may well make the missing sources
	}
	for _, pattern := range d.verdict.Unmatched {
		u.turn.Warn("the source %q matches no file", u.Redact(pattern))
	}
	return d, nil
}
