package slots

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"devctl/sys/ipc"
	"devctl/sys/statefile"
)

const (
	recordName    = "stack.json"
	recordVersion = 1
)

// identity is a Stack as it is stored.
type identity struct {
	Root     string `json:"root"`
	RawRoot  []byte `json:"raw_root,omitempty"` // a Root that isn't UTF-8, which JSON would alter
	Instance string `json:"instance"`
}

func (s Stack) identity() identity {
	who := identity{Root: s.Root, Instance: s.Instance}
	if !utf8.ValidString(s.Root) {
		who.RawRoot = []byte(s.Root)
	}
	return who
}

func (who identity) stack(home, id string) Stack {
	if who.RawRoot != nil {
		who.Root = string(who.RawRoot)
	}
	return Stack{Home: home, Root: who.Root, Instance: who.Instance, ID: id}
}

// A record is a stack's own account of itself, changed under the registry's lock.
type record struct {
	identity
	Name         Name         `json:"name,omitzero"`
	Holding      *storedClaim `json:"holding,omitempty"`
	Project      string       `json:"project,omitempty"`
	FirstProject string       `json:"first_project,omitempty"` // if Project has changed since
	Previous     *int         `json:"previous_slot,omitempty"`
	OwnerPID     int          `json:"owner_pid,omitempty"`
	OwnerStart   string       `json:"owner_start,omitempty"`
}

// loadRecord returns a blank record, not found, for one that is missing or damaged.
func (s Stack) loadRecord() (rec record, found bool, err error) {
	rec, err = statefile.Load[record](filepath.Join(s.Dir(), recordName), recordVersion)
	if err != nil && !gone(err) && !errors.Is(err, statefile.ErrDamaged) {
		return record{}, false, err
	}
	return rec, rec.Root != "", nil
}

func (s Stack) saveRecord(rec record) error {
	rec.identity = s.identity()
	return statefile.Save(filepath.Join(s.Dir(), recordName), recordVersion, rec)
}

// loadRecords returns every readable record, by stack id.
func loadRecords(home string) (map[string]record, error) {
	folders, err := os.ReadDir(filepath.Join(home, "stacks"))
	if err != nil && !gone(err) {
		return nil, err
	}
	records := make(map[string]record, len(folders))
	for _, folder := range folders {
		rec, found, err := Stack{Home: home, ID: folder.Name()}.loadRecord()
		if err != nil {
			return nil, err
		}
		if found {
			records[folder.Name()] = rec
		}
	}
	return records, nil
}

func (s Stack) editRecord(edit func(*record)) error {
	unlock, err := lockRegistry(s.Home)
	if err != nil {
		return err
	}
	defer unlock()
	rec, _, err := s.loadRecord()
	if err != nil {
		return err
	}
	edit(&rec)
	return s.saveRecord(rec)
}

// Create makes Dir and DataDir, and records the stack so that List finds it.
// When that is done already, it writes nothing.
func (s Stack) Create() error {
	defer s.noteFolder()
	if _, err := os.Stat(s.DataDir()); err == nil {
		return nil
	}
	if err := s.editRecord(func(*record) {}); err != nil {
		return fmt.Errorf("cannot create the stack's folder: %w", err)
	}
	return os.MkdirAll(s.DataDir(), 0o700) // last, as it vouches for the rest
}

// MarkThrowaway records that the stack should not outlive the given process.
func (s Stack) MarkThrowaway(ownerPID int, ownerStart string) error {
	return s.editRecord(func(rec *record) { rec.OwnerPID, rec.OwnerStart = ownerPID, ownerStart })
}

// Forget releases a stack of which nothing runs, and removes its state, along
// with its checkout's if that is gone. If any of the paths in Dir are to be kept,
// List still finds the stack.
func (s Stack) Forget(keep ...string) error {
	if err := s.Release(); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.Dir())
	if err != nil && !gone(err) {
		return err
	}
	failures := []error{ipc.Clear(s.runDir())}
	for _, entry := range entries {
		path := filepath.Join(s.Dir(), entry.Name())
		if entry.Name() != recordName && !slices.Contains(keep, path) {
			failures = append(failures, statefile.RemoveAll(path))
		}
	}
	if _, err := os.Stat(s.Root); gone(err) {
		failures = append(failures, statefile.RemoveAll(s.CheckoutDir()))
	}
	// The record goes last, so that a removal that fails can be found and repeated.
	if err := errors.Join(failures...); err != nil || len(keep) > 0 {
		return err
	}
	defer s.forgetFolder()
	return statefile.RemoveAll(s.Dir())
}

// Folders lists the stacks that have a folder, with or without a record. Each has only
// its Home and ID.
func Folders(home string) (stacks []Stack) {
	folders, _ := os.ReadDir(filepath.Join(home, "stacks")) // without it, there are none
	for _, folder := range folders {
		stacks = append(stacks, Stack{Home: home, ID: folder.Name()})
	}
	return stacks
}
