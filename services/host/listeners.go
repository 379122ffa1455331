package host

import (
	"sync"
	"time"

	"devctl/slots/ports"
)

// listeners is shared by all services, whose checks fall on the same beat.
var listeners listenerCache

type listenerCache struct {
	mu     sync.Mutex
	list   []ports.Listener
	readAt time.Time // when the reading began
}

// get returns the machine's listeners as they were at most maxAge before the
// call, or none if they can't be read. The caller must not change the list.
func (c *listenerCache) get(maxAge time.Duration) []ports.Listener {
	oldest := time.Now().Add(-maxAge)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.readAt.After(oldest) {
		c.readAt = time.Now()
		c.list, _ = ports.Listeners()
	}
	return c.list
}

// routineAge is how old a list will do for a check that nobody waits on. Where
// lists are costly, a holder that has ended still brings about a new one.
func routineAge() time.Duration {
	if ports.CheapToList() {
		return 100 * time.Millisecond
	}
	return 30 * time.Second
}
