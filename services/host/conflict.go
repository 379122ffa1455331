package host

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"devctl/services/keeper"
	"devctl/slots"
	"devctl/slots/ports"
	"devctl/sys/proc"
)

// A Conflict is another process that holds what a service needs for itself.
// It is only ever reported.
type Conflict struct {
	ports.Holder
	Port int `json:"port,omitempty"` // 0: it matches the service's singleton
}

// FindConflict looks for a holder of one of the ports, or a match outside the
// stack for the singleton pattern, of a service that isn't running.
func FindConflict(stack slots.Stack, numbers map[string]int, singleton string) *Conflict {
	for _, port := range slices.Sorted(maps.Values(numbers)) {
		if ports.Busy(port) {
			return &Conflict{ports.HolderOf(port), port}
		}
	}
	pattern, err := regexp.Compile(singleton)
	if singleton == "" || err != nil {
		return nil
	}
	matches, _ := proc.Find(pattern) // a failed look shows no conflict
	for _, match := range matches {
		if !isDevctl(match.Command) && serviceOf(stack, match.ID) == "" {
			return &Conflict{Holder: ports.Holder{PID: match.ID.PID, Command: match.Command}}
		}
	}
	return nil
}

// isDevctl spots command lines such as `devctl up tunnel`, which hold the
// service's name without being the service.
func isDevctl(commandLine string) bool {
	self, _ := os.Executable()
	program, _, _ := strings.Cut(commandLine, " ")
	return strings.HasPrefix(commandLine, self+" ") || filepath.Base(program) == filepath.Base(self)
}

// Explain says what is in the way of a service of stack, and what to do.
func (c *Conflict) Explain(stack slots.Stack) string {
	whose, remedy := "which devctl did not start", "stop it, or use --instance"
	if owner, service := ownerOf(stack.Home, c.PID); service != "" && owner.ID == stack.ID {
		whose, remedy = "which is part of this stack's "+service, "`devctl stop "+service+"` frees it"
	} else if service != "" {
		whose = fmt.Sprintf("which is %s of instance %s in %s", service, owner.Instance, owner.Root)
	} else if c.PID == 0 {
		whose = "which is not this stack's"
	}
	if c.Port == 0 {
		return fmt.Sprintf("its singleton matches %s, %s; only one may run, so stop it", c.Holder, whose)
	}
	return fmt.Sprintf("port %d is held by %s, %s; %s", c.Port, c.Holder, whose, remedy)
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
