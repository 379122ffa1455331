package board

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"devctl/internal/stack"
	"devctl/runner/history"
)

// idleLife is how long a Machine keeps a board that nobody looks at, and that has
// nothing in progress.
const idleLife = time.Minute

// ErrNoStack is for an id that none of a Machine's stacks has.
var ErrNoStack = errors.New("this machine has no such stack any more")

// A Machine is all of a user's stacks, with a board for each that is being looked at.
// It is safe for concurrent use.
type Machine struct {
	life    context.Context
	environ []string
	options Options

	mu     sync.Mutex
	boards map[string]*usedBoard // by the stack's id; nil once it is closed

	surveying sync.Mutex
	readers   map[string]*history.Reader // by the stack's id
}

type usedBoard struct {
	*Board
	used time.Time
}

// OpenMachine starts watching no stack yet. The operations of all its boards have environ.
func OpenMachine(ctx context.Context, environ []string, options Options) *Machine {
	m := &Machine{life: ctx, environ: environ, options: options, boards: map[string]*usedBoard{}}
	time.AfterFunc(idleLife, m.closeIdle)
	return m
}

// Board returns that of the stack with an id, opening it if need be.
func (m *Machine) Board(ctx context.Context, id string) (*Board, error) {
	if b := m.keep(id, nil); b != nil {
		return b, nil
	}
	entries, err := stack.Instances(ctx)
	i := slices.IndexFunc(entries, func(entry stack.Entry) bool { return entry.ID == id })
	if i < 0 {
		return nil, cmp.Or(err, ErrNoStack)
	}
	opened, err := Open(entries[i].Open(m.life, m.environ), m.options)
	if err != nil {
		return nil, err
	}
	b := m.keep(id, opened)
	if b != opened {
		opened.Close()
	}
	if b == nil {
		return nil, errors.New("the dashboard is closing")
	}
	return b, nil
}

// keep returns a stack's board, or nil. If it has none, it is given opened, which may be nil.
func (m *Machine) keep(id string, opened *Board) *Board {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.boards != nil && m.boards[id] == nil && opened != nil {
		m.boards[id] = &usedBoard{Board: opened}
	}
	b := m.boards[id]
	if b == nil {
		return nil
	}
	b.used = time.Now()
	return b.Board
}

func (m *Machine) closeIdle() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for id, b := range m.boards {
		if time.Since(b.used) > idleLife && !b.Busy() {
			delete(m.boards, id)
			go b.Close()
		}
	}
	if m.boards != nil {
		time.AfterFunc(idleLife, m.closeIdle)
	}
}

// Busy reports whether any board has an operation in progress.
func (m *Machine) Busy() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.boards {
		if b.Busy() {
			return true
		}
	}
	return false
}

// Close closes every board.
func (m *Machine) Close() {
	m.mu.Lock()
	boards := m.boards
	m.boards = nil
	m.mu.Unlock()
	var closing sync.WaitGroup
	for _, b := range boards {
		closing.Go(b.Close)
	}
	closing.Wait()
}

// A Summary is one stack of a Machine. It holds nothing that a program printed, as
// that would take the stack's secrets to mask.
type Summary struct {
	stack.Entry
	Tally     Tally     `json:"tally"`
	Addresses []Address `json:"addresses"`
	Memory    uint64    `json:"memory"` // of its services, in resident bytes
	LastRun   *Run      `json:"last_run,omitempty"`
	Problem   string    `json:"problem,omitempty"`
}

// An Address is where a browser reaches a service.
type Address struct {
	Service string `json:"service"`
	URL     string `json:"url"`
}

// Stacks describes each stack that `devctl instances` lists. It runs none of their commands.
func (m *Machine) Stacks(ctx context.Context) ([]Summary, error) {
	const timeout = 2 * time.Second
	m.surveying.Lock()
	defer m.surveying.Unlock()
	listing, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	entries, err := stack.Instances(listing)
	if err != nil {
		return nil, err
	}
	ctx, cancel = context.WithTimeout(ctx, timeout)
	defer cancel()
	summaries, readers := make([]Summary, len(entries)), map[string]*history.Reader{}
	var group sync.WaitGroup
	for i, entry := range entries {
		s := entry.Open(ctx, m.environ)
		reader := cmp.Or(m.readers[entry.ID], s.History().Reader())
		readers[entry.ID] = reader
		group.Go(func() { summaries[i] = summarise(ctx, entry, s, reader) })
	}
	group.Wait()
	m.readers = readers
	return summaries, nil
}

func summarise(ctx context.Context, entry stack.Entry, s *stack.Stack, reader *history.Reader) Summary {
	summary := Summary{Entry: entry, Addresses: []Address{}, Problem: entry.Stale}
	if records, _, _ := reader.Runs(); len(records) > 0 { // its board reports an error
		summary.LastRun = new(runOf(records[0]))
		summary.LastRun.Detail = ""
	}
	status, err := s.BriefStatus(ctx)
	if err != nil {
		summary.Problem = cmp.Or(summary.Problem, "its state can't be read")
		return summary
	}
	summary.Project = cmp.Or(status.Instance.Project, summary.Project)
	if status.ConfigError != "" {
		summary.Problem = cmp.Or(summary.Problem, "its config is invalid")
	}
	for _, service := range status.Services {
		node := serviceNode(service, usageSample{})
		summary.Tally.count(node)
		if node.BrowserURL != "" {
			summary.Addresses = append(summary.Addresses, Address{node.Name, node.BrowserURL})
		}
		if service.PID != 0 {
			summary.Memory += service.Usage().Memory
		}
	}
	return summary
}
