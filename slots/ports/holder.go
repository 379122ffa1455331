package ports

import (
	"cmp"
	"fmt"
)

// A Holder is what has a port, usually a process that listens on it.
type Holder struct {
	PID     int    `json:"pid"` // 0 if unknown
	Command string `json:"command"`
	System  System `json:"system,omitempty"`
}

func (h Holder) String() string {
	if h.System != "" {
		return h.System.Name()
	}
	if h.PID == 0 {
		return "an unknown process"
	}
	return fmt.Sprintf("%s (pid %d)", cmp.Or(h.Command, "a process"), h.PID)
}

// HolderOf looks up who listens on port, as Listener.Holder does.
func HolderOf(port int) Holder {
	listeners, _ := listenersOn(port)
	for _, listener := range listeners {
		if holder := listener.Holder(); holder.PID != 0 {
			return holder
		}
	}
	if len(listeners) == 0 && forbidden(port) {
		return Holder{System: Reserved}
	}
	return Holder{}
}
