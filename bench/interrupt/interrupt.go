// Package interrupt lets a benchmark clean up when it is told to stop.
package interrupt

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Context returns a context that INT, TERM or HUP cancels. From then on none of
// them ends the process.
func Context() context.Context {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, _ := signal.NotifyContext(context.Background(), signals...)
	return ctx
}

// Command is exec.CommandContext, but it sends TERM so that the program can clean up too.
func Command(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// Cleanup returns a command that runs in a session of its own, where a second
// Ctrl-C or a closed terminal doesn't reach it.
func Cleanup(argv ...string) *exec.Cmd {
	return exec.Command("setsid", append([]string{"--wait"}, argv...)...)
}
