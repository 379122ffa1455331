package keeper

import "devctl/sys/proc"

// Survivor returns a process of the service's that still runs, for when its keeper doesn't.
func (s Site) Survivor() (proc.ID, bool) {
	if left := proc.Claimed(s.ledgerPath()); len(left) > 0 {
		return left[0], true
	}
	return proc.ID{}, false
}
