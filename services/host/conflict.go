package host

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"devctl/services"
	"devctl/services/keeper"
	"devctl/slots"
	"devctl/slots/ports"
	"devctl/sys/proc"
	"devctl/sys/redact"
)

// A Conflict is another process that holds what a service needs for itself.
// It is only ever reported.
type Conflict struct {
	ports.Holder
	Port int `json:"port,omitempty"` // 0: it matches the service's singleton

	Cause string `json:"-"` // what is in the way, and whose it is
	Fix   string `json:"-"`
}

func (c *Conflict) Error() string { return c.Cause + "; " + c.Fix }

// FindConflict looks for a holder of one of the ports, or a match outside the
// stack for the singleton pattern, of a service that isn't running. udp names the
// ports that take datagrams.
func FindConflict(stack slots.Stack, numbers map[string]int, singleton string, udp ...string) *Conflict {
	for _, name := range slices.SortedFunc(maps.Keys(numbers), func(a, b string) int { return numbers[a] - numbers[b] }) {
		switch port, isUDP := numbers[name], slices.Contains(udp, name); {
		case !busy(port, isUDP):
		case isUDP:
			return &Conflict{Port: port, Cause: fmt.Sprintf("UDP port %d is held by another program", port), Fix: "stop it, or use --instance"}
		default:
			return portConflict(stack, ports.HolderOf(port), port)
		}
	}
	pattern, err := regexp.Compile(singleton)
	if singleton == "" || err != nil {
		return nil
	}
	matches, _ := proc.Find(pattern) // a failed look shows no conflict
	for _, match := range matches {
		// `devctl up tunnel` has the service's name in its command line, without being the service.
		if !match.ID.IsDevctl() && serviceOf(stack, match.ID) == "" && match.ID.Alive() {
			return singletonConflict(stack, ports.Holder{PID: match.ID.PID, Command: redact.MaskArguments(match.Command)})
		}
	}
	return nil
}

// FindStranger gives the *Conflict for a process that is known not to be the stack's, on a port of
// a service that waits to be relaunched.
func (h *Host) FindStranger(spec *services.Spec) error {
	for name, port := range spec.Ports {
		if spec.IsUDP(name) {
			continue
		}
		holder := ports.HolderOf(port)
		id, err := proc.Identify(holder.PID)
		if holder.PID != 0 && err == nil && !forwardsForEngine(holder) && serviceOf(h.site.Stack, id) != spec.Name && id.Alive() {
			return portConflict(h.site.Stack, holder, port)
		}
	}
	return nil
}

func busy(port int, udp bool) bool {
	if udp {
		return ports.BusyUDP(port)
	}
	return ports.Busy(port)
}

// awaitRelease gives an engine time to close the ports of a container that has just gone.
func (h *Host) awaitRelease(ctx context.Context, spec *services.Spec, progress func(string)) {
	for name, port := range spec.Ports {
		for told := false; h.site.Stack.Releasing(port) && busy(port, spec.IsUDP(name)) && ctx.Err() == nil; told = true {
			if !told {
				progress(fmt.Sprintf("waiting for the engine to free port %d", port))
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func portConflict(stack slots.Stack, holder ports.Holder, port int) *Conflict {
	whose, sibling := describeOwner(stack, holder.PID)
	conflict := &Conflict{Holder: holder, Port: port, Fix: "stop it, or use --instance"}
	conflict.Cause = fmt.Sprintf("port %d is held by %s, which %s", port, holder, whose)
	if holder.System != "" {
		conflict.Cause, conflict.Fix = fmt.Sprintf("port %d is held by %s", port, holder), holder.System.Remedy()
	} else if sibling != "" {
		conflict.Fix = "`devctl stop " + sibling + "` frees it"
	}
	return conflict
}

func singletonConflict(stack slots.Stack, holder ports.Holder) *Conflict {
	whose, _ := describeOwner(stack, holder.PID)
	cause := fmt.Sprintf("its singleton matches %s, which %s", holder, whose)
	return &Conflict{Holder: holder, Cause: cause, Fix: "only one may run, so stop it"}
}

// describeOwner says whose a process is, and names its service if that is of this stack.
func describeOwner(stack slots.Stack, pid int) (whose, sibling string) {
	owner, service := ownerOf(stack.Home, pid)
	switch {
	case pid == 0:
		return "is not this stack's", ""
	case service == "":
		return "devctl did not start", ""
	case owner.ID == stack.ID:
		return "is part of this stack's " + service, service
	}
	return fmt.Sprintf("is %s of instance %s in %s", service, owner.Instance, owner.Root), ""
}

// ownerOf finds the service, of any stack, whose tree holds a process.
func ownerOf(home string, pid int) (slots.Stack, string) {
	id, err := proc.Identify(pid)
	if err != nil {
		return slots.Stack{}, ""
	}
	entries, _ := slots.List(home)
	for _, entry := range entries {
		if service := serviceOf(entry.Stack, id); service != "" {
			return entry.Stack, service
		}
	}
	return slots.Stack{}, ""
}

func serviceOf(stack slots.Stack, id proc.ID) string {
	for _, record := range keeper.Records(stack) {
		if id.Descends(record.Keeper) {
			return record.Service
		}
	}
	return ""
}
