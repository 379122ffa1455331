package testenv

import (
	"os"
	"os/signal"
	"syscall"
)

// ResetSignals gives the programs that tests start the default action for HUP and INT,
// though the tests were started ignoring them, as by nohup or a script's &. A caught
// signal is reset by exec, where an ignored one is inherited.
func ResetSignals() {
	for _, sig := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			signal.Notify(make(chan os.Signal, 1), sig)
		}
	}
}
