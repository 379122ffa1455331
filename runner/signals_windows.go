package runner

import "time"

// flushSignals can't: a console tells each process on a new thread, in no known
// order. It gives a time to wait instead, which is small beside how long the program ran.
func flushSignals(ran time.Duration) (lag time.Duration) { return min(ran/10, interruptLag) }
