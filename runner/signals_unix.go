//go:build unix

package runner

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// marker is a signal that nothing else uses. Both the kernel and Go's runtime hand
// over pending signals lowest first, so it comes after an INT that was sent before.
const marker = syscall.SIGVTALRM

// markers is taken by one flush at a time, since two signals in flight may merge.
var markers struct {
	sync.Mutex
	caught chan os.Signal
}

// flushSignals returns once the signals sent so far are in their channels. The rare
// exception is one whose thread was paused inside its handler, so it also gives a
// time to wait, too small to notice beside how long the program ran.
func flushSignals(ran time.Duration) (lag time.Duration) {
	markers.Lock()
	defer markers.Unlock()
	if markers.caught == nil {
		markers.caught = make(chan os.Signal, 1)
		signal.Notify(markers.caught, marker)
	}
	if syscall.Kill(os.Getpid(), marker) == nil {
		<-markers.caught
	}
	return min(ran/100, 20*time.Millisecond).Truncate(time.Millisecond)
}
