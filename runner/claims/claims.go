// Package claims keeps the runs in one checkout from writing outputs under each
// other's readers.
//
// A run joins a queue with a claim for each task that has outputs. It looks at an
// output only once the runs before it have made theirs, and writes it only once
// their readers have ended. So a run waits only for earlier ones, which can't
// deadlock. A run that a task started is the exception, since its parent waits for
// it: it never waits for a run that is, however indirectly, waiting for it.
//
// Each run keeps a journal: a line of JSON, and then a line for each change.
package claims

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"devctl/sys/exactjson"
	"devctl/sys/glob"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// pollInterval is how often a run that waits reads the others' journals.
const pollInterval = 20 * time.Millisecond

// A Claim is a node's outputs.
type Claim struct {
	Node     string   `json:"node"`
	Task     string   `json:"task"` // as it is declared
	Dir      string   `json:"dir"`
	Patterns []string `json:"patterns"`
}

// A Run is what a run tells the others of itself.
type Run struct {
	Owner   proc.ID `json:"owner"`
	Command string  `json:"command"`
	Stack   string  `json:"stack"`
	Claims  []Claim `json:"claims"`
}

// A Place is one run's place in the queue. It is safe for concurrent use.
type Place struct {
	dir     string
	ticket  int
	claims  []Claim
	parents []int      // their tickets
	earlier []*journal // less its parents
	journal *os.File

	mu     sync.Mutex
	others map[int]*journal // by ticket
	waits  map[int]int      // by ticket: how many of its nodes wait for that run
}

// Join puts a run at the end of the queue in dir. isParent picks the earlier runs
// that can't end before this one does.
func Join(ctx context.Context, dir string, run Run, isParent func(Run) bool) (*Place, error) {
	unlock, err := statefile.Lock(ctx, dir+".lock", nil)
	if err != nil {
		return nil, err
	}
	defer unlock()
	p := &Place{dir: dir, claims: run.Claims, others: map[int]*journal{}, waits: map[int]int{}}
	for _, other := range p.list() {
		p.ticket = max(p.ticket, other.ticket)
		switch {
		case !other.Run.Owner.Alive():
			os.Remove(other.path)
		case isParent(other.Run):
			p.parents = append(p.parents, other.ticket)
		default:
			p.earlier = append(p.earlier, other)
		}
	}
	// With the clock, a number is not given again while a journal still names it.
	p.ticket = max(p.ticket+1, int(time.Now().UnixMicro()))
	line, err := exactjson.Marshal(header{journalVersion, run, p.parents})
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if p.journal, err = statefile.OpenShared(filepath.Join(dir, strconv.Itoa(p.ticket)), os.O_RDWR|os.O_CREATE); err != nil {
		return nil, err
	}
	if _, err := p.journal.Write(append(line, '\n')); err != nil {
		p.Leave()
		return nil, err
	}
	return p, nil
}

// list returns the journals of the other runs, read up to date.
func (p *Place) list() (journals []*journal) {
	files, _ := os.ReadDir(p.dir) // without the folder, there are none
	for _, file := range files {
		ticket, err := strconv.Atoi(file.Name())
		if err != nil || ticket == p.ticket {
			continue
		}
		if p.others[ticket] == nil {
			p.others[ticket] = &journal{path: filepath.Join(p.dir, file.Name()), ticket: ticket}
		}
		p.others[ticket].update()
		journals = append(journals, p.others[ticket])
	}
	return journals
}

// Leave gives up all of the run's claims.
func (p *Place) Leave() {
	os.Remove(p.journal.Name())
	p.journal.Close()
}

// Made says that a claim's node has had its turn.
func (p *Place) Made(claim int) { p.note(made, claim) }

// Release says that its readers have ended too.
func (p *Place) Release(claim int) { p.note(released, claim) }

// note can only fail to shorten a wait, which the end of the run ends anyway.
func (p *Place) note(verb string, n int) { fmt.Fprintf(p.journal, "%s %d\n", verb, n) }

// An Obstacle is an earlier run's claim on the same files.
type Obstacle struct {
	Run     Run
	Claim   Claim
	Pattern string // what they share
	Made    bool   // it is being read; otherwise it has yet to be written
}

// AwaitWriters returns once the earlier runs have made what a claim overlaps.
// It calls waiting with each new obstacle.
func (p *Place) AwaitWriters(ctx context.Context, claim int, waiting func(Obstacle)) error {
	return p.await(ctx, claim, beingRead, waiting)
}

// AwaitReaders returns once they have released it too.
func (p *Place) AwaitReaders(ctx context.Context, claim int, waiting func(Obstacle)) error {
	return p.await(ctx, claim, free, waiting)
}

// Alone reports whether the run had none before it to wait for.
func (p *Place) Alone() bool { return len(p.earlier) == 0 }

func (p *Place) await(ctx context.Context, claim int, until stage, waiting func(Obstacle)) error {
	if p.Alone() {
		return nil
	}
	own, err := glob.Compile(p.claims[claim].Dir, p.claims[claim].Patterns)
	if err != nil {
		return err
	}
	for _, other := range p.earlier {
		for i, theirs := range other.Run.Claims {
			pattern := other.overlap(own, i)
			if pattern == "" {
				continue
			}
			tell := func(now stage) { waiting(Obstacle{other.Run, theirs, pattern, now == beingRead}) }
			if err := p.awaitStage(ctx, other, i, until, tell); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Place) awaitStage(ctx context.Context, other *journal, claim int, until stage, waiting func(stage)) error {
	now := p.stageOf(other, claim)
	if now >= until {
		return nil
	}
	p.countWait(other.ticket, 1)
	defer p.countWait(other.ticket, -1)
	for told := free; now < until; now = p.stageOf(other, claim) {
		if now != told {
			waiting(now)
			told = now
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
	return nil
}

func (p *Place) countWait(ticket, change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.waits[ticket]
	p.waits[ticket] += change
	if before == 0 {
		p.note(waitsFor, ticket)
	} else if p.waits[ticket] == 0 {
		p.note(waitedFor, ticket)
	}
}

// stageOf counts a claim as free if its run has ended, or waits for this one.
func (p *Place) stageOf(other *journal, claim int) stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := p.list()
	if !slices.Contains(all, other) || !other.Run.Owner.Alive() || p.awaitedBy(other.ticket, all) {
		return free
	}
	return other.stages[claim]
}

// awaitedBy reports whether a run waits for one of this one's parents.
func (p *Place) awaitedBy(ticket int, all []*journal) bool {
	seen := map[int]bool{}
	for queue := []int{ticket}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		if slices.Contains(p.parents, at) {
			return true
		}
		for _, next := range all {
			if !seen[next.ticket] && (p.others[at].waits[next.ticket] || slices.Contains(next.Parents, at)) {
				queue, seen[next.ticket] = append(queue, next.ticket), true
			}
		}
	}
	return false
}
