package client

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"devctl/slots"
)

// SocketPath is where a stack's supervisor listens.
func SocketPath(stack slots.Stack) string { return stack.Endpoint("supervisor") }

// ProxyPath is where its proxy takes the gateway's requests.
func ProxyPath(stack slots.Stack) string { return stack.Endpoint("proxy") }

// SocketMarker is an empty file beside the socket, which a file watcher can see as it
// can't a socket. A client that finds no socket rewrites it, so that a supervisor
// which still runs listens anew.
func SocketMarker(stack slots.Stack) string { return stack.Endpoint("listening") }

// LockPath is the lock that a stack's supervisor holds while it lives.
func LockPath(stack slots.Stack) string { return filepath.Join(stack.Dir(), "supervisor.lock") }

// OnceDir holds the marks of a stack's `once` tasks.
func OnceDir(stack slots.Stack) string { return filepath.Join(stack.Dir(), "once") }

// TasksDir holds the stamps and locks of tasks that are the stack's own.
func TasksDir(stack slots.Stack) string { return filepath.Join(stack.Dir(), "tasks") }

// CopyMarker exists while a stack's data is an unfinished copy of another's.
func CopyMarker(stack slots.Stack) string { return filepath.Join(stack.Dir(), "copying") }

func logPath(stack slots.Stack) string     { return filepath.Join(stack.Dir(), "supervisor.log") }
func recordsPath(stack slots.Stack) string { return filepath.Join(stack.Dir(), "state.json") }

// Known reports whether a supervisor has ever run for the stack.
func Known(stack slots.Stack) bool {
	_, err := os.Stat(LockPath(stack))
	return err == nil
}

// StateIsGone reports whether the stack's lock file is missing. Under a running
// supervisor, its records and data are then taken to have been deleted too.
func StateIsGone(stack slots.Stack) bool {
	_, err := os.Stat(LockPath(stack))
	return errors.Is(err, fs.ErrNotExist)
}
