package slots

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"devctl/slots/ports"
	"devctl/sys/fault"
)

const (
	slotStride  = 100
	highestPort = 65535
)

// in is the only place where a slot moves a fixed port.
func (p Port) in(slot int) int {
	if !p.Shift {
		return p.Number
	}
	return p.Number + slot*slotStride
}

func (p Port) moves() bool { return p.Shift && p.Number != 0 }

func (p Port) busy(number int) bool {
	if p.UDP {
		return ports.BusyUDP(number)
	}
	return ports.Busy(number)
}

// A socket is a port as a stack holds it: TCP and UDP may share a number.
type socket struct {
	number int
	udp    bool
}

// An allotment fits one stack's wants in among the other stacks.
type allotment struct {
	stack Stack
	want  Want
	slots map[int]*tenant // held by others of the same project
	ports map[int]*tenant // held by any other
}

// allot works out what the stack should hold, and changes nothing.
func (s Stack) allot(reg *registry, previous *int, want Want) (storedClaim, error) {
	a := allotment{stack: s, want: want, slots: map[int]*tenant{}, ports: map[int]*tenant{}}
	for id, other := range reg.Stacks {
		if id == s.ID {
			continue
		}
		if other.Project == want.Project {
			a.slots[other.Slot] = &other
		}
		for _, port := range other.Ports {
			if port.Conflict == "" {
				a.ports[port.Number] = &other
			}
		}
	}
	own, held := reg.Stacks[s.ID]
	var err error
	if !held {
		if own.Slot, own.Reason, err = a.chooseSlot(previous); err != nil {
			return storedClaim{}, err
		}
	}
	own.Ports, err = a.assign(own.storedClaim)
	return own.storedClaim, err
}

// chooseSlot returns the previous slot if it is free, else the lowest free one.
func (a *allotment) chooseSlot(previous *int) (slot int, reason string, err error) {
	var reasons []string
	lowest := 1
	switch {
	case a.stack.Instance != defaultInstance:
		reasons = append(reasons, "named instances start at slot 1")
	case a.want.Linked:
		reasons = append(reasons, "linked git worktrees start at slot 1")
	default:
		lowest = 0
	}
	if previous != nil && *previous > lowest && a.inRange(*previous) && a.obstacle(*previous) == "" {
		return *previous, strings.Join(append(reasons, "this stack had the slot before"), "; "), nil
	}
	for slot = lowest; a.inRange(slot); slot++ {
		if slot > lowest && a.slots[slot] != nil {
			continue // with no need to put it in words
		}
		obstacle := a.obstacle(slot)
		if obstacle == "" {
			return slot, strings.Join(reasons, "; "), nil
		}
		if slot == lowest {
			reasons = append(reasons, obstacle)
		}
	}
	reasons = append(reasons, fmt.Sprintf("slot %d would move a port past %d", slot, highestPort))
	return 0, "", fault.New("declare lower ports, or stop a stack that `devctl instances` lists", "no slot is free: %s", strings.Join(reasons, "; "))
}

func (a *allotment) inRange(slot int) bool {
	return !slices.ContainsFunc(a.want.Ports, func(p Port) bool { return p.moves() && p.in(slot) > highestPort })
}

// obstacle says why the stack can't take slot, or "" if it can. Ports that don't
// move have no say, as no other slot would help them.
func (a *allotment) obstacle(slot int) string {
	if other := a.slots[slot]; other != nil {
		return fmt.Sprintf("slot %d is held by %s", slot, other)
	}
	moved := map[int]bool{}
	for _, port := range a.want.Ports {
		if !port.moves() {
			continue
		}
		if other := a.ports[port.in(slot)]; other != nil {
			return fmt.Sprintf("slot %d needs port %d, which is held by %s", slot, port.in(slot), other)
		}
		moved[port.in(slot)] = true
	}
	// In slot 0 a foreign listener fails the start instead: the ports that
	// someone wrote down don't move because of a stray process.
	if slot == 0 {
		return ""
	}
	for _, port := range a.want.Ports {
		switch number := port.in(slot); {
		case !port.Shift && moved[number]:
			return fmt.Sprintf("slot %d needs port %d, which %s keeps with shift = false", slot, number, port.Service)
		case port.moves() && port.busy(number) && !a.stack.Releasing(number):
			return fmt.Sprintf("slot %d needs port %d, which another program listens on or the system reserves", slot, number)
		}
	}
	return ""
}

