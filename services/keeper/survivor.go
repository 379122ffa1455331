package keeper

import "devctl/sys/proc"

// Survivor returns a process of the service's that still runs, for when its keeper doesn't.
func (s Site) Survivor() (proc.ID, bool) { return proc.Survivor(s.ledgerPath()) }
