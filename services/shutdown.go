package services

import (
	"fmt"
	"time"

	"devctl/shell"
)

// DataGrace is how long a data server gets to stop, unless its grace is set.
const DataGrace = 60 * time.Second

// Shutdown says how to stop the process.
type Shutdown struct {
	Grace        time.Duration
	DefaultGrace bool // the config doesn't set it
	Signal       string
	ParentOnly   bool
	Command      shell.Command
}

// DataGrace is the grace of a service that is a data server.
func (s Shutdown) DataGrace() time.Duration {
	if s.DefaultGrace {
		return max(s.Grace, DataGrace)
	}
	return s.Grace
}

// Saving says what the stop of a data server waits for.
func (s Shutdown) Saving(dataServer string) string {
	return fmt.Sprintf("waiting up to %s for %s to save its data", seconds(s.DataGrace()), dataServer)
}

// KilledAfter is the Exit.Killed of a service that outlasted its grace.
func KilledAfter(grace time.Duration) string {
	return fmt.Sprintf("was killed, since it had not stopped after %s; raise shutdown.grace_seconds to give it longer", seconds(grace))
}

// seconds writes a duration in the unit of its key.
func seconds(d time.Duration) string { return fmt.Sprintf("%gs", d.Seconds()) }
