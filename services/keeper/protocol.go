// Package keeper is the small process that stands between the supervisor and
// one running service, and the handle that others hold it by.
//
// A keeper owns the process tree or container, writes the log and records the
// exit. It is why the supervisor may die: output keeps reaching the log, and
// the true exit status and the spec wait for the next one. It knows no graph
// and no policy.
package keeper

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"devctl/containers"
	"devctl/services"
	"devctl/services/logs"
	"devctl/slots"
	"devctl/sys/proc"
	"devctl/sys/statefile"
)

// Role is the argument, after "__", that makes the binary a keeper.
const Role = "keeper"

// recordVersion is the format of a Record. The messages below carry none: a
// supervisor replaces the keepers of another release without speaking to them.
const recordVersion = 1

const (
	servicesDir = "services"
	recordName  = "keeper.json"
)

// A Site is where one service of one stack keeps its files.
type Site struct {
	Stack   slots.Stack
	Service string
}

// Path names one of the service's files.
func (s Site) Path(name string) string {
	return filepath.Join(s.Stack.Dir(), servicesDir, statefile.Name(s.Service), name)
}

func (s Site) recordPath() string { return s.Path(recordName) }
func (s Site) ledgerPath() string { return s.Path("command.pids") }
func (s Site) endpoint() string   { return s.Stack.Endpoint("keeper/" + s.Service) }

// Logs returns the store of a stack's logs.
func Logs(stack slots.Stack) logs.Store {
	return logs.Store{Dir: filepath.Join(stack.Dir(), "logs")}
}

// A Record is the proof that a keeper is ours. The supervisor writes it before
// the keeper is told what to run, so no service ever runs without one; from
// then on the keeper keeps it up to date.
type Record struct {
	Service   string           `json:"service"`
	Keeper    proc.ID          `json:"keeper"`
	LogStart  string           `json:"log_start"` // a cursor: where this run's output begins
	Container *ContainerRecord `json:"container,omitempty"`
	DataGrace time.Duration    `json:"data_grace,omitempty"` // for a data server that outlives the keeper
	Progress
}

// ContainerRecord is what it takes to find a container without its keeper.
type ContainerRecord struct {
	Address containers.Address `json:"address"`
	Owner   containers.Owner   `json:"owner"`
	ImageID string             `json:"image_id"`
}

// Progress is what a keeper knows of its service.
type Progress struct {
	Program     proc.ID        `json:"program,omitzero"` // where the command is one program
	ContainerID string         `json:"container_id,omitempty"`
	Exit        *services.Exit `json:"exit,omitempty"`
}

// PID is the process to show as the service's.
func (r Record) PID() int {
	if r.Program.PID != 0 {
		return r.Program.PID
	}
	return r.Keeper.PID
}

// Record reads the service's record.
func (s Site) Record() (Record, error) {
	return statefile.Load[Record](s.recordPath(), recordVersion)
}

// Claims reports whether the service's command started a process, though that may
// no longer be under the keeper.
func (s Site) Claims(id proc.ID) bool { return slices.Contains(proc.Claimed(s.ledgerPath()), id) }

// Survivor returns a process of the service's that still runs, for when its keeper doesn't.
func (s Site) Survivor() (proc.ID, bool) {
	if left := proc.Claimed(s.ledgerPath()); len(left) > 0 {
		return left[0], true
	}
	return proc.ID{}, false
}

// Records reads those of a stack's records that are whole.
func Records(stack slots.Stack) []Record {
	var records []Record
	folders, _ := os.ReadDir(filepath.Join(stack.Dir(), servicesDir))
	for _, folder := range folders {
		path := filepath.Join(stack.Dir(), servicesDir, folder.Name(), recordName)
		if record, err := statefile.Load[Record](path, recordVersion); err == nil {
			records = append(records, record)
		}
	}
	return records
}

// order is what a new keeper reads from its stdin.
type order struct {
	Site   Site
	Record Record
	Spec   *services.Spec
}

// A request is one line to a keeper. The first on a connection says what the
// connection is for: Follow, or Attach.
type request struct {
	Follow  bool `json:",omitempty"` // send a report now, and at each change
	Recall  bool `json:",omitempty"` // with Follow: put the spec in the first report
	Stop    bool `json:",omitempty"`
	ForGood bool `json:",omitempty"` // with Stop: no relaunch is meant to follow
	Release bool `json:",omitempty"` // the exit has been heard; the keeper may go

	Attach     bool   `json:",omitempty"` // send the terminal's bytes, raw
	Input      []byte `json:",omitempty"`
	Rows, Cols int    `json:",omitempty"`
}

// A report is one line from a keeper.
type report struct {
	Keeper proc.ID        `json:",omitzero"` // in the first
	Spec   *services.Spec `json:",omitempty"`
	Progress
}