type portKey struct{ service, name string }

// assign returns the stack's ports in its slot. Those that it holds already are
// settled first, so that a new port never takes an old one's number.
func (a *allotment) assign(old storedClaim) ([]assignment, error) {
	wanted := map[portKey]Port{}
	for _, port := range a.want.Ports {
		wanted[portKey{port.Service, port.Name}] = port
	}
	unsettled := maps.Clone(wanted)
	var assigned []assignment
	users := map[socket]string{} // the service on each of the stack's ports
	for _, port := range old.Ports {
		key := portKey{port.Service, port.Name}
		declared, isDeclared := wanted[key]
		current := isDeclared && port.Auto
		if declared.Number != 0 {
			current = declared.in(old.Slot) == port.Number && port.Conflict == ""
		}
		// An auto port stays whatever the config says: should that change back, a
		// service that still runs on it isn't restarted.
		if current || port.Auto {
			port.Retired, port.UDP = !current, declared.UDP
			assigned, users[socket{port.Number, port.UDP}] = append(assigned, port), port.Service
		}
		if current {
			delete(unsettled, key)
		}
	}
	var autos []assignment
	var seeds []string
	for _, port := range a.want.Ports {
		if _, ok := unsettled[portKey{port.Service, port.Name}]; !ok {
			continue
		}
		next := assignment{Service: port.Service, Name: port.Name, Auto: port.Number == 0, UDP: port.UDP}
		if !next.Auto {
			next.Number = port.in(old.Slot)
			next.Conflict, next.Fix = a.conflict(port, old.Slot, users)
			assigned, users[socket{next.Number, next.UDP}] = append(assigned, next), port.Service
		} else if slices.Contains(a.want.Services, port.Service) {
			autos, seeds = append(autos, next), append(seeds, a.stack.Dir()+"\x00"+port.Service+"\x00"+port.Name)
		}
	}
	udp := slices.ContainsFunc(autos, func(port assignment) bool { return port.UDP })
	picked, err := ports.Pick(seeds, func(port int) bool {
		return a.ports[port] != nil || users[socket{port, false}] != "" || users[socket{port, true}] != "" || udp && ports.BusyUDP(port)
	})
	for i, number := range picked {
		autos[i].Number = number
	}
	assigned = append(assigned, autos...)
	slices.SortFunc(assigned, func(x, y assignment) int {
		return cmp.Or(cmp.Compare(x.Service, y.Service), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Number, y.Number))
	})
	return assigned, err
}

// conflict says why the stack can't add a fixed port, and what to do, or "" if it can.
func (a *allotment) conflict(port Port, slot int, users map[socket]string) (reason, fix string) {
	const anotherSlot = "run `devctl down` and `devctl up` to get other ports"
	number := port.in(slot)
	switch other := a.ports[number]; {
	case other != nil && !port.Shift:
		return fmt.Sprintf("port %d has shift = false and is held by %s", number, other), "run `devctl down` there first"
	case other != nil:
		return fmt.Sprintf("port %d is held by %s", number, other), anotherSlot
	case users[socket{number, port.UDP}] != "":
		return fmt.Sprintf("port %d is held by this stack's %s", number, users[socket{number, port.UDP}]), anotherSlot
	case number > highestPort:
		return fmt.Sprintf("slot %d moves port %d past %d", slot, port.Number, highestPort), "declare a lower one"
	}
	return "", ""
}
