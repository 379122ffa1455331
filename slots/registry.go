package slots

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"devctl/sys/fault"
	"devctl/sys/statefile"
)

const (
	registryVersion = 1
	lockTimeout     = time.Minute
)

// The registry has every claim on the machine. A claim enters it before the
// stack's record and leaves it after, so that a kill between the two writes
// leaves a slot held too long, never one held twice.
type registry struct {
	Stacks map[string]tenant `json:"stacks"` // by id

	rebuilt bool // from the records, and not saved since
	damaged bool // the file is yet to be set aside
}

// A tenant is a stack that holds a slot.
type tenant struct {
	identity
	Project string `json:"project"`
	storedClaim
}

func (t tenant) String() string {
	return fmt.Sprintf("instance %q of %s in %s", t.Instance, t.Project, t.Root)
}

func registryPath(home string) string { return filepath.Join(home, "instances.json") }

func lockRegistry(home string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	path := filepath.Join(home, "instances.lock")
	unlock, err = statefile.Lock(ctx, path, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New("resume or end it if it is suspended", "another devctl has held %s for a minute", path)
	}
	return unlock, err
}

// loadRegistry writes nothing. What is missing or damaged it rebuilds in memory.
func loadRegistry(home string) (*registry, error) {
	reg, err := statefile.Load[registry](registryPath(home), registryVersion)
	switch {
	case err == nil && reg.sound():
		return &reg, nil
	case err == nil || gone(err) || errors.Is(err, statefile.ErrDamaged):
		reg = registry{Stacks: map[string]tenant{}, damaged: !gone(err)}
		return &reg, reg.rebuild(home)
	}
	return nil, err
}

func (r *registry) sound() bool {
	for _, t := range r.Stacks {
		if t.Slot < 0 || t.Root == "" || t.Instance == "" {
			return false
		}
	}
	return r.Stacks != nil
}

// rebuild adds the claims that only the stacks' records know.
func (r *registry) rebuild(home string) error {
	records, err := loadRecords(home)
	for id, rec := range records {
		if _, known := r.Stacks[id]; !known && rec.Holding != nil {
			r.Stacks[id] = tenant{rec.identity, rec.Project, *rec.Holding}
			r.rebuilt = true
		}
	}
	return err
}

// outdated reports whether the file differs from what was loaded.
func (r *registry) outdated() bool { return r.rebuilt || r.damaged }

// save needs the lock.
func (r *registry) save(home string) error {
	path := registryPath(home)
	if r.damaged {
		if err := os.Rename(path, path+".damaged"); err != nil {
			return err
		}
	}
	return statefile.Save(path, registryVersion, r)
}

// load returns the registry and the stack's record.
func (s Stack) load() (*registry, record, error) {
	rec, _, err := s.loadRecord()
	if err != nil {
		return nil, rec, err
	}
	reg, err := loadRegistry(s.Home)
	if err != nil {
		return nil, rec, err
	}
	if _, known := reg.Stacks[s.ID]; !known && rec.Holding != nil {
		err = reg.rebuild(s.Home) // no kill leaves this: the file is an old copy
	}
	return reg, rec, err
}

// An Entry is one stack in a List.
type Entry struct {
	Stack      Stack
	Name       Name   // zero if it has never needed one
	Project    string // "" if it never held a slot
	Held       bool
	Slot       int
	Ports      map[string]map[string]int
	OwnerPID   int // of a throwaway stack, else 0
	OwnerStart string
}

// List returns every stack on the machine, with a slot or not, in order of
// checkout and instance. It writes nothing.
func List(home string) ([]Entry, error) {
	reg, err := loadRegistry(home)
	if err != nil {
		return nil, err
	}
	records, err := loadRecords(home)
	if err != nil {
		return nil, err
	}
	for id, t := range reg.Stacks {
		rec := records[id]
		rec.identity, rec.Project, rec.Holding = t.identity, t.Project, &t.storedClaim
		records[id] = rec
	}
	entries := make([]Entry, 0, len(records))
	for id, rec := range records {
		entry := Entry{Stack: rec.stack(home, id), Name: rec.Name, Project: rec.Project, OwnerPID: rec.OwnerPID, OwnerStart: rec.OwnerStart}
		if rec.Holding != nil {
			entry.Held, entry.Slot, entry.Ports = true, rec.Holding.Slot, rec.Holding.claim().Ports
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Stack.Root, b.Stack.Root), cmp.Compare(a.Stack.Instance, b.Stack.Instance))
	})
	return entries, nil
}
