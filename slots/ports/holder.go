package ports

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/net"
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

// HolderOf looks up who listens on port, which takes tens of milliseconds.
// Another user's process is usually unknown.
func HolderOf(port int) Holder {
	pids, _ := listeners(port)
	for _, pid := range pids {
		if pid > 0 {
			program := programOf(pid)
			return Holder{PID: int(pid), Command: program, System: systemOf(program, port)}
		}
	}
	if len(pids) == 0 && forbidden(port) {
		return Holder{System: Reserved}
	}
	return Holder{}
}

// lookupTimeout bounds reading the system's sockets, which can take minutes on a crowded machine.
const lookupTimeout = 10 * time.Second

// listeners has the pid, or 0, behind each socket that listens on port.
func listeners(port int) (pids []int32, err error) {
	type table struct {
		connections []net.ConnectionStat
		err         error
	}
	read := make(chan table, 1)
	go func() { // which no context can cut short
		connections, err := net.Connections("tcp")
		read <- table{connections, err}
	}()
	select {
	case t := <-read:
		for _, c := range t.connections {
			if c.Status == "LISTEN" && int(c.Laddr.Port) == port {
				pids = append(pids, c.Pid)
			}
		}
		return pids, t.err
	case <-time.After(lookupTimeout):
		return nil, os.ErrDeadlineExceeded
	}
}
