package runner

import (
	"errors"
	"fmt"
	"slices"

	"devctl/runner/cache"
	"devctl/runner/fresh"
	"devctl/sys/statefile"
)

// A Cache keeps tasks' outputs by fingerprint, as cache.Store does.
type Cache interface {
	Has(key string) bool
	Restore(key, dir string, outputs []string, keep ...fresh.File) (hit bool, err error)
	Save(key, dir string, files []fresh.File) error
}

// A cached is a task's use of the cache for one run.
//
// Patterns in `outputs` can take in files that a person wrote, which the command
// would leave alone and a restore would destroy. So a restore replaces only what
// the task is known to have written.
type cached struct {
	store   Cache
	task    *Script
	verdict *fresh.Verdict
	path    string       // of its authorship, which its lock guards
	foreign []fresh.File // the outputs, before this run, that it did not write
}

const authorshipVersion = 1

// authorship is the file that lists what a task's successes have written.
type authorship struct {
	Marks []string `json:"marks"` // sorted
}

func markOf(file fresh.File) string { return Digest(file.Path + string(file.Hash[:])) }

// usesCache is false for a task that rewrites its sources: its fingerprint would
// stand for outputs that hold an earlier state of them.
func (u *unit) usesCache(verdict *fresh.Verdict) bool { return u.Cache && len(verdict.InPlace) == 0 }

// openCache returns nil if the unit doesn't use it. Call it before the run.
func (u *unit) openCache(verdict *fresh.Verdict) *cached {
	if !u.usesCache(verdict) {
		return nil
	}
	c := &cached{store: u.Storage.Cache, task: u.Script, verdict: verdict, path: u.lockPath() + ".wrote"}
	known, _ := statefile.Load[authorship](c.path, authorshipVersion) // without it, nothing is known
	c.foreign = slices.DeleteFunc(verdict.Outputs(), func(file fresh.File) bool {
		_, wrote := slices.BinarySearch(known.Marks, markOf(file))
		return wrote
	})
	return c
}

// restore says in refusal why it left an entry unused.
func (c *cached) restore() (restored bool, refusal string, err error) {
	restored, err = c.store.Restore(c.verdict.Fingerprint(), c.task.Dir, c.task.Outputs, c.foreign...)
	if clash, ok := errors.AsType[cache.ClashError](err); ok {
		return false, fmt.Sprintf("; not from the cache, since %v", clash), nil
	}
	return restored, "", err
}

// conclude notes what a recorded success has written and, with save, stores it.
func (c *cached) conclude(save bool) error {
	foreign := make(map[string]bool, len(c.foreign))
	for _, file := range c.foreign {
		foreign[markOf(file)] = true
	}
	var wrote authorship
	outputs := c.verdict.Outputs()
	for _, file := range outputs {
		if mark := markOf(file); !foreign[mark] {
			wrote.Marks = append(wrote.Marks, mark)
		}
	}
	slices.Sort(wrote.Marks)
	if err := statefile.Save(c.path, authorshipVersion, wrote); err != nil || !save {
		return err
	}
	return c.store.Save(c.verdict.Fingerprint(), c.task.Dir, outputs)
}
