package slots

import (
	"cmp"
	"fmt"
	"slices"

	"devctl/sys/fault"
)

// A Port is one that the config declares.
type Port struct {
	Service, Name string
	Number        int  // 0 for auto
	Shift         bool // false: no slot moves it
	UDP           bool
}

// Want is what a stack asks of the registry.
type Want struct {
	Project  string
	Linked   bool     // the checkout is a linked git worktree
	Ports    []Port   // all that the config declares
	Services []string // those whose auto ports are needed now
}

// A Claim is a stack's slot, and the ports that follow from it.
type Claim struct {
	Slot        int
	Ports       map[string]map[string]int // by service, then name
	Reason      string                    // why the slot isn't 0
	Provisional bool                      // no slot is held yet
	Conflicts   []Conflict
}

// A Conflict is a port that the stack can't have. It blocks only its service.
type Conflict struct {
	Service    string
	Reason     string // Cause and Fix together
	Cause, Fix string
}

// A storedClaim is a Claim as it is stored.
type storedClaim struct {
	Slot   int          `json:"slot"`
	Reason string       `json:"reason,omitempty"`
	Ports  []assignment `json:"ports,omitempty"`
}

type assignment struct {
	Service  string `json:"service"`
	Name     string `json:"name"`
	Number   int    `json:"port"`
	UDP      bool   `json:"udp,omitempty"`
	Auto     bool   `json:"auto,omitempty"`
	Retired  bool   `json:"retired,omitempty"`  // an auto port no longer declared so, which may still be in use
	Conflict string `json:"conflict,omitempty"` // why the port isn't held
	Fix      string `json:"fix,omitempty"`      // for the Conflict
}

func (h storedClaim) equal(other storedClaim) bool {
	return h.Slot == other.Slot && h.Reason == other.Reason && slices.Equal(h.Ports, other.Ports)
}

func (h storedClaim) claim() Claim {
	claim := Claim{Slot: h.Slot, Reason: h.Reason, Ports: map[string]map[string]int{}}
	for _, port := range h.Ports {
		if port.Retired {
			continue
		}
		if claim.Ports[port.Service] == nil {
			claim.Ports[port.Service] = map[string]int{}
		}
		claim.Ports[port.Service][port.Name] = port.Number
		if port.Conflict != "" {
			reason := fault.New(port.Fix, "%s", port.Conflict).Error()
			claim.Conflicts = append(claim.Conflicts, Conflict{port.Service, reason, port.Conflict, port.Fix})
		}
	}
	return claim
}

// Claim takes a slot or keeps the one held, brings the fixed ports in line with
// want, and assigns the auto ports that are missing, which stay until Release.
// It writes only what has changed.
func (s Stack) Claim(want Want) (Claim, error) {
	unlock, err := lockRegistry(s.Home)
	if err != nil {
		return Claim{}, err
	}
	defer unlock()
	reg, rec, err := s.load()
	if err != nil {
		return Claim{}, err
	}
	next, err := s.allot(reg, rec.Previous, want)
	if err != nil {
		return Claim{}, err
	}
	name, err := s.chooseName(rec.Name, want.Project)
	if err != nil {
		return Claim{}, err
	}
	if old, held := reg.Stacks[s.ID]; !held || old.Project != want.Project || !old.equal(next) || reg.outdated() {
		reg.Stacks[s.ID] = tenant{s.identity(), want.Project, next}
		err = reg.save(s.Home)
	}
	if err == nil && (rec.Holding == nil || rec.Name != name || rec.Project != want.Project || !rec.Holding.equal(next)) {
		if rec.Project != want.Project {
			rec.FirstProject = cmp.Or(rec.FirstProject, rec.Project)
		}
		rec.Holding, rec.Project, rec.Name = &next, want.Project, name
		err = s.saveRecord(rec)
	}
	if err != nil {
		return Claim{}, fmt.Errorf("cannot record the stack's ports: %w", err)
	}
	return next.claim(), nil
}

// Peek returns what Claim would, but claims and writes nothing.
func (s Stack) Peek(want Want) (Claim, error) {
	reg, rec, err := s.load()
	if err != nil {
		return Claim{}, err
	}
	next, err := s.allot(reg, rec.Previous, want)
	if err != nil {
		return Claim{}, err
	}
	claim := next.claim()
	_, held := reg.Stacks[s.ID]
	claim.Provisional = !held
	return claim, nil
}

// Held returns the last Claim, if it stands, from the stack's own small record.
func (s Stack) Held() (Claim, bool) {
	rec, _, _ := s.loadRecord()
	if rec.Holding == nil {
		return Claim{}, false
	}
	return rec.Holding.claim(), true
}

// Project returns the name that the last Claim gave, or "" if there was none.
func (s Stack) Project() string {
	rec, _, _ := s.loadRecord()
	return rec.Project
}

// FirstProject is Project for the first Claim. The names of the stack's volumes hold
// it, so that they outlast a change to the project's name or to its folder's.
func (s Stack) FirstProject() string {
	rec, _, _ := s.loadRecord()
	return cmp.Or(rec.FirstProject, rec.Project)
}

// Release frees the slot and the auto ports, if any are held, and remembers the
// slot for the next Claim.
func (s Stack) Release() error {
	unlock, err := lockRegistry(s.Home)
	if err != nil {
		return err
	}
	defer unlock()
	reg, rec, err := s.load()
	if err != nil {
		return err
	}
	old, held := reg.Stacks[s.ID]
	if !held {
		return nil
	}
	rec.Holding, rec.Project, rec.Previous = nil, old.Project, &old.Slot
	delete(reg.Stacks, s.ID)
	if err = s.saveRecord(rec); err == nil {
		err = reg.save(s.Home)
	}
	if err != nil {
		return fmt.Errorf("cannot free slot %d: %w", old.Slot, err)
	}
	return nil
}
