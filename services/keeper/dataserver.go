package keeper

import (
	"context"
	"runtime"
	"slices"
	"syscall"
	"time"

	"devctl/services/dataserver"
	"devctl/sys/proc"
)

// A dataServer is the first process of one, which stops the others.
type dataServer struct {
	proc.ID
	name string
}

// dataServersAmong takes processes in which parents come before their children.
func dataServersAmong(ids []proc.ID) (found []dataServer) {
	for _, id := range ids {
		name := dataserver.OfProcess(id.Program())
		if name != "" && !slices.ContainsFunc(found, func(other dataServer) bool { return id.Descends(other.ID) }) {
			found = append(found, dataServer{id, name})
		}
	}
	return found
}

// dismissClients follows TERM. On TERM alone PostgreSQL waits for its clients to
// leave, so one open psql would have it killed; on INT it closes them, and saves.
func (d dataServer) dismissClients() {
	if d.name == dataserver.PostgreSQL && runtime.GOOS != "windows" {
		_ = d.Signal(syscall.SIGINT) // it may have ended
	}
}

// letDataServersSave asks those that a lost keeper has left to stop, and waits
// until they have or the grace is over. It counts those that stopped.
func (s Site) letDataServersSave(grace time.Duration) (stopped int) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	var asked []dataServer
	for _, server := range dataServersAmong(proc.Claimed(s.ledgerPath())) {
		if server.Signal(syscall.SIGTERM) == nil {
			server.dismissClients()
			asked = append(asked, server)
		}
	}
	for _, server := range asked {
		if server.Wait(ctx) == nil {
			stopped++
		}
	}
	return stopped
}
