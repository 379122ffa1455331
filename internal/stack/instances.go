package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"devctl/internal/plan/resolve"
	"devctl/internal/supervisor/client"
	"devctl/services/host"
	"devctl/slots"
	"devctl/sys/proc"
)

// An Entry is one of the stacks on this machine.
type Entry struct {
	Name    string                    `json:"name"`
	Label   string                    `json:"label"` // "" if it has never needed one
	ID      string                    `json:"id"`
	Project string                    `json:"project"`
	Root    string                    `json:"root"`
	Branch  string                    `json:"branch"`
	Slot    *int                      `json:"slot"` // nil if it holds none
	Ports   map[string]map[string]int `json:"ports"`
	State   string                    `json:"state"` // running, waiting, stopped, or down: it holds no slot
	Running []string                  `json:"running"`
	// Stale says why prune would remove it.
	Stale string `json:"stale,omitempty"`

	stack     slots.Stack
	throwaway bool
	abandoned bool // a throwaway whose client is dead
}

// Open returns the entry's stack, as a caller in its root would see it.
func (e Entry) Open(ctx context.Context, environ []string) *Stack {
	return &Stack{Stack: e.stack, life: ctx, cwd: e.Root, environ: environ, caller: resolve.Inherit(environ)}
}

// Instances lists the stacks that hold a slot or data, with those of one project together.
func Instances(ctx context.Context) ([]Entry, error) {
	all, err := allInstances(ctx)
	listed := []Entry{}
	for _, entry := range all {
		if entry.Slot != nil || entry.Project != "" || entry.throwaway || hasFiles(entry.stack.DataDir()) || hasEngines(entry.stack) {
			listed = append(listed, entry)
		}
	}
	slices.SortStableFunc(listed, func(a, b Entry) int { return strings.Compare(a.Project, b.Project) })
	return listed, err
}

// allInstances includes checkouts that have only ever run tasks.
func allInstances(ctx context.Context) ([]Entry, error) {
	home, err := slots.Home()
	if err != nil {
		return nil, err
	}
	found, err := slots.List(home)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for _, e := range found {
		entry := Entry{
			Name: e.Stack.Instance, Label: e.Name.Label, ID: e.Stack.ID, Project: e.Project, Root: e.Stack.Root, Branch: slots.Inspect(e.Stack.Root).Branch,
			Ports: map[string]map[string]int{}, State: "down", Running: []string{}, stack: e.Stack, throwaway: e.OwnerPID != 0,
		}
		if e.Held {
			entry.Slot, entry.State = &e.Slot, "stopped"
		}
		for service, ports := range e.Ports {
			entry.Ports[strings.Trim(service, "()")] = ports
		}
		if view, _ := (client.Client{Stack: e.Stack}).View(ctx); len(activeIn(view)) > 0 {
			entry.Running, entry.State = activeIn(view), "running"
		} else if slices.ContainsFunc(slices.Collect(maps.Values(view.Services)), func(service client.Service) bool { return service.Lazy != nil }) {
			entry.State = string(Waiting)
		}
		entry.abandoned = entry.throwaway && !(proc.ID{PID: e.OwnerPID, Start: e.OwnerStart}).Alive()
		if _, err := os.Stat(e.Stack.Root); errors.Is(err, fs.ErrNotExist) {
			entry.Stale = "its checkout is gone"
		} else if entry.abandoned {
			entry.Stale = "its isolated run was killed"
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// Pruned is a stale stack, and what became of it.
type Pruned struct {
	Entry
	KeptData bool   `json:"kept_data"`
	Error    string `json:"error,omitempty"`
}

// Prune stops and removes the stale stacks, or if dry only lists them. It keeps
// their data without volumes, unless they were isolated runs.
func Prune(ctx context.Context, dry, volumes bool, console Console) ([]Pruned, error) {
	entries, err := allInstances(ctx)
	pruned, failures := []Pruned{}, []error{err}
	for _, entry := range entries {
		purge := volumes || entry.throwaway
		outcome := Pruned{Entry: entry, KeptData: !purge && (hasFiles(entry.stack.DataDir()) || hasEngines(entry.stack))}
		if entry.Stale == "" || outcome.KeptData && entry.State == "down" {
			continue
		}
		if !dry {
			if err := remove(ctx, entry.stack, purge, console); err != nil {
				outcome.Error = err.Error()
				failures = append(failures, fmt.Errorf("cannot remove instance %s of %s: %w", entry.Name, entry.Root, err))
			}
		}
		pruned = append(pruned, outcome)
	}
	return pruned, errors.Join(failures...)
}

// remove takes a stack down, and deletes its state.
func remove(ctx context.Context, stack slots.Stack, volumes bool, console Console) error {
	if _, err := (&Stack{Stack: stack, life: ctx}).Down(ctx, volumes && hasEngines(stack), console); err != nil {
		return err
	}
	if !volumes && hasEngines(stack) {
		return nil // its records are the only way back to its volumes
	}
	unlock, err := excludeRuns(ctx, stack, console)
	if err != nil {
		return err
	}
	unlock() // no other run will begin, since its checkout or its only client is gone
	if volumes || !hasFiles(stack.DataDir()) {
		return stack.Forget()
	}
	// Should the checkout come back, the data is neither seeded again nor taken for whole.
	return stack.Forget(stack.DataDir(), client.OnceDir(stack), client.CopyMarker(stack))
}

func hasFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0
}

func hasEngines(stack slots.Stack) bool {
	engines, _ := host.Engines(stack)
	return len(engines) > 0
}
