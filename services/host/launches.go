package host

import (
	"context"
	"runtime"
	"sync"
)

// minLaunches is enough to keep a small machine busy, though much of a launch is waiting.
const minLaunches = 32

// launches has an element for each keeper that this process is starting.
var launches = sync.OnceValue(func() chan struct{} {
	return make(chan struct{}, max(minLaunches, 4*runtime.NumCPU()))
})

// admitLaunch waits for a turn to start a keeper, so that a large stack doesn't
// fork all of its services at once. The caller calls done when it has started.
func admitLaunch(ctx context.Context) (done func(), err error) {
	select {
	case launches() <- struct{}{}:
		return func() { <-launches() }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
