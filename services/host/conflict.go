package host

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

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
// stack for the singleton pattern, of a service that isn't running.
func FindConflict(stack slots.Stack, numbers map[string]int, singleton string) *Conflict {
	for _, port := range slices.Sorted(maps.Values(numbers)) {
		if ports.Busy(port) {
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
