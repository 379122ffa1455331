//go:build unix

package proc

import (
	"maps"
	"slices"
	"syscall"
)

// delivery is a signal that a Tree has sent, to a process or to the group that it leads.
type delivery struct {
	sig   syscall.Signal
	to    ID
	group bool
}

// SignalStrays sends sig to what the container holds beyond the Tree's running
// programs, their groups and their descendants. It leaves out whatever the Tree
// has sent sig to before, and what that has started since, perhaps to clean up.
// So it can be called again as programs end and leave orphans.
func (t *Tree) SignalStrays(c *Container, sig syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	spared, sparedGroups := map[ID]bool{}, map[int]bool{}
	for _, child := range t.running {
		spared[child.identify()], sparedGroups[child.PID] = true, child.leader
	}
	for d := range t.delivered {
		if d.sig == sig && d.group {
			sparedGroups[d.to.PID] = true
		} else if d.sig == sig {
			spared[d.to] = true
		}
	}
	var members []entry
	live, _ := c.members()
	for _, id := range live {
		if e, alive := id.look(); alive {
			members = append(members, e)
		}
	}
	roots := slices.DeleteFunc(slices.Clone(members), func(e entry) bool { return !spared[e.ID] })
	for _, e := range withDescendants(childrenAmong(members), roots...) {
		spared[e.ID] = true
	}
	for _, e := range members {
		if !spared[e.ID] && !sparedGroups[e.group] {
			t.deliver(delivery{sig: sig, to: e.ID})
		}
	}
}

// deliver sends a signal and remembers it. The caller holds t.mu, and has proved a group to be ours.
func (t *Tree) deliver(d delivery) {
	if t.delivered == nil {
		t.delivered = map[delivery]bool{}
	}
	t.delivered[d] = true
	send := d.to.signal
	if d.group {
		send = func(sig syscall.Signal) error { return syscall.Kill(-d.to.PID, sig) }
	}
	_ = send(d.sig)
	if d.sig == syscall.SIGTERM || d.sig == syscall.SIGINT || d.sig == syscall.SIGHUP {
		// A background group that touched the terminal is stopped, and would never act on it.
		_ = send(syscall.SIGCONT)
	}
}

// forgetEnded keeps the deliveries from growing with a script that starts and signals for ever.
func (t *Tree) forgetEnded() {
	maps.DeleteFunc(t.delivered, func(d delivery, _ bool) bool {
		return d.group && !groupExists(d.to.PID) || !d.group && !d.to.Alive()
	})
}
